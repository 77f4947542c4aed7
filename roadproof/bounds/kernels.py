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
_BLOCK = 1024
_JOINT_SIZE = 8192


@intrinsic
def _ones(context: Any, word: Any) -> Any:
    """The number of set bits, as one machine instruction."""
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


@njit(cache=True, nogil=True)
def deposit(word: Words, codes: NDArray[np.integer], shift: int) -> None:
    """Writes each row's code into its word, from this bit up."""
    for row in range(len(word)):
        word[row] |= np.uint64(codes[row]) << np.uint64(shift)


@njit(cache=True, nogil=True)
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
    empty = np.uint32(rows)
    holder = np.full(1 << bits, empty, np.uint32)
    ids, first = np.empty(rows, np.intp), np.empty(rows, np.intp)
    groups = 0
    for row in range(rows):
        slot = hashes[row] >> np.uint64(64 - bits)
        # A row that finds its slot empty is compared with itself. New and known rows then take one
        # path, and the processor has no branch to guess wrong.
        while True:
            held = min(holder[slot], np.uint32(row))
            differing = np.uint64(0)
            for w in range(width):
                differing |= (words[w, row] ^ words[w, held]) & mask[w]
            if not differing:
                break
            slot = (slot + np.uint64(1)) & np.uint64(len(holder) - 1)
        holder[slot], ids[row], first[np.uint64(groups)] = held, groups, row
        ids[row] = ids[held]
        groups += held == row
    return ids, first[:groups]


@njit(cache=True, nogil=True)
def pairs_in_runs(keys: Words, class_bits: int, focus: int) -> tuple[int, int, int, int]:
    """Ordered pairs of sorted keys that are equal but for their low bits, which hold a class.

    Returns all of them, those that agree, those that start in the focus class, and those within it.
    """
    low = np.uint64((1 << class_bits) - 1)
    pairs = agreeing = from_focus = within_focus = earlier = earlier_alike = earlier_focus = 0
    for i in range(1, len(keys)):
        change = keys[i] ^ keys[i - 1]
        earlier = (earlier + 1) * (change <= low)
        earlier_alike = (earlier_alike + 1) * (change == 0)
        earlier_focus = (earlier_focus + (keys[i - 1] & low == focus)) * (change <= low)
        is_focus = keys[i] & low == focus
        pairs += earlier
        agreeing += earlier_alike
        from_focus += earlier_focus + is_focus * earlier
        within_focus += is_focus * earlier_focus
    return 2 * pairs, 2 * agreeing, from_focus, 2 * within_focus


@njit(cache=True, nogil=True)
def weigh_by_distance(
    anchors: Words, words: Words, weights: Counts, tops: Words, features: int
) -> Counts:
    """By Hamming distance, the weights of the rows, summed over every anchor.

    `tops` marks the top bit of each feature. Distances vectorise and adding to a histogram does
    not, so one addition serves several anchors: their distances are the digits of its index.
    """
    width, rows = words.shape
    base, digits = features + 2, 1
    while base ** (digits + 1) <= _JOINT_SIZE:
        digits += 1
    joint, index = np.zeros(base**digits, np.int64), np.empty(_BLOCK, np.uint64)
    for start in range(0, rows, _BLOCK):
        weight = weights[start : start + _BLOCK]
        for leading in range(0, anchors.shape[1], digits):
            index[:] = 0
            for anchor in range(leading, min(leading + digits, anchors.shape[1])):
                for w in range(width):
                    block, own, top = words[w, start : start + _BLOCK], anchors[w, anchor], tops[w]
                    # A digit is the distance plus one, which leaves zero for no anchor.
                    scale, one = np.uint64(1 if w else base), np.uint64(w == 0)
                    for i in range(len(weight)):
                        # Adding ones below a top bit carries into it if any of them differs.
                        differs = block[i] ^ own
                        distance = _ones((((differs & ~top) + ~top) | differs) & top)
                        index[i] = index[i] * scale + one + distance
            for i in range(len(weight)):
                joint[index[i]] += weight[i]
    totals = np.zeros(base, np.int64)
    for at in np.flatnonzero(joint):
        for digit in range(digits):
            totals[at // base**digit % base] += joint[at]
    return totals[1:]


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def shuffle_head(labels: NDArray[np.unsignedinteger], random: NDArray[np.uint32]) -> None:
    """Fisher-Yates, stopped early: the first `len(random)` labels are a draw from them all."""
    for i in range(len(random)):
        here = np.uint64(i)
        there = here + (np.uint64(random[i]) * np.uint64(len(labels) - i) >> _HALF_WORD)
        labels[here], labels[there] = labels[there], labels[here]


@njit(cache=True, nogil=True)
def count(cell: NDArray[np.integer], y: NDArray[np.integer], cells: int, classes: int) -> Counts:
    """Shape (cells, classes): the records of each class in each cell."""
    counts = np.zeros((cells, classes), np.int64)
    for record in range(len(cell)):
        counts[np.uint64(cell[record]), np.uint64(y[record])] += 1
    return counts


@njit(cache=True, nogil=True)
def held_out_surprise(counts: Counts, prior: Floats) -> Floats:
    """For counts of shape (cells, halves, classes), the bits that each of those records costs.

    They are coded by the cell's counts in the other half, plus one record spread as its `prior`.
    """
    bits = np.zeros(counts.shape)
    for cell in range(len(counts)):
        for half in range(2):
            size = 1
            for j in range(counts.shape[2]):
                size += counts[cell, 1 - half, j]
            for j in range(counts.shape[2]):
                if counts[cell, half, j]:
                    known = counts[cell, 1 - half, j] + prior[1 - half, j]
                    bits[cell, half, j] = np.log2(size / known)
    return bits
