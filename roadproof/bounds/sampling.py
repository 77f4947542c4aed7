"""Folds and sampling error, both by whole clusters."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.rates import Z_95, wilson
from roadproof.seeds import derive_seed

FOLDS = 4
"""Even, so that the folds pair up into the two halves of the held-out figures."""


def assign_folds(cluster: Indices, seed: int) -> Indices:
    """Each record's fold. The clusters are dealt out in a seeded order."""
    rng = np.random.default_rng(derive_seed(seed, "bounds", "folds"))
    return (rng.permutation(cluster.max(initial=-1) + 1) % FOLDS)[cluster]


def cluster_count(cluster: Indices) -> int:
    return int(np.count_nonzero(np.bincount(cluster)))


def mean_interval(values: Floats, cluster: Indices) -> tuple[float, float]:
    """The 95% interval of a mean; NaN with fewer than two clusters.

    It is a cluster-robust t interval. A rare class skews losses, which leaves such an interval
    short on one side, so that side gets the first term of the Cornish-Fisher expansion.
    """
    error, t, skew = _spread(values, cluster)
    if math.isnan(error):
        return math.nan, math.nan
    mean, lean = float(values.mean()), skew * (2 * t**2 + 1) / 6
    return mean - error * (t - min(lean, 0)), mean + error * (t + max(lean, 0))


def share_interval(hits: NDArray[np.bool_], cluster: Indices) -> tuple[float, float]:
    """The 95% Wilson interval of a share, on the effective number of records (Korn-Graubard)."""
    error, t, _ = _spread(hits.astype(float), cluster)
    if math.isnan(error):
        return math.nan, math.nan
    share = float(hits.mean())
    # With no spread to measure the clusters' effect by, only they are known to be independent.
    effective = share * (1 - share) / error**2 if error else cluster_count(cluster)
    trials = min(effective, len(hits)) * (Z_95 / t) ** 2
    low, high = wilson(share * trials, trials)
    return float(low), float(high)


def _spread(values: Floats, cluster: Indices) -> tuple[float, float, float]:
    """The mean's standard error, the t quantile that goes with it, and the mean's skewness."""
    clusters = cluster_count(cluster)
    if clusters < 2:
        return math.nan, math.nan, math.nan
    residuals = np.bincount(cluster, values - values.mean())
    squares = residuals * residuals
    total = float(squares.sum())
    error = math.sqrt(total * clusters / (clusters - 1)) / len(values)
    skew = float((squares * residuals).sum()) / total**1.5 if total else 0.0
    return error, float(stdtrit(clusters - 1, 0.975)), skew
