"""The audits and bounds of the plain script, `plain_study`, in pandas, scikit-learn and LightGBM."""

import lightgbm as lgb
import numpy as np
import pandas as pd
from scipy.stats import binom, binomtest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

SAMPLE, TEXTS, OPTIMISM_ROWS, PERMUTATIONS = 100_000, 20_000, 200_000, 200
_UNAUDITED = ["ID", "Severity", "Description", "y", "day", "month"]
_QUIET = {"objective": "binary", "verbose": -1}
_REFERENCE = {"learning_rate": 0.3, "lambda_l2": 10, "min_gain_to_split": 6, "max_delta_step": 3}


def coded(frame: pd.DataFrame, bins: int) -> pd.DataFrame:
    """Each column as small whole numbers: its values, its quantile bins or its months. Blank is 0."""

    def codes(column: pd.Series) -> np.ndarray:
        if column.dtype.kind == "M":
            column = column.dt.year * 12 + column.dt.month
        elif column.dtype.kind == "f" and column.nunique() > 24:
            column = pd.qcut(column, bins, labels=False, duplicates="drop")
        return (pd.factorize(column, sort=True)[0] + 1).astype(np.int32)

    return pd.DataFrame({name: codes(frame[name]) for name in frame}, frame.index)


def alone(frame: pd.DataFrame, outcome: pd.Series, metric) -> pd.Series:
    """How well each column predicts the outcome out of fold, on a sample."""
    rows = frame.sample(min(SAMPLE, len(frame)), random_state=0)
    y, fold = outcome[rows.index].to_numpy(float), pd.factorize(rows["day"])[0] % 4
    scores = {}
    for name, column in coded(rows.drop(columns=_UNAUDITED), 20).items():
        code = column.to_numpy()
        cell = code * 4 + fold
        seen, hits = (np.bincount(code, w)[code] - np.bincount(cell, w)[cell] for w in (None, y))
        scores[name] = metric(y, (hits + 5 * y.mean()) / (seen + 5))
    words = TfidfVectorizer(binary=True, min_df=2).fit_transform(rows["Description"][:TEXTS])
    model, y = LogisticRegression(C=3, solver="liblinear"), y[:TEXTS]
    chances = cross_val_predict(model, words, y, cv=4, method="predict_proba")[:, 1]
    return pd.Series(scores | {"Description": metric(y, chances)})


def audits(unsealed: pd.DataFrame, development: pd.DataFrame) -> dict[str, pd.Series]:
    """Leaks, feeds, blanks, repeats, drift and rates."""
    y, month = development["y"], development["month"]
    codes = coded(development.drop(columns=_UNAUDITED), 20)
    rates = pd.concat({name: y.groupby(codes[name]).agg(["size", "sum"]) for name in codes})
    rates["p"] = binom.cdf(rates["size"] - rates["sum"], rates["size"], 1 - y.mean())
    recent = month > month.max() - 12
    season = recent & (month - 12).isin(month) | ~recent & (month + 12).isin(month[recent])
    later, drift = recent[season], {}
    for name, column in codes[season].items():
        counts = column.groupby([column, later]).size().unstack(fill_value=0)
        drift[name] = (counts / counts.sum()).diff(axis=1).abs().sum().max() / 2
    blank = development.isna()
    feeds = unsealed.groupby(["Source", "month", "Severity"]).size()
    return {
        "leaks": alone(development, y, average_precision_score),
        "feed_signs": alone(unsealed, unsealed["Source"] == "Source1", roc_auc_score),
        "label_by_feed": (feeds / feeds.groupby(level=[0, 1]).transform("sum")).xs(4, level=2),
        "blanks": blank[y].mean() - blank[~y].mean(),
        "repeats": unsealed["ID"].duplicated().value_counts(),
        "drift": pd.Series(drift),
        "value_leaks": rates["p"].groupby(level=0).min(),
        "rate_by_value": rates["sum"] / rates["size"],
        "rate_by_month": y.groupby(month).mean(),
        "rate_by_hour": y.groupby(development["Start_Time"].dt.hour).mean(),
    }


def split_optimism(development: pd.DataFrame, inputs) -> pd.Series:
    """The latest quarter of a sample, scored by one fixed model under each kind of split."""
    rows = development.sample(min(OPTIMISM_ROWS, len(development)), random_state=0)
    late, y = (rows["day"] >= rows["day"].quantile(0.75)).to_numpy(), rows["y"].to_numpy()

    def predicted(train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        x, asked = inputs(rows.iloc[train], rows.iloc[scored])
        parameters = _QUIET | {"lambda_l2": 10, "feature_fraction": 0.7}
        return lgb.train(parameters, lgb.Dataset(x, y[train]), 100).predict(asked)

    forward, random = predicted(np.flatnonzero(~late), np.flatnonzero(late)), np.zeros(len(y))
    for train, scored in KFold(4, shuffle=True, random_state=0).split(y):
        random[scored[late[scored]]] = predicted(train, scored[late[scored]])
    both = {"forward": forward, "random": random[late]}
    return pd.Series({name: average_precision_score(y[late], one) for name, one in both.items()})


def bounds(features: pd.DataFrame, y: np.ndarray, day: pd.Series) -> dict[str, pd.Series]:
    """The ceiling and entropy of exact cells, their shuffles, a reference model and a ranking."""
    codes, rng = coded(features, 10), np.random.default_rng(0)
    cell = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    size = np.bincount(cell)
    shared = np.flatnonzero(size[cell] > 1)
    repeated = pd.factorize(cell[shared])[0]

    def in_sample(labels: np.ndarray) -> tuple[float, float]:
        counts = np.stack([np.bincount(repeated, labels), np.bincount(repeated, ~labels)])
        bits = (counts * np.log2(counts.sum(axis=0) / counts.clip(1))).sum()
        return 1 - counts.min(axis=0).sum() / len(y), bits / len(y)

    ceiling, entropy = in_sample(y[shared])
    null = [in_sample(rng.choice(y, len(shared), replace=False)) for _ in range(PERMUTATIONS)]
    chances, x = np.zeros(len(y)), codes.to_numpy(np.float32)
    unordered = np.flatnonzero(features.dtypes == "category").tolist()
    for train, scored in GroupKFold(4).split(x, groups=day):
        train = rng.permutation(train)[:SAMPLE]
        known = lgb.Dataset(x[train], y[train], categorical_feature=unordered)
        chances[scored] = lgb.train(_QUIET | _REFERENCE, known, 25).predict(x[scored])
    half = pd.factorize(day)[0] % 2

    def held_out(key: np.ndarray) -> float:
        own, other = key * 2 + half, key * 2 + 1 - half
        seen, hits = (np.bincount(own, w, own.max() + 2)[other] for w in (None, y))
        chance = (hits + y.mean()) / (seen + 1)
        return -np.log2(np.where(y, chance, 1 - chance)).mean()

    ranking = pd.Series({name: held_out(codes[name].to_numpy()) for name in codes}).sort_values()
    key, added = np.zeros(len(y), np.int64), {}
    for name in ranking.index:
        key = pd.factorize(key * (codes[name].max() + 1) + codes[name].to_numpy())[0]
        added[name] = held_out(key)
    figures = {
        "ceiling": ceiling,
        "entropy": entropy,
        "shuffled_ceiling": np.mean(null, axis=0)[0],
        "accuracy_low": binomtest(((chances > 0.5) == y).sum(), len(y)).proportion_ci().low,
        "entropy_reference": -np.log2(np.where(y, chances, 1 - chances)).mean(),
    }
    return {"bounds": pd.Series(figures), "ranking": ranking, "resolution": pd.Series(added)}
