"""The compiled loops. `words` always holds packed codes, with shape (words, rows)."""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic
from numpy.typing import NDArray

from roadproof.metrics.inputs import Floats, Indices

Words = NDArray[np.uint64]
Counts = NDArray[np.int64]

SUMS = CELLS, RECORDS, MAJORITY, MIXED, BITS, AGREEING, FOCUS_PAIRS = range(7)
_SUM_COUNT = len(SUMS)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF_WORD = np.uint64(32)
_BLOCK = 2048
_LANES = 4


@intrinsic
def _ones(context: Any, word: Any) -> Any:
    """The number of set bits, as one machine instruction."""
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


@njit(cache=True)
def group(words: Words, mask: Words) -> tuple[Indices, Indices]:
    """Numbers the distinct masked rows as they first appear. Also returns each one's first row."""
    width, rows = words.shape
    hashes = np.zeros(rows, np.uint64)
    for w in range(width):
        for row in range(rows):
            mixed = (hashes[row] ^ (words[w, row] & mask[w])) * _GOLDEN
            hashes[row] = (mixed ^ (mixed >> _HALF_WORD)) * _GOLDEN
    bits = 1
    while 1 << bits < 4 * rows:
        bits += 1
    holder = np.full(1 << bits, -1, np.int32)
    ids, first = np.empty(rows, np.intp), np.empty(rows, np.intp)
    groups = 0
    for row in range(rows):
        slot = np.intp(hashes[row] >> np.uint64(64 - bits))
        while holder[slot] >= 0:
            differing = np.uint64(0)
            for w in range(width):
                differing |= (words[w, row] ^ words[w, holder[slot]]) & mask[w]
            if not differing:
                break
            slot = (slot + 1) & (len(holder) - 1)
        if holder[slot] < 0:
            holder[slot], ids[row], first[groups] = row, groups, row
            groups += 1
        else:
            ids[row] = ids[holder[slot]]
    return ids, first[:groups]


@njit(cache=True)
def pairs_across(ids: Indices, first: Indices, counts: Counts, focus: int) -> tuple[int, ...]:
    """Ordered pairs of records from different cells of one group.

    Returns all of them, those that agree, those that start in the focus class, and those within it.
    """
    cells, classes = counts.shape
    running = np.empty((len(first), classes), np.int32)
    pairs = agreeing = from_focus = within_focus = 0
    for cell in range(cells):
        at = ids[cell]
        if first[at] == cell:
            for j in range(classes):
                running[at, j] = counts[cell, j]
            continue
        size = earlier = 0
        own_focus, earlier_focus = counts[cell, focus], running[at, focus]
        for j in range(classes):
            size += counts[cell, j]
            earlier += running[at, j]
            agreeing += 2 * counts[cell, j] * running[at, j]
            running[at, j] += counts[cell, j]
        pairs += 2 * size * earlier
        from_focus += own_focus * earlier + earlier_focus * size
        within_focus += 2 * own_focus * earlier_focus
    return pairs, agreeing, from_focus, within_focus


@njit(cache=True)
def pairs_by_distance(
    words: Words, tops: Words, sizes: Counts, in_focus: Counts, anchors: Counts, features: int
) -> Counts:
    """By Hamming distance, pairs of an anchor with any record (row 0) and a focus record (row 1).

    `anchors` is the number of anchors in each cell, and `tops` marks the top bit of each feature.
    An anchor's pair with itself is counted.
    """
    width, cells = words.shape
    both = sizes.astype(np.uint64) | (in_focus.astype(np.uint64) << _HALF_WORD)
    anchored = np.flatnonzero(anchors)
    totals = np.zeros((2, features + 1), np.int64)
    distance = np.empty(_BLOCK, np.uint64)
    # Several running sums, so that neighbouring cells at one distance do not wait for each other.
    sums = np.empty((features + 1, _LANES), np.uint64)
    for start in range(0, cells, _BLOCK):
        weight = both[start : start + _BLOCK]
        size = len(weight)
        for anchor in anchored:
            distance[:] = 0
            for w in range(width):
                block, own, top = words[w, start : start + size], words[w, anchor], tops[w]
                for i in range(size):
                    # Adding ones below a feature's top bit carries into it if any of them differs.
                    differs = block[i] ^ own
                    distance[i] += _ones((((differs & ~top) + ~top) | differs) & top)
            sums[:] = 0
            for step in range(size // _LANES):
                for lane in range(_LANES):
                    at = np.uint64(step * _LANES + lane)
                    sums[distance[at], lane] += weight[at]
            for i in range(size - size % _LANES, size):
                sums[distance[i], 0] += weight[i]
            for d in range(features + 1):
                total = np.uint64(0)
                for lane in range(_LANES):
                    total += sums[d, lane]
                totals[0, d] += anchors[anchor] * np.int64(np.uint32(total))
                totals[1, d] += anchors[anchor] * np.int64(total >> _HALF_WORD)
    return totals


@njit(cache=True)
def sums_by_size(counts: Counts, focus: int, largest: int, n_log_n: Floats) -> Floats:
    """Shape (largest + 1, SUMS): totals over cells of each size; the last row has the rest."""
    sums = np.zeros((largest + 1, _SUM_COUNT))
    for cell in range(len(counts)):
        size = most = squares = 0
        certain = 0.0
        for j in range(counts.shape[1]):
            count = counts[cell, j]
            size += count
            most = max(most, count)
            squares += count * count
            certain += n_log_n[np.uint64(count)]
        at = np.uint64(min(size, largest))
        sums[at, CELLS] += 1
        sums[at, RECORDS] += size
        sums[at, MAJORITY] += most
        sums[at, MIXED] += size * (most < size)
        sums[at, BITS] += n_log_n[np.uint64(size)] - certain
        sums[at, AGREEING] += (squares - size) / max(size - 1, 1)
        sums[at, FOCUS_PAIRS] += counts[cell, focus] * (counts[cell, focus] - 1)
    return sums


@njit(cache=True)
def shuffle_head(labels: NDArray[np.uint16], random: NDArray[np.uint32]) -> None:
    """Fisher-Yates, stopped early: the first `len(random)` labels are a draw from them all."""
    for i in range(len(random)):
        here = np.uint64(i)
        there = here + (np.uint64(random[i]) * np.uint64(len(labels) - i) >> _HALF_WORD)
        labels[here], labels[there] = labels[there], labels[here]


@njit(cache=True)
def count(cell: Indices, y: NDArray[np.integer], cells: int, classes: int) -> Counts:
    """Shape (cells, classes): the records of each class in each cell."""
    counts = np.zeros((cells, classes), np.int64)
    for record in range(len(cell)):
        counts[np.uint64(cell[record]), np.uint64(y[record])] += 1
    return counts


@njit(cache=True)
def held_out_chances(cell: Indices, half: Indices, y: Indices, cells: int, prior: Floats) -> Floats:
    """The chance of each record's class in the other half's cell, plus one record of `prior`."""
    classes = prior.shape[1]
    counts = np.zeros((cells, 2, classes + 1), np.int32)
    for record in range(len(y)):
        counts[cell[record], half[record], y[record]] += 1
        counts[cell[record], half[record], classes] += 1
    chances = np.empty(len(y))
    for record in range(len(y)):
        at, other, j = cell[record], 1 - half[record], y[record]
        chances[record] = (counts[at, other, j] + prior[other, j]) / (counts[at, other, -1] + 1)
    return chances
