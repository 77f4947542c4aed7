"""Shares of a count, and how sure they are."""

import numpy as np
from numpy.typing import ArrayLike

from roadproof.metrics.inputs import Floats

Z_95 = 1.959963984540054


def ratio(top: ArrayLike, bottom: ArrayLike, otherwise: float = np.nan) -> Floats:
    """`top / bottom`, and `otherwise` where `bottom` is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(bottom, 0), otherwise, np.divide(top, bottom))


def effective_size(weights: Floats) -> float:
    """Kish's (Σw)² / Σw²: how many equally weighted units would give a mean as precise."""
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative**2).sum())


def wilson(successes: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """The low and high ends of the 95% Wilson interval; 0 and 1 where there are no trials.

    It holds for independent trials. For weighted rows pass effective counts.
    """
    hits, total = np.asarray(successes, dtype=float), np.asarray(trials, dtype=float)
    centre = hits + Z_95**2 / 2
    reach = Z_95 * np.sqrt(ratio(hits * (total - hits), total, 0) + Z_95**2 / 4)
    low, high = (centre - reach) / (total + Z_95**2), (centre + reach) / (total + Z_95**2)
    return np.where(hits == 0, 0.0, low)[()], np.where(hits == total, 1.0, high)[()]
