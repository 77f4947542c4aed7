"""Each record's surprise in bits. Their mean is an entropy, and their spread its sampling error."""

import numpy as np

from roadproof.bounds import kernels
from roadproof.metrics.inputs import Floats, Indices


def plug_in_bits(cell: Indices, y: Indices, classes: int) -> Floats:
    """Under the class shares of the record's own cell. The mean is biased down.

    With one cell for all records it is H(Y).
    """
    counts = kernels.count(cell, y, cell.max(initial=-1) + 1, classes)
    return np.log2(np.bincount(cell)[cell] / counts[cell, y])


def held_out_bits(cell: Indices, half: Indices, y: Indices, classes: int) -> Floats:
    """Under the record's cell in the other half (0 or 1). The mean is biased up.

    That cell's counts are shrunk by one record spread as `half_shares`, which an unseen cell gets
    outright.
    """
    own, places = 2 * cell + half, 2 * int(cell.max(initial=0)) + 2
    other = own ^ 1
    known = kernels.count(own, y, places, classes).take(other * classes + y)
    prior = half_shares(half, y, classes).take((1 - half) * classes + y)
    return np.log2((np.bincount(own, minlength=places)[other] + 1) / (known + prior))


def half_shares(half: Indices, y: Indices, classes: int) -> Floats:
    """Shape (halves, classes). Half a record is added to each class, so that no share is zero."""
    totals = kernels.count(half, y, 2, classes) + 0.5
    return totals / totals.sum(axis=1, keepdims=True)
