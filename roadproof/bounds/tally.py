"""The in-sample figures, which need only each cell's class counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from roadproof.bounds import kernels
from roadproof.metrics.inputs import Floats
from roadproof.metrics.rates import ratio

LEAST_SIZES = (1, 2, 5, 10, 20, 50)


def n_log_n(largest: int) -> Floats:
    """n log2 n, for each n up to `largest`."""
    n = np.arange(largest + 1, dtype=np.float64)
    return n * np.log2(np.maximum(n, 1))


@dataclass(frozen=True)
class Tally:
    """Sums by cell size, for one labelling or, along a first axis, for many.

    A figure covers the cells of `least` or more records, for `least` up to 50, and is NaN if there
    are none.
    """

    sums: Floats

    @classmethod
    def of(cls, counts: ArrayLike, focus: int = 0) -> Self:
        """From class counts of shape (cells, classes)."""
        table = np.ascontiguousarray(counts, np.int64)
        logs = n_log_n(np.einsum("ij->i", table).max(initial=0))
        return cls(kernels.sums_by_size(table, focus, LEAST_SIZES[-1], logs))

    def cells(self, least: int = 1) -> Floats:
        return self._sum(kernels.CELLS, least)

    def records(self, least: int = 1) -> Floats:
        return self._sum(kernels.RECORDS, least)

    def lone_share(self) -> Floats:
        """The share of records that are alone in their cell."""
        return 1 - ratio(self.records(2), self.records())

    def ceiling(self, least: int = 1) -> Floats:
        """The accuracy of each cell's own majority. No rule beats it on these records."""
        return self._share(kernels.MAJORITY, least)

    def mixed_share(self, least: int = 1) -> Floats:
        """The share of records in cells that hold two or more classes."""
        return self._share(kernels.MIXED, least)

    def entropy(self, least: int = 1) -> Floats:
        """The plug-in H(Y | X) in bits. It is biased down: a lone record adds nothing."""
        return self._share(kernels.BITS, least)

    def disagreement(self) -> Floats:
        """The share of distinct pairs that disagree, averaged over repeated cells by size."""
        return 1 - self._share(kernels.AGREEING, 2)

    def focus_pairs(self) -> Floats:
        """The number of ordered pairs of focus records that share a cell."""
        return self._sum(kernels.FOCUS_PAIRS, 2)

    def _sum(self, column: int, least: int) -> Floats:
        if not 1 <= least <= LEAST_SIZES[-1]:
            raise ValueError(f"least is {least}: give a cell size from 1 to {LEAST_SIZES[-1]}.")
        return self.sums[..., least:, column].sum(axis=-1)

    def _share(self, column: int, least: int) -> Floats:
        return ratio(self._sum(column, least), self.records(least))
