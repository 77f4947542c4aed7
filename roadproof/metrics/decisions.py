"""From probabilities to decisions, where the most probable class is not the one to act on."""

import numpy as np
from numpy.typing import ArrayLike

from roadproof.errors import RoadproofError
from roadproof.metrics.inputs import Indices, numbers, one_per_row, probabilities, sample_weights


def least_cost(proba: ArrayLike, costs: ArrayLike) -> Indices:
    """Each row's class of least expected cost, where costs[true][predicted] is the cost.

    A tie goes to the first class. The decisions are only as good as the calibration.
    """
    matrix, cost = probabilities(proba), numbers(costs, "costs")
    size = matrix.shape[1]
    if cost.shape != (size, size):
        raise RoadproofError(
            f"costs has shape {cost.shape}: give {size} rows (true class) of {size} (predicted)."
        )
    return np.einsum("ij,jk->ik", matrix, cost).argmin(axis=1)


def budget_threshold(scores: ArrayLike, budget: float, weights: ArrayLike | None = None) -> float:
    """The lowest of `scores` at which `scores >= threshold` flags at most the share `budget`.

    Tied rows are flagged together or not at all, so the budget may be underspent. If the top tie
    alone exceeds it, the threshold lies just above that score and flags none of these rows.
    """
    if not 0 <= budget <= 1:
        raise RoadproofError(f"The flag budget is {budget}: give a share between 0 and 1.")
    score = numbers(scores, "scores")
    one_per_row(score, "scores", len(score))
    levels, place = np.unique(score, return_inverse=True)
    flagged = np.bincount(place, sample_weights(weights, len(score)))[::-1].cumsum()[::-1]
    # The slack lets 0.29 of 100 rows be 29, though 0.29 * 100 is a little less.
    affordable = levels[flagged <= budget * flagged[0] * (1 + 1e-12)]
    return float(affordable[0] if len(affordable) else np.nextafter(levels[-1], np.inf))
