import math
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from roadproof.errors import RoadproofError
from roadproof.metrics import resampling
from roadproof.metrics.names import CALIBRATION, LOWER_IS_BETTER, METRICS, RANKING
from roadproof.metrics.predictions import Predictions
from roadproof.metrics.resampling import Clusters, Scorer
from roadproof.metrics.scores import Score, paired_difference, point_score, score_all
from roadproof.tables import table_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
every_metric = pytest.mark.parametrize("metric", METRICS)
close = partial(pytest.approx, abs=1e-9, nan_ok=True)


def oracle(metric, y, proba, focus, weights):
    """scikit-learn's value, or a plain loop over bins where it has none."""
    if metric in CALIBRATION:
        return calibration_error(metric, y, proba, focus, weights)
    if metric in RANKING:
        if np.average(y == focus, weights=weights) == 0:
            return math.nan
        score = sk.roc_auc_score if metric == "roc_auc" else sk.average_precision_score
        return score(y == focus, proba[:, focus], sample_weight=weights)
    if metric in ("log_loss", "brier"):
        loss = sk.log_loss if metric == "log_loss" else sk.brier_score_loss
        return loss(y, proba, labels=np.arange(proba.shape[1]), sample_weight=weights)
    return {
        "mcc": sk.matthews_corrcoef,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "macro_f1": partial(sk.f1_score, average="macro"),
        "weighted_f1": partial(sk.f1_score, average="weighted"),
        "accuracy": sk.accuracy_score,
    }[metric](y, proba.argmax(axis=1), sample_weight=weights)


def calibration_error(metric, y, proba, focus, weights):
    weights = np.ones(len(y)) if weights is None else weights
    binary = proba.shape[1] == 2
    stated = proba[:, focus] if binary else proba.max(axis=1)
    happened = y == (focus if binary else proba.argmax(axis=1))
    edges = np.linspace(0, 1, 16)[1:-1]
    if metric == "ece_equal_mass":
        edges = np.quantile(stated, edges - 1e-12, weights=weights, method="inverted_cdf")
    error = 0
    for start, end in zip([-1, *edges], [*edges, 1], strict=True):
        inside = weights * ((start < stated) & (stated <= end))
        if inside.any():
            gap = np.average(happened, weights=inside) - np.average(stated, weights=inside)
            error += abs(gap) * inside.sum() / weights.sum()
    return error


@every_metric
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("tied", [False, True])
def test_equals_the_oracle_with_and_without_weights(simulate, metric, classes, tied):
    y, proba, _, weights = simulate(classes, tied=tied)
    for weighted in (None, weights):
        expected = oracle(metric, y, proba, 1, weighted)
        assert point_score(metric, y, proba, 1, weights=weighted) == close(expected)


@given(st.integers(2, 4), st.integers(1, 7), st.integers(0, 10**6))
def test_tiny_samples_with_absent_classes_equal_the_oracle(simulate, classes, rows, seed):
    y, proba, _, _ = simulate(classes, rows, tied=True, seed=seed)
    weights = np.random.default_rng(seed).integers(0, 3, rows) + (np.arange(rows) == 0)
    for score in score_all(y, proba, None, 1, weights=weights, resamples=2):
        assert score.value == close(oracle(score.metric, y, proba, 1, weights)), score.metric


def test_a_case_worked_by_hand():
    p = np.array([0.9, 0.6, 0.6, 0.2])
    scores = score_all([1, 0, 1, 0], np.column_stack([1 - p, p]), None, 1)
    value = {score.metric: score.value for score in scores}
    assert value["roc_auc"] == close(3.5 / 4)
    assert value["average_precision"] == close((1 + 2 / 3) / 2)
    assert value["mcc"] == close(2 / math.sqrt(12))
    assert value["brier"] == close((0.01 + 0.36 + 0.16 + 0.04) / 4)
    assert value["ece"] == close((0.1 + 2 * 0.1 + 0.2) / 4)


# Equal-mass bins keep the whole sample's edges, so an expanded resample is no oracle for them.
@pytest.mark.parametrize("metric", [one for one in METRICS if one != "ece_equal_mass"])
@pytest.mark.parametrize(
    ("classes", "rows", "tied", "grouped"),
    [(2, 600, False, True), (3, 600, True, True), (4, 12, True, False)],
)
def test_each_resample_scores_as_its_expanded_rows(simulate, metric, classes, rows, tied, grouped):
    y, proba, groups, weights = simulate(classes, rows, tied)
    clusters = Clusters.of(groups if grouped else None, rows)
    (counts,) = clusters.draw(9, seed=1)
    given = Predictions.checked(y, proba, 1, weights=weights)
    (values,) = Scorer(given, clusters, [metric])(counts)
    for value, times in zip(values, counts.T, strict=True):
        drawn = np.repeat(np.arange(rows), times[clusters.of_row])
        assert value == close(oracle(metric, y[drawn], proba[drawn], 1, weights[drawn]))


def test_resamples_are_multinomial_draws_of_as_many_clusters_as_there_are():
    counts = np.hstack(list(Clusters.of(None, 25).draw(20_000, seed=0)))
    assert (counts.sum(axis=0) == 25).all()
    assert counts.mean(axis=1) == pytest.approx(1, abs=0.03)
    assert np.cov(counts) == pytest.approx(np.eye(25) - 1 / 25, abs=0.05)


def test_results_depend_on_the_seed_and_not_on_the_block_size(simulate, monkeypatch):
    y, proba, groups, _ = simulate()
    scores = score_all(y, proba, groups, 2)
    monkeypatch.setattr(resampling, "_BLOCK_BYTES", 1)
    assert score_all(y, proba, groups, 2) == scores
    assert score_all(y, proba, groups, 2, seed=1) != scores


def figures(metric, *arguments, **options):
    score = score_all(*arguments, resamples=60, **options)[METRICS.index(metric)]
    return score.value, score.low, score.high


@every_metric
class TestInvariants:
    def test_row_order_does_not_matter(self, simulate, metric):
        y, proba, groups, _ = simulate(tied=True)
        backwards = figures(metric, y[::-1], proba[::-1], groups[::-1], 2)
        assert backwards == close(figures(metric, y, proba, groups, 2))

    def test_class_order_does_not_matter(self, simulate, metric):
        y, proba, groups, _ = simulate()
        mirrored = figures(metric, 2 - y, proba[:, ::-1], groups, 0)
        assert mirrored == close(figures(metric, y, proba, groups, 2))

    def test_weights_act_as_repeats_whatever_their_unit(self, simulate, metric):
        y, proba, groups, _ = simulate()
        times = 1 + np.arange(len(y)) % 3
        rows = np.repeat(np.arange(len(y)), times)
        repeated = figures(metric, y[rows], proba[rows], groups[rows], 2)
        assert figures(metric, y, proba, groups, 2, weights=times * 1e-3) == close(repeated)

    def test_the_interval_surrounds_the_point_score(self, simulate, metric):
        y, proba, groups, _ = simulate()
        value, low, high = figures(metric, y, proba, groups, 2)
        assert low < value < high
        assert value == close(point_score(metric, y, proba, 2))

    def test_perfect_predictions_get_the_best_score(self, simulate, metric):
        y, *_ = simulate()
        assert point_score(metric, y, np.eye(3)[y], 2) == close(int(metric not in LOWER_IS_BETTER))

    def test_a_model_does_not_differ_from_itself(self, simulate, metric):
        y, proba, groups, _ = simulate()
        same = paired_difference(metric, y, proba, proba, groups, 2, resamples=60)
        assert (same.value, same.low, same.high) == (0, 0, 0)

    def test_a_difference_is_a_minus_b(self, simulate, metric):
        y, a, groups, weights = simulate()
        b = simulate(seed=1)[1]
        found = paired_difference(metric, y, a, b, groups, 2, weights=weights, resamples=60)
        assert found.value == close(
            oracle(metric, y, a, 2, weights) - oracle(metric, y, b, 2, weights)
        )

    def test_no_rows_is_an_error(self, metric):
        with pytest.raises(RoadproofError, match="no rows"):
            point_score(metric, [], np.empty((0, 2)), 1)


def test_pairing_resolves_a_difference_that_separate_intervals_cannot(simulate):
    y, proba, groups, _ = simulate(rows=20_000)
    blurred = 0.88 * proba + 0.04
    sharp, blunt = (figures("brier", y, one, groups, 2) for one in (proba, blurred))
    assert sharp[2] > blunt[1]
    assert paired_difference("brier", y, proba, blurred, groups, 2).high < 0


def test_decided_classes_replace_the_most_probable(simulate):
    y, proba, groups, _ = simulate()
    assert point_score("mcc", y, proba, 2, predicted=y) == close(1)
    assert figures("accuracy", y, proba, groups, 2, predicted=y)[0] == close(1)
    options = {"predicted_a": y, "predicted_b": (y + 1) % 3}
    assert paired_difference("accuracy", y, proba, proba, groups, 2, **options).low == close(1)


def test_accuracy_and_average_precision_carry_their_weighted_baselines(simulate):
    y, proba, groups, weights = simulate()
    table = table_of(Score, score_all(y, proba, groups, 2, weights=weights)).to_pylist()
    assert {row["metric"]: row["baseline"] for row in table if row["baseline"]} == close(
        {
            "accuracy": np.average(y == 0, weights=weights),
            "average_precision": np.average(y == 2, weights=weights),
        }
    )


def test_distinct_or_blank_groups_mean_row_wise(simulate):
    y, proba, _, _ = simulate()
    row_wise = score_all(y, proba, None, 2)
    assert row_wise[0].clusters == len(y)
    assert score_all(y, proba, -np.arange(len(y)), 2) == row_wise
    assert score_all(y, proba, [None] * len(y), 2) == row_wise
    assert score_all(y, proba, ["day"] * 200 + [None] * 100, 2)[0].clusters == 101


def test_row_wise_memory_is_far_below_rows_times_resamples(simulate):
    y, proba, _, _ = simulate(rows=250_000)
    score_all(y[:50], proba[:50], None, 2)
    tracemalloc.start()
    score_all(y, proba, None, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_ranking_without_the_focus_class_is_undefined_and_says_why(simulate):
    y, proba, groups, _ = simulate()
    for score in score_all(np.minimum(y, 1), proba, groups, 2):
        assert score.valid == (score.metric not in RANKING)
        if not score.valid:
            assert np.isnan([score.value, score.low, score.high]).all()
            assert "no row is in the focus class" in score.reason


def test_a_focus_class_confined_to_two_clusters_has_no_valid_interval(simulate):
    _, proba, groups, _ = simulate(2)
    score = score_all(groups < 2, proba, groups, 1)[-1]
    assert not score.valid
    assert "of 1000 resamples" in score.reason


@pytest.mark.parametrize(("clusters", "valid"), [(1, False), (4, False), (5, True)])
def test_too_few_clusters_is_reported(simulate, clusters, valid):
    y, proba, groups, _ = simulate()
    score = score_all(y, proba, groups % clusters, 2)[0]
    assert (score.clusters, score.valid, math.isnan(score.low)) == (clusters, valid, clusters == 1)
    assert valid or f"too few clusters: {clusters}," in score.reason


@pytest.mark.parametrize("metric", sorted(CALIBRATION))
def test_the_calibration_interval_reaches_zero_only_for_a_calibrated_model(metric):
    rng = np.random.default_rng(0)
    p = rng.uniform(0.1, 0.9, 20_000)
    proba, groups, luck = np.column_stack([1 - p, p]), np.arange(len(p)) % 100, rng.random(len(p))
    assert figures(metric, luck < p, proba, groups, 1)[1] == 0
    _, low, high = figures(metric, luck < p + 0.1, proba, groups, 1)
    assert 0.05 < low < 0.1 < high


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 2]}, "y is 2 in row 1"),
        ({"y": [0, 0.5]}, "y is 0.5 in row 1"),
        ({"y": [0]}, r"y has shape \(1,\)"),
        ({"predicted": [-1, 0]}, "predicted is -1 in row 0"),
        ({"proba": [[0.5, 0.5], [np.nan, 1]]}, "proba is nan in row 1"),
        ({"proba": [[0.5, 0.5], [1.5, -0.5]]}, "proba is 1.5 in row 1"),
        ({"proba": [[0.5, 0.25], [0, 1]]}, "sum of proba is 0.75 in row 0"),
        ({"proba": [0.5, 0.5]}, "one column for each class"),
        ({"focus": 2}, "focus is 2"),
        ({"groups": [1]}, "groups has shape"),
        ({"weights": [1, -2]}, "weight is -2.0 in row 1"),
        ({"weights": [0, 0]}, "Every weight is 0"),
        ({"resamples": 0}, "resamples is 0"),
    ],
)
def test_errors_name_the_bad_value(change, message):
    good = {"y": [0, 1], "proba": [[0.5, 0.5], [0, 1]], "groups": None, "focus": 1}
    with pytest.raises(RoadproofError, match=message):
        score_all(**good | change)


def test_the_names_import_nothing_heavy():
    program = "import sys, roadproof.metrics.names; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "numpy", "scipy"} & set(loaded)


def test_an_interval_from_six_clusters_is_widened_until_it_nearly_covers():
    rng, groups, held = np.random.default_rng(0), np.repeat(np.arange(6), 50), 0
    for _ in range(150):
        y = (rng.random(300) > rng.uniform(0.4, 1, 6)[groups]).astype(int)
        scores = score_all(y, np.tile([0.6, 0.4], (300, 1)), groups, 1, resamples=200)
        [accuracy] = [one for one in scores if one.metric == "accuracy"]
        held += 0 <= accuracy.low <= 0.7 <= accuracy.high <= 1
    assert held >= 135
