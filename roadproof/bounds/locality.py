"""Whether records that resemble one of the focus class are more often of that class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadproof.bounds import kernels
from roadproof.bounds.cells import Cells
from roadproof.bounds.estimate import judged, too_few
from roadproof.bounds.kernels import Counts
from roadproof.seeds import derive_seed

FEWEST_EXPECTED = 100
MOST_COMPARISONS = 10**9
FEWEST_ANCHORS = 500


@dataclass(frozen=True)
class Lift:
    """Among ordered pairs that start in the focus class, how much more often they end in it.

    `distance` is the number of features that differ, and `feature` names the one, if just one is
    meant. `expected` is pairs × base rate. If `sampled`, only some focus records start pairs.
    """

    distance: int
    feature: str | None
    pairs: int
    focus_pairs: int
    expected: float
    lift: float
    sampled: bool
    valid: bool = True
    reason: str | None = None


def locality_lifts(
    cells: Cells, names: Sequence[str], seed: int, most_comparisons: int = MOST_COMPARISONS
) -> tuple[list[Lift], list[Lift]]:
    """The lifts at each distance, and those at distance 1 by the feature that differs.

    Distances 0 and 1 are always exact. The others are exact while focus cells × cells is within
    `most_comparisons`; past it, pairs start from a seeded sample of at least 500 focus records.
    """
    focus = cells.focus
    base_rate = cells.class_totals[focus] / max(len(cells.y), 1)

    def lift(distance: int, feature: str | None, pairs: int, hits: int, sampled: bool) -> Lift:
        expected = pairs * base_rate
        row = Lift(distance, feature, pairs, hits, expected, hits / (expected or np.nan), sampled)
        thin = too_few(expected, "focus neighbours expected at the base rate", FEWEST_EXPECTED)
        return judged(row, thin, keep=["expected"])

    in_focus = np.ascontiguousarray(cells.counts[:, focus])
    anchors, affordable = in_focus, max(most_comparisons // max(len(in_focus), 1), FEWEST_ANCHORS)
    if sampled := bool(np.count_nonzero(in_focus) > affordable):
        rng = np.random.default_rng(derive_seed(seed, "bounds", "anchors"))
        chosen = rng.choice(cells.of_record[cells.y == focus], affordable, replace=False)
        anchors = np.bincount(chosen, minlength=len(in_focus))
    pairs, hits = (_by_distance(cells, anchors, ends) for ends in (cells.sizes, in_focus))

    near = [cells.pairs_differing_in([feature], from_focus=True) for feature in range(len(names))]
    pairs[0], hits[0] = cells.identical_pairs(from_focus=True)
    pairs[1:2] = sum(one.total for one in near)
    hits[1:2] = sum(one.agreeing for one in near)
    return (
        [lift(d, None, pairs[d], hits[d], sampled and d > 1) for d in range(len(pairs))],
        [
            lift(1, name, one.total, one.agreeing, False)
            for name, one in zip(names, near, strict=True)
        ],
    )


def _by_distance(cells: Cells, starts: Counts, ends: Counts) -> Counts:
    """Pairs at each distance, given how many records of each cell start and end them."""
    tops = np.bitwise_or.reduce(cells.masks & ~(cells.masks >> np.uint64(1)))
    words, weights = cells.words.compress(ends > 0, axis=1), ends[ends > 0]
    pairs = np.zeros(len(cells.masks) + 1, np.int64)
    for times in np.unique(starts[starts > 0]):
        anchors = cells.words.compress(starts == times, axis=1)
        pairs += times * kernels.weigh_by_distance(anchors, words, weights, tops, len(cells.masks))
    return pairs
