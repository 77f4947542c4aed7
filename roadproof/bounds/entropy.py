"""Each record's surprise in bits. Their mean is an entropy, and their spread its sampling error."""

import numpy as np
from numpy.typing import NDArray

from roadproof.bounds import kernels
from roadproof.bounds.kernels import Counts
from roadproof.metrics.inputs import Floats, Indices


def plug_in_bits(cell: Indices, y: Indices, classes: int) -> Floats:
    """Under the class shares of the record's own cell. The mean is biased down.

    With one cell for all records it is H(Y).
    """
    counts = kernels.count(cell, y, cell.max(initial=-1) + 1, classes)
    return np.log2(np.bincount(cell)[cell] / counts[cell, y])


def held_out_bits(cell: Indices, half: Indices, y: Indices, classes: int) -> Floats:
    """Under the record's cell in the other half (0 or 1). The mean is biased up."""
    return surprise(half_counts(cell, half * classes + y, classes))[cell, half, y]


def half_counts(cell: NDArray[np.integer], half_and_class: Indices, classes: int) -> Counts:
    """Shape (cells, halves, classes), from each record's cell and its half × classes + class."""
    counts = kernels.count(cell, half_and_class, int(cell.max(initial=0)) + 1, 2 * classes)
    return counts.reshape(-1, 2, classes)


def surprise(counts: Counts) -> Floats:
    """What each record in `half_counts` costs under its cell's counts in the other half.

    Those are shrunk by one record spread as that half's class shares, which an unseen cell gets
    outright. The shares add half a record to each class, so none is zero.
    """
    totals = np.einsum("ijk->jk", counts) + 0.5
    return kernels.held_out_surprise(counts, totals / totals.sum(axis=1, keepdims=True))
