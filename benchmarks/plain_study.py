"""The `us-accidents` study as a careful analyst would script it, without Roadproof.

`python -m benchmarks.plain_study REPORTS.csv TO_SCORE.csv FOLDER` uses every core. It reads with
Arrow, bins once for all trials, stops them early and prunes them. It has Roadproof's search ranges
and caps on sample sizes, but thins no class. It does less: no seal, ledger or stored steps, no
locality or block bounds, four metrics for one model, and pages that hold only the data.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import lightgbm as lgb
import numpy as np
import optuna
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import logit
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from benchmarks import plain_audits

TRIALS, SEARCH_ROWS, RESAMPLES = 25, 200_000, 1000
SELECTION, CALIBRATION, HOLDOUT = "2022-04-01", "2022-08-01", "2022-10-01"
PLACES = ["County", "City", "Street"]
CATEGORIES = ["State", "Sunrise_Sunset", "Civil_Twilight", "Wind_Direction", "Weather_Condition"]
NUMBERS = [
    *("Start_Lat", "Start_Lng", "Temperature(F)", "Wind_Chill(F)", "Humidity(%)", "Pressure(in)"),
    *("Visibility(mi)", "Wind_Speed(mph)", "Precipitation(in)", "Amenity", "Bump", "Crossing"),
    *("Give_Way", "Junction", "No_Exit", "Railway", "Roundabout", "Station", "Stop"),
    *("Traffic_Calming", "Traffic_Signal", "hour", "weekday", "calendar_month"),
]
CELLS_KM = (0.2, 1, 5, 25, 125)
FIXED = {"objective": "binary", "verbose": -1, "feature_pre_filter": False, "seed": 0}


@contextmanager
def step(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"built {name} ({time.perf_counter() - start:.1f} s)", flush=True)


def read(path: str) -> pd.DataFrame:
    frame = pd.read_csv(path, engine="pyarrow")
    frame = frame.astype(dict.fromkeys(["Source", *PLACES, *CATEGORIES], "category"))
    when = frame["Start_Time"].dt
    return frame.assign(
        y=frame["Severity"] == 4, day=when.floor("D"), month=when.year * 12 + when.month
    )


def fields(frame: pd.DataFrame) -> pd.DataFrame:
    when = frame["Start_Time"].dt
    clock = {"hour": when.hour, "weekday": when.day_of_week, "calendar_month": when.month}
    return frame.assign(**clock)[[*NUMBERS, *CATEGORIES, *PLACES]]


def place_keys(frame: pd.DataFrame, derived: bool) -> pd.DataFrame:
    state, county, city, street = (
        frame[name].cat.codes.astype(np.int64) + 1 for name in ("State", *PLACES)
    )
    keys = {"county": county, "city": city, "street": street}
    if derived:
        keys |= {"state_county": state * 2**20 + county}
        keys |= {"city_street": (state * 2**20 + city) * 2**20 + street}
        for km in CELLS_KM:
            north, east = (frame[name] // (km / 111.2) for name in ("Start_Lat", "Start_Lng"))
            keys[f"cell_{km}"] = (north * 2**20 + east).astype(np.int64)
    return pd.DataFrame(keys)


def inputs(train: pd.DataFrame, *others: pd.DataFrame, derived: bool = True) -> list[pd.DataFrame]:
    """The fields, with each place's count and its rate, which is out of fold for `train`."""
    keys = [place_keys(frame, derived) for frame in (train, *others)]
    encoder = TargetEncoder(cv=KFold(5, shuffle=True, random_state=0))
    rates = [encoder.fit_transform(keys[0], train["y"]), *map(encoder.transform, keys[1:])]
    counts = {name: keys[0][name].value_counts() for name in keys[0]}
    return [
        fields(frame)
        .drop(columns=PLACES)
        .assign(**{f"rate_{name}": rate[:, at] for at, name in enumerate(key)})
        .assign(**{f"count_{name}": key[name].map(counts[name]).fillna(0) for name in key})
        .rename(columns=lambda name: name.partition("(")[0])
        for frame, key, rate in zip((train, *others), keys, rates, strict=True)
    ]


def tuned(train: pd.DataFrame, selection: pd.DataFrame) -> tuple[optuna.Study, np.ndarray]:
    """The search, and its best trial's probabilities for the selection records."""
    x, asked = inputs(train, selection)
    binned = lgb.Dataset(x, train["y"], params=FIXED)
    watched, answers = binned.create_valid(asked, selection["y"]), {}

    def objective(trial: optuna.Trial) -> float:
        def prune(now: lgb.callback.CallbackEnv) -> None:
            if now.iteration % 10 == 9:
                trial.report(-now.evaluation_result_list[0][2], now.iteration)
                if trial.should_prune():
                    raise optuna.TrialPruned

        parameters = {
            "learning_rate": trial.suggest_float("learning_rate", 0.06, 0.15, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 4, 96, log=True),
            "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 5, 200, log=True),
            "lambda_l2": trial.suggest_float("lambda_l2", 1, 100, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.25, 0.8),
            "cat_smooth": trial.suggest_float("cat_smooth", 10, 300, log=True),
            "extra_trees": trial.suggest_categorical("extra_trees", [False, True]),
        }
        callbacks = [lgb.early_stopping(20, verbose=False), prune]
        model = lgb.train(FIXED | parameters, binned, 1500, [watched], callbacks=callbacks)
        trial.set_user_attr("rounds", model.best_iteration)
        answers[trial.number] = model.predict(asked)
        return average_precision_score(selection["y"], answers[trial.number])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=30),
    )
    study.optimize(objective, TRIALS)
    return study, answers[study.best_trial.number]


def intervals(frame: pd.DataFrame, chance: np.ndarray) -> pd.Series:
    """Days are resampled as weights, on rows sorted once. Losses are summed by day first."""
    order = np.argsort(chance)
    y, day, chance = (
        frame["y"].to_numpy()[order],
        pd.factorize(frame["day"])[0][order],
        chance[order],
    )
    size, days = np.bincount(day), day.max() + 1
    draws = np.random.default_rng(0).multinomial(days, np.full(days, 1 / days), RESAMPLES)
    losses = {"log_loss": -np.log(np.where(y, chance, 1 - chance)), "brier": (chance - y) ** 2}
    values = {name: draws @ np.bincount(day, one) / (draws @ size) for name, one in losses.items()}
    for metric in (average_precision_score, roc_auc_score):
        values[metric.__name__] = [metric(y, chance, sample_weight=one[day]) for one in draws]
    return pd.DataFrame(values).quantile([0.025, 0.975]).unstack()


def publish(folder: Path, tables: dict[str, pd.Series]) -> None:
    sections = []
    for name, table in tables.items():
        figure = Figure(layout="constrained")
        table.head(24).plot.barh(ax=figure.subplots(), title=name)
        figure.savefig(folder / f"{name}.png")
        sections.append(f"<img src='{name}.png'>{table.head(200).to_frame().to_html()}")
    (folder / "report.html").write_text("\n".join(sections))


def main(reports: str, to_score: str, folder: Path) -> None:
    with step("ingest"):
        frame, new = read(reports), read(to_score)
        frame.to_parquet(folder / "reports.parquet")
        new = new.astype(frame.dtypes[[*PLACES, *CATEGORIES]].to_dict())
        frame = frame[(frame["Source"] != "Source1") | (frame["day"] < HOLDOUT)]
        development = frame[(frame["Source"] == "Source1") & (frame["day"] >= "2020-10-01")]
        fitting = development[development["day"].between("2021-01-01", CALIBRATION, "left")]
        calibration = development[development["day"] >= CALIBRATION]
        examples = pd.concat([fitting, calibration])
    with step("audits"):
        tables = plain_audits.audits(frame, development)
        tables["optimism"] = plain_audits.split_optimism(examples, partial(inputs, derived=False))
    with step("bounds"):
        tables |= plain_audits.bounds(fields(examples), examples["y"].to_numpy(), examples["day"])
    with step("search"):
        train, selection = (
            one.sample(min(SEARCH_ROWS, len(one)), random_state=0)
            for _, one in fitting.groupby(fitting["day"] >= SELECTION)
        )
        study, selected = tuned(train, selection)
        tables["trials"] = study.trials_dataframe()["value"]
    with step("model"):
        x, held, asked = inputs(fitting, calibration, new)
        rounds = round(study.best_trial.user_attrs["rounds"] * (len(fitting) / len(train)) ** 0.5)
        model = lgb.train(FIXED | study.best_params, lgb.Dataset(x, fitting["y"]), rounds)
        raw = model.predict(held, raw_score=True)[:, None]
        platt = LogisticRegression().fit(raw, calibration["y"])
    with step("intervals"):
        calibrated = platt.predict_proba(raw)[:, 1]
        tables["calibration"] = intervals(calibration, calibrated)
        tables["selection"] = intervals(
            selection, platt.predict_proba(logit(selected)[:, None])[:, 1]
        )
        tables["reliability"] = pd.Series(
            *calibration_curve(calibration["y"], calibrated, n_bins=10)
        )
    with step("reasons"):
        shap = model.predict(asked, pred_contrib=True)
        scored = new[["ID"]].assign(p_major=platt.predict_proba(shap.sum(axis=1)[:, None])[:, 1])
        for rank, at in enumerate(np.argsort(-np.abs(shap[:, :-1]), axis=1)[:, :3].T, 1):
            scored[f"reason_{rank}"] = asked.columns[at]
            scored[f"amount_{rank}"] = shap[np.arange(len(at)), at].round(2)
        scored.to_csv(folder / "scored.csv", index=False)
        tables["importances"] = pd.Series(np.abs(shap[:, :-1]).mean(axis=0), asked.columns)
    with step("pages"):
        facets = plain_audits.coded(fields(examples), 10).assign(y=examples["y"])
        facets.to_parquet(folder / "explorer.parquet")
        (folder / "what-if.json").write_text(json.dumps(model.dump_model()))
        publish(folder, tables)
    found = {"examples": len(examples), "fitted": len(fitting), "leak": tables["leaks"].idxmax()}
    (folder / "found.json").write_text(json.dumps(found | tables["bounds"].to_dict()))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
