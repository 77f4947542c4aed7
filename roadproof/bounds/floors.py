"""Error rates that no predictor can go below."""

import math


def fano_floor(bits: float, classes: int) -> float:
    """The least error rate p with H_b(p) + p log2(M - 1) >= `bits`, for M classes."""
    if math.isnan(bits):
        return math.nan
    if bits <= 0 or classes < 2:
        return 0.0
    low, high = 0.0, (classes - 1) / classes
    for _ in range(60):
        p = (low + high) / 2
        allowed = p * math.log2((classes - 1) / p) - (1 - p) * math.log2(1 - p)
        low, high = (p, high) if allowed < bits else (low, p)
    return high


def pair_floor(disagreement: float, classes: int) -> float:
    """The least error rate where two records of one cell disagree with this chance.

    It describes the records in repeated cells only, which tend to be the ordinary ones.
    """
    if classes < 2:
        return 0.0
    most = (classes - 1) / classes
    return most * (1 - math.sqrt(1 - min(disagreement, most) / most))
