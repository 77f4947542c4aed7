"""Compiled loops of the cluster bootstrap.

`counts[cluster, resample]` is how often a resample drew a cluster. Resamples are the innermost
loop, so one pass over the rows serves a whole block of them in vector registers.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from roadproof.metrics.inputs import Floats, Indices

# A cluster's count is close to Poisson(1): the chance that it reaches 256 is below 1e-500.
Counts = NDArray[np.uint8]


@njit(cache=True, nogil=True)
def draw_counts(seeds: NDArray[np.uint64], clusters: int) -> Counts:
    """For each seed, `clusters` draws with replacement, from a SplitMix64 stream."""
    counts = np.empty((clusters, len(seeds)), np.uint8)
    drawn = np.empty(clusters, np.uint32)
    tallies = np.empty((8, clusters), np.uint8)
    for first in range(0, len(seeds), 8):
        width = min(8, len(seeds) - first)
        for lane in range(width):
            seed = seeds[first + lane]
            for draw in range(clusters):
                bits = seed + np.uint64(draw) * np.uint64(0x9E3779B97F4A7C15)
                bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                drawn[draw] = ((bits >> np.uint64(28)) * np.uint64(clusters)) >> np.uint64(36)
            tally = tallies[lane]
            tally[:] = 0
            for chosen in drawn:
                tally[chosen] += 1
        for cluster in range(clusters):
            for lane in range(width):
                counts[cluster, first + lane] = tallies[lane, cluster]
    return counts


@njit(cache=True, nogil=True)
def cell_totals(
    counts: Counts, cluster: Indices, cell: Indices, amount: Floats, cells: int
) -> Floats:
    """The sum of `amount` in each (cell, resample)."""
    totals = np.zeros((cells, counts.shape[1]))
    for row in range(len(cluster)):
        times, into, added = np.uintp(cluster[row]), np.uintp(cell[row]), amount[row]
        for lane in range(counts.shape[1]):
            totals[into, lane] += added * counts[times, lane]
    return totals


@njit(cache=True, nogil=True)
def collapse_ranks(
    score: Floats, positive: NDArray[np.bool_], cluster: Indices, weight: Floats, clusters: int
) -> tuple[Indices, Floats, Indices]:
    """Rows in order of falling score, reduced to weights by (run, cluster).

    Each threshold that holds a positive has three runs: the negatives since the last such
    threshold, the negatives tied with it, and its positives. A last run holds the remaining
    negatives. Returns each entry's cluster and weight, and where the runs start.
    """
    rows = len(score)
    merged, total = np.empty(rows, np.intp), np.empty(rows)
    starts = np.zeros(3 * positive.sum() + 2, np.intp)
    entry_of = np.full(clusters, -1, np.intp)
    entries = run = first = 0
    while first < rows:
        last, mixed = first, False
        while last < rows and score[last] == score[first]:
            mixed |= positive[last]
            last += 1
        for side in range(2 if mixed else 1):
            if mixed:
                run += 1
                starts[run] = entries
            for row in range(first, last):
                if positive[row] == side:
                    if entry_of[cluster[row]] < starts[run]:
                        entry_of[cluster[row]] = entries
                        merged[entries], total[entries] = cluster[row], 0.0
                        entries += 1
                    total[entry_of[cluster[row]]] += weight[row]
        if mixed:
            run += 1
            starts[run] = entries
        first = last
    starts[run + 1] = entries
    return merged[:entries], total[:entries], starts[: run + 2]


@njit(inline="always")
def _add_run(
    into: Floats, counts: Counts, cluster: Indices, weight: Floats, start: int, stop: int
) -> None:
    for entry in range(start, stop):
        times, added = np.uintp(cluster[entry]), weight[entry]
        for lane in range(len(into)):
            into[lane] += added * counts[times, lane]


@njit(cache=True, nogil=True, error_model="numpy")
def ranking_areas(
    counts: Counts, cluster: Indices, weight: Floats, starts: Indices
) -> tuple[Floats, Floats]:
    """ROC-AUC and average precision of each resample, from the result of `collapse_ranks`."""
    lanes = counts.shape[1]
    true, false = np.zeros(lanes), np.zeros(lanes)
    found, tied = np.zeros(lanes), np.zeros(lanes)
    misranked, precision = np.zeros(lanes), np.zeros(lanes)
    for run in range(0, len(starts) - 2, 3):
        _add_run(false, counts, cluster, weight, starts[run], starts[run + 1])
        if starts[run + 3] - starts[run + 1] == 1:  # no tie, as with most continuous scores
            times, added = np.uintp(cluster[starts[run + 2]]), weight[starts[run + 2]]
            for lane in range(lanes):
                gained = added * counts[times, lane]
                hits, misses = true[lane] + gained, false[lane]
                misranked[lane] += gained * misses
                precision[lane] += gained * (hits / (hits + misses + 1e-300))
                true[lane] = hits
            continue
        _add_run(tied, counts, cluster, weight, starts[run + 1], starts[run + 2])
        _add_run(found, counts, cluster, weight, starts[run + 2], starts[run + 3])
        for lane in range(lanes):
            gained, level = found[lane], tied[lane]
            hits, misses = true[lane] + gained, false[lane] + level
            misranked[lane] += gained * (misses - 0.5 * level)
            precision[lane] += gained * (hits / (hits + misses + 1e-300))
            true[lane], false[lane], found[lane], tied[lane] = hits, misses, 0.0, 0.0
    _add_run(false, counts, cluster, weight, starts[-2], starts[-1])
    return 1 - misranked / (true * false), precision / true
