"""Every metric as a function of how often each cluster was drawn.

A model's rows are reduced once, to sums by cluster or to sorted runs. A resample is then only a
vector of counts, and the sample itself is the vector of ones.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from roadproof.errors import RoadproofError
from roadproof.metrics import classes
from roadproof.metrics.inputs import Floats, Indices, encode, one_per_row
from roadproof.metrics.kernels import (
    Counts,
    cell_totals,
    collapse_ranks,
    draw_counts,
    ranking_areas,
)
from roadproof.metrics.names import METRICS, RANKING, Metric
from roadproof.metrics.predictions import Predictions
from roadproof.metrics.rates import ratio
from roadproof.metrics.reliability import BINS, Binning, assign_bins
from roadproof.seeds import derive_seed

_BLOCK_BYTES = 2**25
_WIDEST_BLOCK = 256  # the running sums of a wider one leave the first-level cache

_FROM_MATRIX = {
    "mcc": classes.mcc,
    "balanced_accuracy": classes.balanced_accuracy,
    "weighted_f1": classes.weighted_f1,
    "accuracy": classes.accuracy,
}

Totals = Callable[[Counts], Floats]


@dataclass(frozen=True)
class Clusters:
    """Each row's cluster, numbered from 0."""

    of_row: Indices
    count: int

    @classmethod
    def of(cls, groups: Any, rows: int) -> Self:
        """Groups in sorted order. A row with no group is a cluster of its own."""
        if groups is not None:
            codes, distinct = encode(groups, "groups")
            one_per_row(codes, "groups", rows)
            blank = np.flatnonzero(codes < 0)
            codes[blank] = len(distinct) + np.arange(len(blank))
            if len(distinct) + len(blank) < rows:
                return cls(codes, len(distinct) + len(blank))
        return cls(np.arange(rows), rows)

    def whole_sample(self) -> Counts:
        return np.ones((self.count, 1), np.uint8)

    def draw(self, resamples: int, seed: int) -> Iterator[Counts]:
        """The resamples, in blocks of bounded size, which have no effect on what is drawn."""
        generator = np.random.default_rng(derive_seed(seed, "cluster resamples"))
        seeds = generator.integers(2**64, size=resamples, dtype=np.uint64)
        width = int(np.clip(_BLOCK_BYTES // self.count // 32 * 32, 32, _WIDEST_BLOCK))
        for first in range(0, resamples, width):
            yield draw_counts(seeds[first : first + width], self.count)


class Scorer:
    """Scores one model on any resample. Only what the wanted metrics need is prepared."""

    def __init__(self, given: Predictions, clusters: Clusters, metrics: Sequence[Metric]) -> None:
        for metric in metrics:
            if metric not in METRICS:
                raise RoadproofError(
                    f"There is no metric {metric!r}: use one of {', '.join(METRICS)}."
                )
        self._given, self._clusters, self._metrics = given, clusters, metrics
        self._prepared: dict[str, Totals] = {}

    def __call__(self, counts: Counts) -> Floats:
        """Values by (metric, resample); NaN where a metric is undefined."""
        totals = cache(lambda name: self._totals(name, counts))
        return np.array([self._value(metric, totals) for metric in self._metrics])

    def gap_shifts(self, metric: Metric, counts: Counts) -> Floats:
        """How far each resample's calibration gaps lie from the sample's, summed over the bins."""
        resampled, whole = (
            ratio(self._totals(metric, drawn), self._totals("weight", drawn))
            for drawn in (counts, self._clusters.whole_sample())
        )
        return np.abs(resampled - whole).sum(axis=0)

    def _value(self, metric: Metric, totals: Callable[[str], Floats]) -> Floats:
        if metric in RANKING:
            return totals("areas")[int(metric == "average_precision")]
        if metric in _FROM_MATRIX:
            return _FROM_MATRIX[metric](totals("matrix"))
        if metric == "macro_f1":
            present = "matrix" if self._given.weights.all() else "unweighted matrix"
            return classes.macro_f1(totals("matrix"), totals(present))
        # A loss has one cell; a calibration error has a signed gap for each bin.
        return ratio(np.abs(totals(metric)).sum(axis=0), totals("weight")[0])

    def _totals(self, name: str, counts: Counts) -> Floats:
        if name not in self._prepared:
            self._prepared[name] = self._prepare(name)
        return self._prepared[name](counts)

    def _prepare(self, name: str) -> Totals:
        given = self._given
        match name:
            case "areas":
                return self._areas()
            case "matrix":
                return self._matrices(given.weights)
            case "unweighted matrix":
                return self._matrices(np.ones(len(given.y)))
            case "ece":
                return self._gaps("equal_width")
            case "ece_equal_mass":
                return self._gaps("equal_mass")
            case "log_loss":
                return self._sums(given.weights * _log_losses(given))
            case "brier":
                return self._sums(given.weights * _squared_errors(given))
        return self._sums(given.weights)

    def _sums(self, amount: Floats, cell: Indices | None = None, cells: int = 1) -> Totals:
        cluster, clusters = self._clusters.of_row, self._clusters.count
        if cell is None:
            cell = np.zeros(len(amount), np.intp)
        if clusters * cells < len(amount):
            amount = np.bincount(cluster * cells + cell, amount).astype(float)
            cluster, cell = np.divmod(np.arange(len(amount)), cells)
        return lambda counts: cell_totals(counts, cluster, cell, amount, cells)

    def _matrices(self, weights: Floats) -> Totals:
        size = self._given.classes
        sums = self._sums(weights, self._given.y * size + self._given.predicted, size**2)
        return lambda counts: sums(counts).T.reshape(-1, size, size)

    def _gaps(self, binning: Binning) -> Totals:
        given = self._given
        if given.classes == 2:
            stated, happened = given.proba[:, given.focus], given.is_focus
        else:
            top = given.proba.argmax(axis=1)
            stated, happened = given.probability_of(top), given.y == top
        place, _ = assign_bins(binning, stated, given.weights)
        return self._sums(given.weights * (happened - stated), place, BINS)

    def _areas(self) -> Totals:
        given, clusters = self._given, self._clusters
        score = -given.proba[:, given.focus]
        order = np.argsort(score)
        ranked = score[order], given.is_focus[order], clusters.of_row[order], given.weights[order]
        runs = collapse_ranks(*ranked, clusters.count)
        return lambda counts: np.array(ranking_areas(counts, *runs))


def _log_losses(given: Predictions) -> Floats:
    least = np.finfo(float).eps
    return -np.log(np.clip(given.probability_of(given.y), least, 1 - least))


def _squared_errors(given: Predictions) -> Floats:
    errors = given.proba - (given.y[:, None] == np.arange(given.classes))
    return np.einsum("ij,ij->i", errors, errors) / (2 if given.classes == 2 else 1)
