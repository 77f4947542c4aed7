import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score

from benchmarks.bench_intervals import coverage
from roadproof.errors import RoadproofError
from roadproof.metrics import cluster_interval
from roadproof.metrics.names import METRICS
from roadproof.metrics.scores import score_all

NAMES = np.array(["damage", "injury", "killed"])

# Each keeps the order of the values, so the resamples stay the same.
KINDS = {
    "list": np.ndarray.tolist,
    "float": lambda codes: codes / 4,
    "text": lambda codes: np.array([f"{code:02}" for code in codes]),
    "series": lambda codes: pd.Series([f"{code:02}" for code in codes], index=codes),
    "categorical": lambda codes: pd.Series(codes + 7, dtype="category"),
    "datetime64": lambda codes: codes.astype("datetime64[D]"),
    "nanoseconds": lambda codes: codes.astype("datetime64[ns]"),
    "date": lambda codes: [datetime.date(2020, 1, 1 + code) for code in codes],
    "tuple": lambda codes: [("feed", int(code)) for code in codes],
    "arrow": lambda codes: pa.chunked_array([codes[:9], codes[9:]]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_labels_and_groups_may_have_any_type(simulate, kind):
    y, proba, groups, _ = simulate(2)
    recast = KINDS[kind]
    found = cluster_interval(recast(y), proba[:, 1].tolist(), recast(groups))
    assert found == cluster_interval(y == 1, proba[:, 1], groups)
    assert found.value == pytest.approx(average_precision_score(y, proba[:, 1]), abs=1e-9)


def test_groups_of_mixed_types_stay_apart():
    assert cluster_interval([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], [1, "1", 1, "1"]).clusters == 2


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("classes", [2, 3])
def test_every_metric_agrees_with_the_scorer(simulate, metric, classes):
    y, proba, groups, weights = simulate(classes)
    expected = score_all(y, proba, groups, 1, weights=weights)[METRICS.index(metric)]
    score = proba[:, 1] if classes == 2 else proba
    found = cluster_interval(NAMES[y], score, groups, metric, focus="injury", sample_weight=weights)
    assert vars(found) == pytest.approx(vars(expected), abs=1e-12)


def test_ranking_takes_any_score_for_any_focus_class(simulate):
    y, proba, groups, _ = simulate()
    margins = cluster_interval(NAMES[y], np.log(proba[:, 0]), groups, focus="damage")
    assert margins == cluster_interval(y, proba, groups, focus=0)


def test_an_absent_class_keeps_its_column(simulate):
    y, proba, groups, _ = simulate()
    y = np.where(y == 1, 0, y)
    named = cluster_interval(NAMES[y], proba, groups, focus="killed", classes=NAMES)
    assert named == cluster_interval(y, proba, groups, focus=2)
    assert named.value == pytest.approx(average_precision_score(y == 2, proba[:, 2]), abs=1e-9)


@pytest.mark.parametrize(("label", "focus"), [(0, None), (False, None), ("damage", "killed")])
def test_a_sample_without_positives_is_invalid(label, focus):
    score = cluster_interval([label] * 3, [0.1, 0.2, 0.3], None, focus=focus)
    assert np.isnan(score.value)
    assert not score.valid


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": "auc"}, "no metric 'auc': use one of mcc"),
        ({"y_true": ["a", None, "b"]}, "blank in row 1"),
        ({"y_true": ["a", "b"]}, "each of 3 rows"),
        ({"y_true": ["a", "b", "c"]}, "'a', 'b' and 'c': say which is scored"),
        ({"focus": "z"}, "focus is 'z': use one of the classes 'a' and 'b'"),
        ({"classes": ["a", "c"]}, "label is 'b'"),
        ({"y_score": [0.1, np.inf, 0.3]}, "y_score is inf in row 1"),
        ({"y_score": [0.1, "high", 0.3]}, "'high'"),
        ({"y_score": [0.1, 2.5, 0.3], "metric": "brier"}, "y_score is 2.5 in row 1"),
        ({"y_score": np.eye(3)}, "3 columns for the classes 'a' and 'b'"),
        ({"y_true": [1, 2, 2], "y_score": np.eye(3)}, "3 columns for the classes 1 and 2"),
        ({"groups": np.eye(3)}, "groups must hold one plain value"),
    ],
)
def test_errors_name_the_bad_value(change, message):
    good = {"y_true": ["a", "b", "b"], "y_score": [0.1, 0.2, 0.3], "groups": [1, 2, 3]}
    with pytest.raises(RoadproofError, match=message):
        cluster_interval(**good | change)


def test_day_intervals_cover_the_truth_where_row_wise_ones_do_not():
    by_day, by_row = coverage("log_loss", simulations=200, rows_a_day=50, resamples=400)
    assert 0.9 <= by_day <= 0.99
    assert by_row < 0.85


@pytest.mark.parametrize(
    ("metric", "low"),
    [("accuracy", 0.963), ("average_precision", 0.839), ("macro_f1", 0.839), ("mcc", 0.678)],
)
def test_a_faultless_sample_leaves_the_doubt_of_its_size(metric, low):
    y = np.arange(100) < 20  # Wilson's low end for n of n is n / (n + 1.96²)
    score = cluster_interval(y, 0.1 + 0.8 * y, None, metric)
    assert (score.value, score.low, score.high) == pytest.approx((1, low, 1), abs=1e-3)


def test_a_wholly_wrong_sample_leaves_the_doubt_of_its_clusters():
    y = np.arange(100) % 2
    score = cluster_interval(y, 0.9 - 0.8 * y, np.arange(100) // 10, "accuracy")
    assert (score.low, score.high) == pytest.approx((0, 0.278), abs=1e-3)
