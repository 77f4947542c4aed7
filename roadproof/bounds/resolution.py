"""How cells split, and what can still be learned from them, as features are added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.bounds import kernels
from roadproof.bounds.cells import Cells
from roadproof.bounds.entropy import half_shares
from roadproof.bounds.estimate import judged, too_few
from roadproof.metrics.inputs import Indices
from roadproof.metrics.rates import ratio


@dataclass(frozen=True)
class Resolution:
    """The cells of one feature, or of that feature and all that rank above it.

    `information` is the bits a record that the cells save over the class shares, with both fitted
    on one half and scored on the other. It goes below zero once cells are too small to learn from.
    """

    rank: int
    feature: str
    cells: int
    lone_share: float
    information: float
    valid: bool = True
    reason: str | None = None


def resolution(
    cells: Cells, codes: Sequence[NDArray[np.integer]], names: Sequence[str], half: Indices
) -> tuple[list[Resolution], list[Resolution]]:
    """Each feature alone, best first; and the features added one at a time in that order."""
    records, classes = len(cells.y), cells.counts.shape[1]
    thin = too_few(np.bincount(half, minlength=2).min(), "records in the smaller half")
    half_and_class, prior = half * classes + cells.y, half_shares(half, cells.y, classes)
    base = kernels.held_out_cost(np.zeros(records, np.intp), half_and_class, prior)[2]

    def measure(cell: NDArray[np.integer]) -> tuple[int, float, float]:
        filled, lone, bits = kernels.held_out_cost(cell, half_and_class, prior)
        lone_share, saved = ratio([lone, base - bits], records).tolist()
        return filled, lone_share, saved

    def row(rank: int, feature: int, measured: tuple[int, float, float]) -> Resolution:
        constant = "it has one value" if measured[0] == 1 else None
        found = Resolution(rank, names[feature], *measured)
        return judged(found, thin or constant, keep=["lone_share"])

    alone = [measure(values) for values in codes]
    order = sorted(range(len(codes)), key=lambda f: (alone[f][0] == 1, -alone[f][2]))
    ranked = list(enumerate(order, start=1))
    return (
        [row(rank, feature, alone[feature]) for rank, feature in ranked],
        [row(rank, feature, measure(cells.merged(order[:rank]))) for rank, feature in ranked],
    )
