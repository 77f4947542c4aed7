import gc
import itertools
import math
import pickle
import subprocess
import sys
import weakref

import lightgbm as lgb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.explain import shap_values
from roadproof.explain.boosters import current_plan
from roadproof.explain.forest import ZERO, flatten

QUIET = {"verbose": -1, "num_threads": 1}
ODD = [np.nan, 0, -0.0, ZERO, -ZERO, 2 * ZERO, -0.5, -1, 2.7, 31, 32, 96, 500, 3e9, np.inf, -np.inf]


def assert_equals_lightgbm(model, X):
    expected = model.predict(X, pred_contrib=True, num_threads=1)
    np.testing.assert_allclose(shap_values(model, X), expected, rtol=0, atol=1e-9, strict=True)


def awkward(booster, X):
    """Rows with odd values in every column, and values on and beside the model's thresholds."""
    rng, forest = np.random.default_rng(1), flatten(booster.model_to_string())
    rows = X[:300].copy()
    for feature, column in enumerate(rows.T):
        cuts = forest.threshold[forest.feature == feature]
        for values in (ODD, np.r_[0, cuts, np.nextafter(cuts, np.inf)]):
            changed = rng.random(len(rows)) < 0.3
            column[changed] = rng.choice(values, changed.sum())
    return rows


MODELS = {
    "regression": {},
    "binary": {"objective": "binary"},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "zero as missing": {"zero_as_missing": True},
    "no missing values": {"use_missing": False},
    "one category against the rest": {"max_cat_to_onehot": 100},
    "stumps": {"num_leaves": 2},
    "only a leaf": {"min_data_in_leaf": 1000},
    "an empty class": {"objective": "multiclass", "num_class": 3, "min_gain_to_split": 100},
    "bushy": {"num_leaves": 700, "min_data_in_leaf": 1, "rounds": 2},
    "goss": {"data_sample_strategy": "goss", "learning_rate": 0.5},
    "dart": {"boosting": "dart", "skip_drop": 0},
    "random forest": {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1},
    "renewed leaves": {"objective": "l1", "extra_trees": True},
    "quantised": {"objective": "binary", "use_quantized_grad": True},
}


@pytest.mark.parametrize("name", MODELS)
def test_equals_lightgbm_on_awkward_values(crashes, train, name):
    booster = train(**MODELS[name])
    assert_equals_lightgbm(booster, awkward(booster, crashes[0]))


def ladder(depth):
    """A tree that asks about each feature in turn, and rows that set two of them."""
    X = np.eye(depth + 1)[np.arange(20 * depth + 20) % (depth + 1), :depth]
    settings = QUIET | {"min_data_in_leaf": 1, "num_leaves": 100}
    booster = lgb.train(settings, lgb.Dataset(X, X @ 1.3 ** np.arange(30 - depth, 30)), 1)
    assert current_plan(booster).points.tolist() == [depth / 2]
    return booster, X[:depth] + X[5 : depth + 5]


def test_equals_lightgbm_on_a_path_through_twenty_features():
    assert_equals_lightgbm(*ladder(20))


def test_contributions_add_up_at_a_depth_where_lightgbms_own_lose_precision():
    booster, X = ladder(46)
    np.testing.assert_allclose(
        shap_values(booster, X).sum(1), booster.predict(X), rtol=0, atol=1e-11
    )


def test_equals_the_shapley_formula_over_all_coalitions(crashes, train):
    booster, row = train(1, num_leaves=40), crashes[0][:1]
    forest = flatten(booster.model_to_string())
    path = {}

    def worth(known, node=0):
        if node < 0:
            return forest.leaf_value[~node]
        share = path[node] if forest.feature[node] in known else forest.left_share[node]
        return share * worth(known, forest.left[node]) + (1 - share) * worth(
            known, forest.right[node]
        )

    for node, feature in enumerate(forest.feature):
        words = forest.category_words[forest.category_start[node] : forest.category_start[node + 1]]
        value, members = row[0, feature], np.unpackbits(words.view(np.uint8), bitorder="little")
        path[node] = (
            value in members.nonzero()[0] if len(words) else value <= forest.threshold[node]
        )
    expected = [
        sum(
            (worth({*others, feature}) - worth(others)) / (7 * math.comb(6, size))
            for size in range(7)
            for others in itertools.combinations(set(range(7)) - {feature}, size)
        )
        for feature in range(7)
    ]
    assert shap_values(booster, row)[0] == pytest.approx([*expected, worth(())], abs=1e-12)


@pytest.mark.parametrize(
    "recast",
    [
        lambda X: X.astype(np.float32),
        lambda X: np.nan_to_num(X).astype(int),
        np.asfortranarray,
        lambda X: X[::-3],
        lambda X: X[:1],
        np.ndarray.tolist,
        lambda X: pa.table({str(at): pa.array(x, from_pandas=True) for at, x in enumerate(X.T)}),
    ],
    ids=["float32", "integers", "fortran", "strided", "one row", "lists", "arrow"],
)
def test_input_is_read_as_lightgbm_reads_it(crashes, train, recast):
    assert_equals_lightgbm(train(), recast(crashes[0][:100]))


def test_large_integers_are_rounded_as_lightgbm_rounds_them():
    X = 2**24 + np.arange(200)[:, None] % 4
    booster = lgb.train(QUIET, lgb.Dataset(X.astype(float), X[:, 0] % 2), 2)
    assert_equals_lightgbm(booster, X)
    assert_equals_lightgbm(booster, pd.DataFrame(X))


def test_an_estimator_maps_pandas_categories_to_its_own_codes(crashes):
    X, signal = crashes
    roads = np.array(["lane", "ramp", "street", "bridge", "tunnel"])[X[:, 3].astype(int)]
    frame = pd.DataFrame(
        {"speed": X[:, 0], "road": pd.Categorical(roads), "town": pd.array(X[:, 4], dtype="Int64")}
    )
    model = lgb.LGBMClassifier(n_estimators=8, **QUIET).fit(frame, signal > 1)
    later = frame[:90].assign(road=pd.Categorical(["tunnel", "ford", None, "lane", "street"] * 18))
    assert_equals_lightgbm(model, later)
    with pytest.raises(
        RoadproofError, match="0 categorical columns and the model was trained on 1"
    ):
        shap_values(model, later.astype({"road": str}))
    with pytest.raises(RoadproofError, match="Column 'speed' of X is str"):
        shap_values(model, later.astype({"speed": str}))


def test_threads_and_neighbouring_rows_change_nothing(crashes, train):
    booster, X = train(), crashes[0]
    alone = shap_values(booster, X, threads=1)
    assert np.array_equal(shap_values(booster, X, threads=3), alone)
    assert np.array_equal(shap_values(booster, X[777:778]), alone[777:778])
    assert shap_values(booster, X[:0]).shape == (0, 8)


def retrain_the_last_tree(booster):
    booster.rollback_one_iter().reset_parameter({"num_leaves": 5}).update()


CHANGES = {
    "trained further": lgb.Booster.update,
    "rolled back": lgb.Booster.rollback_one_iter,
    "retrained": retrain_the_last_tree,
    "best iteration": lambda booster: setattr(booster, "best_iteration", 3),
    "leaf edited": lambda booster: booster.set_leaf_output(
        5, 7, booster.get_leaf_output(5, 7) + 1e-4
    ),
    "reloaded": lambda booster: booster.model_from_string(
        booster.model_to_string().replace("split_feature=4", "split_feature=3")
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_booster_is_read_again(crashes, train, change):
    booster, X = train(), crashes[0][:40]
    before = shap_values(booster, X)
    CHANGES[change](booster)
    assert not np.array_equal(shap_values(booster, X), before)
    assert_equals_lightgbm(booster, X)


def test_an_unchanged_booster_is_read_once_and_left_as_it_was(train):
    booster = train()
    pickled = pickle.dumps(booster)
    assert current_plan(booster) is current_plan(booster)
    assert pickle.dumps(booster) == pickled
    watched = weakref.ref(booster)
    del booster
    gc.collect()
    assert watched() is None


def test_a_second_process_compiles_nothing(crashes, train, tmp_path):
    booster = train()
    booster.save_model(tmp_path / "model.txt")
    assert np.array_equal(*(shap_values(booster, crashes[0][:1]) for _ in range(2)))
    program = """
import sys, lightgbm, numba.core.event, roadproof.explain
booster = lightgbm.Booster(model_file=sys.argv[1])
with numba.core.event.install_recorder("numba:compile") as recorder:
    for _ in range(2):
        roadproof.explain.shap_values(booster, [[0.0] * 7])
print(len(recorder.buffer))
"""
    command = [sys.executable, "-c", program, tmp_path / "model.txt"]
    assert subprocess.check_output(command, text=True) == "0\n"


def test_what_cannot_be_explained_is_refused(crashes, train):
    X = crashes[0]
    for model, rows, message in [
        (train(2, linear_tree=True), X, "linear trees"),
        (lgb.LGBMClassifier(), X, "LGBMClassifier is not a trained LightGBM model"),
        (train(1), X[:5, :6], r"shape \(5, 6\): the model takes rows of 7 features"),
        (lgb.Booster(QUIET, lgb.Dataset(*crashes)), X, "no trees"),
        (train(1), X[0], r"shape \(7,\)"),
        (train(1), [["wet"] * 7], "'wet'"),
    ]:
        with pytest.raises(RoadproofError, match=message):
            shap_values(model, rows)
    with pytest.raises(RoadproofError, match="threads is 0"):
        shap_values(train(1), X, threads=0)
