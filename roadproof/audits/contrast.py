"""Telling a difference between shares that matters from one that noise could make."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.01


def share_limits(
    hits: ArrayLike, total: ArrayLike, tests: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Exact (Clopper-Pearson) limits of a share, at ALPHA divided among `tests` tests."""
    from scipy.special import betaincinv

    k = np.asarray(hits, np.float64)
    misses = np.asarray(total) - k
    tail = ALPHA / max(tests, 1) / 2
    low = np.where(k > 0, betaincinv(np.maximum(k, 1), misses + 1, tail), 0.0)
    high = np.where(misses > 0, betaincinv(k + 1, np.maximum(misses, 1), 1 - tail), 1.0)
    return low, high


def least_odds_ratio(
    hits: ArrayLike, total: ArrayLike, other_hits: ArrayLike, other_total: ArrayLike, tests: int
) -> NDArray[np.float64]:
    """How many times larger one group's odds are than the other's at least, either way round.

    It compares the nearest limits of the two shares, so it is 1 where they overlap. Millions of
    records make every difference significant, so audits put their threshold on this size.
    """
    low, high = map(_log_odds, share_limits(hits, total, tests))
    other_low, other_high = map(_log_odds, share_limits(other_hits, other_total, tests))
    return np.exp(np.maximum(0, np.maximum(low - other_high, other_low - high)))


def least_distance(
    earlier: NDArray[np.int64], later: NDArray[np.int64], tests: int
) -> tuple[float, float]:
    """The total variation between two tallies, and the same less the most that noise could add."""
    sizes = earlier.sum(), later.sum()
    pooled, spread = (earlier + later) / sum(sizes), 1 / sizes[0] + 1 / sizes[1]
    # With no shift, the distance's mean is below the first term (Jensen's inequality), and it
    # exceeds its mean by the second with probability below ALPHA / tests (McDiarmid's).
    noise = np.sqrt(pooled * spread).sum() / 2 + np.sqrt(spread * np.log(tests / ALPHA) / 2)
    distance = float(np.abs(earlier / sizes[0] - later / sizes[1]).sum() / 2)
    return distance, max(0.0, float(distance - noise))


def _log_odds(share: NDArray[np.float64]) -> NDArray[np.float64]:
    inside = np.clip(share, 1e-15, 1 - 1e-15)
    return np.log(inside / (1 - inside))
