"""Cells: the exact combinations of feature values. They are found once, for every estimator."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from roadproof.bounds import kernels
from roadproof.bounds.kernels import Counts, Words
from roadproof.errors import RoadproofError
from roadproof.metrics.inputs import Indices, class_indices, one_per_row, require

_WORD_BITS = 64


class Pairs(NamedTuple):
    """Numbers of ordered pairs of records: all of them, and those of one class."""

    total: int
    agreeing: int


@dataclass(frozen=True)
class Cells:
    """Records grouped into cells, which are numbered as they first appear."""

    of_record: Indices
    y: Indices
    focus: int
    first: Indices
    """Each cell's first record."""
    counts: Counts
    """Shape (cells, classes)."""
    words: Words
    """Shape (words, cells): each cell's codes, packed above low bits left for a class."""
    masks: Words
    """Shape (features, words): the bits that hold each feature."""

    @classmethod
    def of(cls, codes: Sequence[ArrayLike], y: ArrayLike, classes: int, focus: int = 0) -> Self:
        """From one array of whole-number codes for each feature, and class indices."""
        labels = class_indices(y, "y", len(np.asarray(y)), classes)
        if focus not in range(classes):
            raise RoadproofError(f"focus is {focus!r}, but there are only {classes} classes.")
        words, masks = _pack(codes, len(labels), spare=_bits(classes - 1))
        ids, first = kernels.group(words, np.bitwise_or.reduce(masks))
        counts = kernels.count(ids, labels, len(first), classes)
        return cls(ids, labels, focus, first, counts, words.take(first, axis=1), masks)

    @cached_property
    def sizes(self) -> Counts:
        return np.bincount(self.of_record)

    @cached_property
    def class_totals(self) -> Counts:
        return np.bincount(self.y, minlength=self.counts.shape[1])

    def merged(self, features: Collection[int]) -> Indices:
        """Each record's cell when only these features are kept."""
        return kernels.group(self.words, self._mask(features))[0][self.of_record]

    def identical_pairs(self, from_focus: bool = False) -> Pairs:
        """The pairs that share a cell: all, or those whose first member is of the focus class."""
        return self._identical[from_focus]

    def pairs_differing_in(self, features: Collection[int], from_focus: bool = False) -> Pairs:
        """Likewise, the pairs that differ in one or more of these features, and in no other."""
        keys, bits = self._keys(set(range(len(self.masks))) - set(features)), self._class_bits
        if from_focus:
            focused = np.sort(keys[self._focus_records])
            keys = kernels.sieve(keys, focused, bits)
        # A sort outruns a hash table, and unlike one keeps its pace when the cache overflows.
        keys.sort()
        if from_focus:
            low = np.uint64(2**bits - 1)
            alike = keys.searchsorted(focused | low, "right") - keys.searchsorted(focused & ~low)
            sharing = alike.sum() - len(focused), kernels.pairs_in_runs(focused, bits)[0]
        else:
            sharing = kernels.pairs_in_runs(keys, bits)
        return Pairs(*np.subtract(sharing, self.identical_pairs(from_focus)).tolist())

    @cached_property
    def _identical(self) -> tuple[Pairs, Pairs]:
        total = self.counts.T @ (self.sizes - 1)
        agreeing = np.einsum("ij,ij->j", self.counts, self.counts) - self.class_totals
        return (
            Pairs(int(total.sum()), int(agreeing.sum())),
            Pairs(int(total[self.focus]), int(agreeing[self.focus])),
        )

    @cached_property
    def _focus_records(self) -> Indices:
        return np.flatnonzero(self.y == self.focus)

    @property
    def _class_bits(self) -> int:
        return _bits(self.counts.shape[1] - 1)

    def _mask(self, features: Collection[int]) -> Words:
        return np.bitwise_or.reduce(self.masks[list(features)])

    @cached_property
    def _labelled_words(self) -> Words:
        return self.words[0][self.of_record] | self.y.astype(np.uint64)

    def _keys(self, features: Collection[int]) -> Words:
        """For each record, its cell in these features, and its class in the low bits."""
        bits = self._class_bits
        if len(self.words) == 1:
            return self._labelled_words & (self._mask(features) | np.uint64(2**bits - 1))
        return (self.merged(features) << bits | self.y).astype(np.uint64)


def _bits(largest: int) -> int:
    return max(int(largest).bit_length(), 1)


def _pack(codes: Sequence[ArrayLike], rows: int, spare: int) -> tuple[Words, Words]:
    words, places, used = [np.zeros(rows, np.uint64)], [], spare
    for feature, given in enumerate(codes):
        values, name = np.asarray(given), f"Feature {feature}"
        one_per_row(values, name, rows)
        require(values >= 0, values, name, "give codes of 0 or more")
        bits = _bits(values.max(initial=0))
        if used + bits > _WORD_BITS:
            words.append(np.zeros(rows, np.uint64))
            used = 0
        kernels.deposit(words[-1], values, used)
        places.append((len(words) - 1, (2**bits - 1) << used))
        used += bits
    masks = np.zeros((len(places), len(words)), np.uint64)
    for feature, (word, mask) in enumerate(places):
        masks[feature, word] = mask
    return np.array(words), masks
