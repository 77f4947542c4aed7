import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from roadproof.metrics.rates import wilson
from roadproof.metrics.reliability import reliability
from roadproof.metrics.scores import point_score


def binned(binning, *arguments, **options):
    return [one for one in reliability(*arguments, **options) if one.binning == binning]


@pytest.mark.parametrize("tied", [False, True])
def test_equal_width_bins_equal_scikit_learns(simulate, tied):
    y, proba, _, _ = simulate(tied=tied)
    bins = binned("equal_width", y, proba, 2)
    expected = calibration_curve(y == 2, proba[:, 2], n_bins=15)
    np.testing.assert_allclose(
        [(one.observed, one.predicted) for one in bins], np.transpose(expected)
    )
    for one in bins:
        assert (one.low, one.high) == pytest.approx(wilson(one.observed * one.rows, one.rows))


def test_equal_mass_bins_spread_a_rare_class_and_keep_ties_together():
    p, y = np.linspace(0.001, 0.05, 300), np.zeros(300)
    assert [one.rows for one in binned("equal_width", y, np.c_[1 - p, p], 1)] == [300]
    assert [one.rows for one in binned("equal_mass", y, np.c_[1 - p, p], 1)] == [20] * 15
    p = np.where(p < 0.04, 0.01, 0.5)
    rows = [one.rows for one in binned("equal_mass", y, np.c_[1 - p, p], 1)]
    assert rows == [(p == 0.01).sum(), (p == 0.5).sum()]


@pytest.mark.parametrize(
    ("binning", "metric"), [("equal_width", "ece"), ("equal_mass", "ece_equal_mass")]
)
def test_binary_calibration_error_is_the_mean_gap_of_the_bins(simulate, binning, metric):
    y, proba, _, _ = simulate(2)
    gaps = [one.rows * abs(one.observed - one.predicted) for one in binned(binning, y, proba, 1)]
    assert sum(gaps) / len(y) == pytest.approx(point_score(metric, y, proba, 1))


def test_a_weighted_bin_is_as_sure_as_its_effective_size():
    (one,) = binned("equal_width", [1, 0], [[0.5, 0.5]] * 2, 1, weights=[300, 100])
    assert (one.rows, one.observed) == (2, 0.75)
    assert (one.low, one.high) == pytest.approx(wilson(0.75 * 1.6, 1.6))
