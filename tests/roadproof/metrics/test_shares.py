import numpy as np
import pytest

from roadproof.metrics.rates import wilson
from roadproof.metrics.scores import score_all
from roadproof.metrics.shares import cluster_shares, label_shares


def test_shares_are_weighted_means_whatever_the_scale_of_the_weights():
    rng = np.random.default_rng(0)
    y, cluster, weights = rng.integers(3, size=500), np.arange(500) % 40, rng.lognormal(size=500)
    rows = label_shares(y, "abcd", cluster, weights)
    for at, (row, scaled) in enumerate(
        zip(rows, label_shares(y, "abcd", cluster, weights * 1e200), strict=True)
    ):
        assert row.sample_share == pytest.approx(np.mean(y == at))
        assert row.weighted_share == pytest.approx(np.average(y == at, weights=weights))
        assert row.weighted_low <= row.weighted_share < row.weighted_high
        assert scaled.weighted_high == pytest.approx(row.weighted_high)
    assert rows[0].effective_records == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_the_interval_holds_the_truth_where_one_for_independent_rows_does_not():
    rng, cluster = np.random.default_rng(0), np.repeat(np.arange(32), 100)
    held = []
    for _ in range(300):
        weights = rng.lognormal(sigma=0.8, size=32)[cluster] * rng.lognormal(size=3200)
        y = (rng.random(3200) < rng.beta(4, 16, 32)[cluster]).astype(int)
        _, row = label_shares(y, "ab", cluster, weights)
        low, high = wilson(row.weighted_share * row.effective_records, row.effective_records)
        held.append((row.weighted_low <= 0.2 <= row.weighted_high, low <= 0.2 <= high))
    ours, independent = np.mean(held, axis=0)
    assert independent < 0.85 < 0.92 < ours < 0.99


def test_a_cell_in_one_cluster_has_a_share_but_no_precision():
    cell, y, cluster = np.array([[0, 0, 2, 2], [0, 1, 0, 1], [0, 0, 1, 2]])
    share, low, high = cluster_shares(cell, y, 2, cluster, np.array([3.0, 1, 1, 1]))
    assert (share[0, 1], low[0, 1], high[0, 1]) == pytest.approx((0.25, 0, 1))
    assert np.isnan(share[1]).all()


@pytest.mark.parametrize(("heavy", "units"), [(10, "rows"), (100, "clusters")])
def test_a_score_that_a_few_heavy_units_carry_is_not_valid(heavy, units):
    y, groups = np.arange(1000) % 2, np.arange(1000) // 20
    proba, weights = 0.2 + 0.6 * np.eye(2)[y], np.where(np.arange(1000) < heavy, 1e4, 1)
    uneven, even = (
        score_all(y, proba, groups, 1, weights=one, resamples=50)[0]
        for one in (weights, np.ones(1000))
    )
    assert f"too few effective {units}" in uneven.reason
    assert (uneven.valid, even.valid, even.weighted, even.effective_rows) == (
        False,
        True,
        True,
        1000,
    )
