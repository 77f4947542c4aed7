"""Each record's surprise in bits. Their mean is an entropy, and their spread its sampling error."""

import numpy as np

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
    """Under the record's cell in the other half (0 or 1). The mean is biased up.

    A cell's counts are shrunk by one record spread as that half's class shares, which an unseen
    cell gets outright. The shares add half a record to each class, so none is zero.
    """
    return _held_out(cell, half, y, classes)[1][cell, half, y]


def held_out_total(cell: Indices, half: Indices, y: Indices, classes: int) -> float:
    """The sum of `held_out_bits`."""
    return float(np.einsum("ijk,ijk->", *_held_out(cell, half, y, classes)))


def _held_out(cell: Indices, half: Indices, y: Indices, classes: int) -> tuple[Counts, Floats]:
    cells = cell.max(initial=-1) + 1
    counts = kernels.count(2 * cell + half, y, 2 * cells, classes).reshape(cells, 2, classes)
    totals = np.einsum("ijk->jk", counts) + 0.5
    return counts, kernels.held_out_surprise(counts, totals / totals.sum(axis=1, keepdims=True))
