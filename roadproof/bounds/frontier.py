"""The precision and recall that are jointly available for the focus class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.bounds.cells import Cells
from roadproof.bounds.estimate import judged, too_few
from roadproof.bounds.look_up import Precedents
from roadproof.metrics.inputs import Floats
from roadproof.metrics.rates import wilson

RECALL_STEPS = 200


@dataclass(frozen=True)
class FrontierPoint:
    """What flagging every record that scores `threshold` or more achieves."""

    curve: str
    threshold: float
    flagged: int
    caught: int
    recall: float
    precision: float
    precision_low: float
    precision_high: float
    valid: bool = True
    reason: str | None = None


def curve(
    name: str, score: Floats, is_focus: NDArray[np.bool_], positives: int
) -> list[FrontierPoint]:
    """Flags records from the highest score down, with ties together, in recall steps of 0.005.

    `positives` also counts the focus records that have no score, which are never flagged.
    """
    ranked, focus_ranked = np.sort(score), np.sort(score[is_focus])
    needed = np.unique(-(-positives * np.arange(1, RECALL_STEPS + 1) // RECALL_STEPS))
    reachable = needed[(needed > 0) & (needed <= len(focus_ranked))]
    thresholds = np.unique(np.append(focus_ranked[-reachable], focus_ranked[:1]))[::-1]
    flagged = len(ranked) - np.searchsorted(ranked, thresholds)
    caught = len(focus_ranked) - np.searchsorted(focus_ranked, thresholds)
    thin = too_few(len(focus_ranked), "focus records that it can flag")
    if not len(thresholds):
        return [judged(FrontierPoint(name, 0, 0, 0, 0, 0, 0, 0), thin)]
    return [
        judged(
            FrontierPoint(name, cut, size, hits, hits / positives, hits / size, low, high),
            thin or too_few(size, "flagged records"),
        )
        for cut, size, hits, low, high in zip(
            thresholds, flagged, caught, *wilson(caught, flagged), strict=True
        )
    ]


def frontier(cells: Cells, seen: Precedents, reference: Floats) -> list[FrontierPoint]:
    """Three curves. No rule that depends on the cell alone beats `in_sample` on these records.

    `held_out_cells` flags by the cell's rate in the other half, so its recall ends at the share of
    focus records with a precedent. `reference` flags by that model's out-of-fold chances.
    """
    focus = cells.focus
    is_focus, positives = cells.y == focus, int(cells.class_totals[focus])
    own_rate = (cells.counts[:, focus] / cells.sizes)[cells.of_record]
    other_rate = seen.counts[:, focus] / np.einsum("ij->i", seen.counts)
    held_out = curve("held_out_cells", other_rate, is_focus[seen.records], positives)
    return [
        *curve("in_sample", own_rate, is_focus, positives),
        *curve("reference", reference[:, focus], is_focus, positives),
        *(judged(point, seen.sparse) for point in held_out),
    ]
