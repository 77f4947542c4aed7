"""Calibration: how often something happens, by the probability that it was given."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.predictions import Predictions
from roadproof.metrics.rates import ratio, wilson
from roadproof.metrics.shares import cluster_shares

BINS = 15

Binning = Literal["equal_width", "equal_mass"]


@dataclass(frozen=True)
class Bin:
    """The rows whose probability of the focus class is above `start` and at most `end`.

    `predicted` is their mean probability and `observed` the share in the focus class. `low` and
    `high` are its 95% Wilson interval, which takes rows to be independent unless given clusters.
    """

    binning: Binning
    start: float
    end: float
    rows: int
    predicted: float
    observed: float
    low: float
    high: float


def assign_bins(binning: Binning, probability: Floats, weights: Floats) -> tuple[Indices, Floats]:
    """Each row's bin, and the edges. Equal probabilities always share a bin."""
    edges = np.linspace(0, 1, BINS + 1)
    if binning == "equal_mass":
        order = np.argsort(probability)
        mass = np.cumsum(weights[order])
        # The slack keeps rounding in the sum from moving an edge that falls exactly on a row.
        edges[1:-1] = probability[order[np.searchsorted(mass, (edges[1:-1] - 1e-12) * mass[-1])]]
    return np.searchsorted(edges[1:-1], probability), edges


def reliability(
    y: ArrayLike,
    proba: ArrayLike,
    focus: int,
    *,
    weights: ArrayLike | None = None,
    cluster: Indices | None = None,
) -> list[Bin]:
    """The bins that hold any weight, for both binnings. Weighted bins use Kish's effective size.

    Given each row's `cluster`, the intervals allow for rows that share one.
    """
    given = Predictions.checked(y, proba, focus, weights=weights)
    probability, weight = given.proba[:, given.focus], given.weights
    bins = []
    for binning in get_args(Binning):
        place, edges = assign_bins(binning, probability, weight)
        rows, mass, squares, expected, found = (
            np.bincount(place, amount, BINS)
            for amount in (None, weight, weight**2, weight * probability, weight * given.is_focus)
        )
        observed, effective = ratio(found, mass), ratio(mass**2, squares)
        low, high = wilson(observed * effective, effective)
        if cluster is not None:
            _, *ends = cluster_shares(place, given.is_focus.astype(np.intp), 2, cluster, weight)
            low[: place.max() + 1], high[: place.max() + 1] = (end[:, 1] for end in ends)
        figures = np.column_stack([ratio(expected, mass), observed, low, high])
        bins += [
            Bin(
                binning,
                float(edges[at]),
                float(edges[at + 1]),
                int(rows[at]),
                *figures[at].tolist(),
            )
            for at in np.flatnonzero(mass)
        ]
    return bins
