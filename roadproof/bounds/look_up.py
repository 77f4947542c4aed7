"""Rules that answer with what the other half of the records did in the same cell."""

from dataclasses import dataclass

import numpy as np

from roadproof.bounds import kernels
from roadproof.bounds.cells import Cells
from roadproof.bounds.estimate import judged, too_few
from roadproof.bounds.kernels import Counts
from roadproof.bounds.sampling import mean_interval
from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.rates import ratio

LEAST_COVERAGE = 0.1
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Precedents:
    """The records whose cell occurs in the other half, and that half's class counts for each."""

    records: Indices
    counts: Counts
    """Shape (records, classes)."""
    shares: Floats
    """Shape (records, classes): the class shares of the whole other half."""
    coverage: float

    @property
    def sparse(self) -> str | None:
        """Why nothing that is looked up in cells can be quoted, or None."""
        if self.coverage < LEAST_COVERAGE:
            return f"cells are too sparse: {self.coverage:.1%} of records have a precedent"
        return too_few(len(self.records), "records with a precedent")


@dataclass(frozen=True)
class LookUp:
    """A rule's score on the records with a precedent, beside the best constant answer's."""

    rule: str
    metric: str
    value: float
    constant: float
    records: int
    coverage: float
    valid: bool = True
    reason: str | None = None


def precedents(cells: Cells, half: Indices) -> Precedents:
    """Each half (0 or 1) is looked up in the other."""
    count, classes = cells.counts.shape
    own = 2 * cells.of_record + half
    other = own ^ 1
    records = np.flatnonzero(np.bincount(own, minlength=2 * count)[other])
    totals = kernels.count(half, cells.y, 2, classes)
    shares = ratio(totals, totals.sum(axis=1, keepdims=True), 0)
    return Precedents(
        records,
        kernels.count(own, cells.y, 2 * count, classes).take(other[records], axis=0),
        shares.take(1 - half[records], axis=0),
        len(records) / max(len(own), 1),
    )


def answers(seen: Precedents, balanced: bool) -> Indices:
    """The cell's majority, or its argmax n_cj / π_j. A tie goes to the commoner class."""
    votes = ratio(seen.counts, seen.shares, 0) if balanced else seen.counts
    return np.where(votes == votes.max(axis=1, keepdims=True), seen.shares, -1).argmax(axis=1)


def look_up_rules(seen: Precedents, y: Indices, cluster: Indices) -> list[LookUp]:
    """The majority rule by accuracy, and the balanced rule by balanced accuracy.

    These are predictors, and weak ones, not bounds. One is valid only if it reaches a tenth of the
    records and beats the constant rule on them by more than sampling error.
    """
    truth, groups = y[seen.records], cluster[seen.records]
    totals = np.bincount(truth, minlength=seen.counts.shape[1])
    present = np.flatnonzero(np.bincount(y))

    def scored(rule: str, metric: str, hits: Floats, constant: Floats, thin: str | None) -> LookUp:
        means = ratio([hits.sum(), constant.sum()], len(truth)).tolist()
        better = mean_interval(hits - constant, groups)[0] > 0
        weak = None if better else "no better than the constant rule on the same records"
        row = LookUp(rule, metric, means[0], means[1], len(truth), seen.coverage)
        return judged(row, seen.sparse or thin or weak, keep=["coverage"])

    weight = len(truth) / (len(present) * totals[truth])
    rarest = min(totals[present], default=0)
    return [
        scored(
            "majority",
            "accuracy",
            (answers(seen, balanced=False) == truth).astype(float),
            (truth == totals.argmax()).astype(float),
            None,
        ),
        scored(
            "balanced",
            "balanced_accuracy",
            weight * (answers(seen, balanced=True) == truth),
            weight / len(present),
            too_few(rarest, "records of the rarest class with a precedent", FEWEST_OF_A_CLASS),
        ),
    ]
