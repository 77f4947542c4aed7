import numpy as np
import pytest
from scipy import stats

from roadproof.bounds.sampling import assign_folds, mean_interval, share_interval
from roadproof.metrics.rates import wilson


def test_folds_keep_clusters_whole():
    cluster = np.arange(400) % 40
    fold = assign_folds(cluster, 0)
    assert (fold.reshape(10, 40) == fold[:40]).all()
    assert np.bincount(fold).tolist() == [100] * 4


def test_symmetric_values_give_students_interval():
    values = np.array([1.0, 2, 3, 4, 5])
    expected = stats.t.interval(0.95, 4, 3, stats.sem(values))
    assert mean_interval(values, np.arange(5)) == pytest.approx(expected)


def test_independent_records_give_wilsons_interval():
    hits = np.arange(5000) < 1000
    assert share_interval(hits, np.arange(5000)) == pytest.approx(wilson(1000, 5000), abs=1e-4)


def test_copies_inside_a_cluster_add_no_certainty():
    values, cluster = np.random.default_rng(0).exponential(size=50), np.arange(50)
    for interval, sample in (mean_interval, values), (share_interval, values > 1):
        copied = interval(sample.repeat(9), cluster.repeat(9))
        assert copied == pytest.approx(interval(sample, cluster))


def test_a_rare_large_loss_is_covered_where_students_interval_falls_short():
    losses = 7.0 * (np.random.default_rng(0).random((1000, 800)) < 0.01)
    low, high = np.transpose([mean_interval(sample, np.arange(800)) for sample in losses])
    plain = np.abs(losses.mean(axis=1) - 0.07) <= 1.963 * stats.sem(losses, axis=1)
    assert plain.mean() < 0.91
    assert ((low <= 0.07) & (high >= 0.07)).mean() > 0.94
