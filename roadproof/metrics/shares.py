"""Class shares of a weighted, clustered sample, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.rates import Z_95, effective_size, ratio, wilson


@dataclass(frozen=True)
class LabelShare:
    """One class's share of the sample and, weighted, of the population, with 95% intervals.

    `clusters` and the effective sizes are those of all the records.
    """

    label: str
    records: int
    sample_share: float
    sample_low: float
    sample_high: float
    weighted_share: float
    weighted_low: float
    weighted_high: float
    effective_records: float
    clusters: int
    effective_clusters: float


def label_shares(
    y: Indices, classes: Sequence[str], cluster: Indices, weights: Floats
) -> list[LabelShare]:
    """A row for each class. `cluster` is dense."""
    if not len(y):
        return []
    together, size = np.zeros_like(y), len(classes)
    figures = np.vstack(
        [
            figure
            for one in (np.ones(len(y)), weights)
            for figure in cluster_shares(together, y, size, cluster, one)
        ]
    )
    totals, counts = np.bincount(cluster, weights).astype(float), np.bincount(y, minlength=size)
    sizes = effective_size(weights), len(totals), effective_size(totals)
    columns: list[list[Any]] = [[*own, *sizes] for own in figures.T.tolist()]
    rows = zip(classes, counts.tolist(), columns, strict=True)
    return [LabelShare(label, count, *own) for label, count, own in rows]


def cluster_shares(
    cell: Indices, y: Indices, classes: int, cluster: Indices, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each class's share of each cell's weight, and its 95% interval's ends, as (cell, class).

    The interval is Wilson's on an effective count: that of independent rows whose share would vary
    as this one does between clusters, at most Kish's, and shrunk by (z / t)² for few clusters.
    A cell that lies in one cluster gets 0 to 1.
    """
    weights, span = weights / weights.max(), cluster.max() + 1
    pairs, pair = np.unique(cell * span + cluster, return_inverse=True)
    home = pairs // span

    def by_cell(amounts: Floats) -> Floats:
        return np.column_stack([np.bincount(home, column) for column in amounts.T])

    found = np.bincount(pair * classes + y, weights, len(pairs) * classes).reshape(-1, classes)
    mass, totals = found.sum(axis=1, keepdims=True), by_cell(found.astype(float))
    whole, clusters = totals.sum(axis=1, keepdims=True), np.bincount(home)[:, None]
    share = ratio(totals, whole)
    variance = ratio(
        by_cell((found - share[home] * mass) ** 2) * clusters, whole**2 * (clusters - 1)
    )
    kish = ratio(whole**2, np.bincount(cell, weights**2)[:, None])
    freedom = np.maximum(ratio(whole**2, by_cell(mass**2)) - 1, 1)
    count = np.fmin(ratio(share * (1 - share), variance), kish) * (clusters > 1)
    count *= (Z_95 / stdtrit(freedom, 0.975)) ** 2
    return share, *wilson(share * count, count)
