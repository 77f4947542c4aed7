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
_SMALL = 64
_SIEVE_BITS = 16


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
def pairs_in_runs(keys: Words, class_bits: int) -> tuple[int, int]:
    """Ordered pairs of sorted keys that are equal but for their low bits, which hold a class.

    Returns all of them, and those that agree.
    """
    low = np.uint64((1 << class_bits) - 1)
    pairs = agreeing = earlier = earlier_alike = 0
    for i in range(1, len(keys)):
        change = keys[i] ^ keys[i - 1]
        earlier = (earlier + 1) * (change <= low)
        earlier_alike = (earlier_alike + 1) * (change == 0)
        pairs += earlier
        agreeing += earlier_alike
    return 2 * pairs, 2 * agreeing


@njit(cache=True, nogil=True)
def sieve(keys: Words, wanted: Words, class_bits: int) -> Words:
    """The keys that equal a wanted one but for their class, and a few more. Overwrites `keys`."""
    low, high = np.uint64(class_bits), np.uint64(64 - _SIEVE_BITS)
    marked = np.zeros(1 << _SIEVE_BITS, np.uint8)
    for key in wanted:
        marked[(key >> low) * _GOLDEN >> high] = 1
    kept = np.uint64(0)
    for i in range(len(keys)):
        keys[kept] = key = keys[i]
        kept += marked[(key >> low) * _GOLDEN >> high]
    return keys[:kept]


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
def held_out_cost(
    cell: NDArray[np.integer], half_and_class: Indices, prior: Floats
) -> tuple[int, int, float]:
    """The cells, the lone records, and the sum of what `entropy.held_out_bits` gives each record.

    Most cells are small, so their logarithms are looked up.
    """
    classes = prior.shape[1]
    counts = np.zeros((cell.max() + 1 if len(cell) else 0, 2 * classes), np.int32)
    for record in range(len(cell)):
        counts[np.uint64(cell[record]), np.uint64(half_and_class[record])] += 1
    added = np.append(prior.ravel(), 1.0)
    small = np.log2(np.arange(_SMALL).reshape(-1, 1) + added)

    def log(count: int, j: int) -> float:
        return small[np.uint64(count), j] if count < _SMALL else np.log2(count + added[j])

    cells, lone, bits = 0, 0, 0.0
    for c in range(len(counts)):
        first, second, known = 0, 0, 0.0
        for j in range(classes):
            one, other = counts[c, j], counts[c, classes + j]
            first, second = first + one, second + other
            known += one * log(other, classes + j) + other * log(one, j)
        bits += first * log(second, 2 * classes) + second * log(first, 2 * classes) - known
        cells += first + second > 0
        lone += first + second == 1
    return cells, lone, bits
