"""What the in-sample figures come to when the labels are shuffled among the records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadproof.bounds import kernels
from roadproof.bounds.cells import Cells
from roadproof.bounds.estimate import judged, too_few
from roadproof.bounds.tally import LEAST_SIZES, Tally, n_log_n
from roadproof.errors import RoadproofError
from roadproof.metrics.inputs import Floats
from roadproof.seeds import derive_seed

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Ceiling:
    """The in-sample ceiling over cells of `least_size` or more records, and its shuffled mean."""

    least_size: int
    cells: int
    records: int
    coverage: float
    mixed_share: float
    ceiling: float
    shuffled: float
    valid: bool = True
    reason: str | None = None


@dataclass(frozen=True)
class PermutationTest:
    """A statistic beside the mean and middle 95% of its values under shuffled labels."""

    statistic: str
    observed: float
    null_mean: float
    null_low: float
    null_high: float
    p_value: float
    permutations: int
    valid: bool = True
    reason: str | None = None


def shuffles(cells: Cells, permutations: int, seed: int) -> Iterator[NDArray[np.unsignedinteger]]:
    """The labels reordered, to be dealt out to the repeated cells in turn and then the lone ones.

    A lone record's label changes no statistic, so only the share that is dealt first is shuffled.
    Each array is overwritten by the next.
    """
    generator = np.random.SFC64(derive_seed(seed, "bounds", "permutations"))
    labels = cells.y.astype(np.min_scalar_type(cells.counts.shape[1]))
    dealt = cells.sizes[cells.sizes > 1].sum()
    for _ in range(permutations):
        random = generator.random_raw(dealt // 2 + 1).view(np.uint32)
        kernels.shuffle_head(labels, random[:dealt])
        yield labels


def shuffled_tally(cells: Cells, permutations: int, seed: int) -> Tally:
    """One tally for each shuffle."""
    if permutations < 1:
        raise RoadproofError(f"permutations is {permutations}: give 1 or more.")
    sizes = cells.sizes[cells.sizes > 1]
    cell = np.repeat(np.arange(len(sizes)), sizes)
    logs, classes = n_log_n(sizes.max(initial=0)), cells.counts.shape[1]
    repeated = [
        kernels.sums_by_size(
            kernels.count(cell, labels, len(sizes), classes), cells.focus, LEAST_SIZES[-1], logs
        )
        for labels in shuffles(cells, permutations, seed)
    ]
    return Tally(np.array(repeated) + Tally.of(cells.counts[cells.sizes == 1], cells.focus).sums)


def p_value(observed: float, null: ArrayLike) -> float:
    """(1 + the null values that reach the observed one) / (1 + all of them)."""
    reached = np.asarray(null) >= observed - _ROUNDING * max(1, abs(observed))
    return float((1 + reached.sum()) / (1 + reached.size))


def ceilings(observed: Tally, null: Tally) -> list[Ceiling]:
    return [
        judged(
            Ceiling(
                least_size=least,
                cells=int(observed.cells(least)),
                records=int(observed.records(least)),
                coverage=float(observed.records(least) / max(float(observed.records()), 1)),
                mixed_share=float(observed.mixed_share(least)),
                ceiling=float(observed.ceiling(least)),
                shuffled=float(null.ceiling(least).mean()),
            ),
            too_few(float(observed.records(least)), "records in such cells") if least > 1 else None,
            keep=["coverage"],
        )
        for least in LEAST_SIZES
    ]


def permutation_tests(observed: Tally, null: Tally, label_bits: float) -> list[PermutationTest]:
    """Whether records of one cell agree more than chance. It assumes independent records."""
    statistics: dict[str, Callable[[Tally], Floats]] = {
        "in_sample_ceiling": Tally.ceiling,
        "plug_in_information": lambda tally: label_bits - tally.entropy(),
        "pair_agreement": lambda tally: 1 - tally.disagreement(),
        "focus_pairs": Tally.focus_pairs,
    }
    thin = too_few(float(observed.records(2)), "records in repeated cells")
    tests = []
    for name, statistic in statistics.items():
        value, values = float(statistic(observed)), statistic(null)
        low, high = np.quantile(values, [0.025, 0.975])
        test = PermutationTest(
            name, value, values.mean(), low, high, p_value(value, values), len(values)
        )
        fixed = (np.abs(values - value) <= _ROUNDING).all()
        tests.append(judged(test, thin or ("no shuffle changes it" if fixed else None)))
    return tests
