"""Values under which a class all but never occurs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from roadproof.audits.contrast import ALPHA
from roadproof.audits.readings import MOST_CODES, Reading, commonest, views
from roadproof.audits.rows import Rows, Tally
from roadproof.findings import Finding
from roadproof.words import listed

FILLED = "(any value)"

_SHORTFALL = 20
# Among thousands of streets a few are all one class, because the same closure is reported many
# times and such records are not independent. There a value must also be large enough to matter.
_MANY_VALUES = 100
_LEAST_RECORDS = 20
_LEAST_SHARE_OF_OTHER_CLASSES = 0.005
# A town can lack a rare class by nature. Only a definition keeps a common value and a common class
# wholly apart, as "one person slightly hurt" and "no victims" are.
_COMMON_SHARE = 0.1
_DEFINING_SHORTFALL = 200


@dataclass(frozen=True)
class ValueLeak:
    """A value under which `missing_classes` have under a twentieth of their expected count."""

    column: str
    value: str
    records: int
    missing_classes: tuple[str, ...]
    observed: int
    expected: float
    p_value: float
    """Binomial, multiplied by the number of values tested in all columns."""
    blocks: bool


def value_leaks(rows: Rows, readings: Sequence[Reading]) -> list[ValueLeak]:
    """Every such value, by column; within one, those that block first, then the largest."""
    tallies = {reading.column: _tally(rows, reading) for reading in readings}
    tests = sum(len(tally.values) for tally in tallies.values())
    totals = rows.by_class("NULL").counts.sum(axis=0)
    return [
        leak
        for reading in readings
        for leak in sorted(
            _tested(reading, tallies[reading.column], totals, rows.audited.classes, tests),
            key=lambda leak: (not leak.blocks, -leak.expected),
        )
    ]


def value_finding(leaks: Sequence[ValueLeak]) -> Finding:
    """The one finding for a column's values, which come as `value_leaks` orders them."""
    worst = leaks[0]
    more = len({leak.value for leak in leaks if leak.blocks == worst.blocks} - {FILLED}) - 1
    missing = listed((f"'{name}'" for name in worst.missing_classes), "or")
    evidence = (
        f"Of the {worst.records:,} records where {worst.column} is {worst.value}, "
        f"{worst.observed:,} are {missing}, against {worst.expected:,.0f} expected."
    ) + (f" Other values that rule out a class: {more}." if more > 0 else "")
    if worst.blocks:
        remedy = (
            f"Check whether {worst.column} is filled in from the outcome. If so, leave it out of "
            "the features; if it is truly known beforehand, accept it with a reason."
        )
        return Finding("value_leak", "blocking", worst.column, evidence, remedy)
    remedy = (
        f"Check that {worst.column} is known at report time. A place or a kind of crash can do "
        "this honestly, so training goes ahead."
    )
    return Finding("value_excludes_class", "warning", worst.column, evidence, remedy)


def _tally(rows: Rows, reading: Reading) -> Tally:
    """Counts under each value in words, and under all filled values together."""
    ways = views(rows, reading)
    tallies = [rows.by_class(commonest(rows, view, MOST_CODES)) for view in ways]
    values: list[str | None] = []
    counts = []
    for view, tally in zip(ways, tallies, strict=True):
        for value, row in zip(tally.values, tally.counts, strict=True):
            if value is not None or view is reading:
                values.append(view.words(value))
                counts.append(row)
    if len(tallies[0].values) > 2 and tallies[0].values[-1] is None:
        values.append(FILLED)
        counts.append(tallies[0].counts[:-1].sum(axis=0))
    return Tally(values, np.array(counts))


def _tested(
    reading: Reading, tally: Tally, totals: NDArray[np.int64], classes: Sequence[str], tests: int
) -> Iterator[ValueLeak]:
    """Each value against the majority and, unless that blocks, against each class."""
    from scipy.special import bdtr

    sizes = tally.counts.sum(axis=1)
    least = 0.0
    if reading.distinct > _MANY_VALUES:
        least = max(_LEAST_RECORDS, _LEAST_SHARE_OF_OTHER_CLASSES * (totals.sum() - totals.max()))
    blocked = np.zeros(len(sizes), bool)
    majority, choices = _majority(tally.counts, totals)
    for missing in (majority, *np.eye(len(classes), dtype=bool)):
        chosen = np.broadcast_to(missing, tally.counts.shape)
        observed, share = (tally.counts * chosen).sum(axis=1), chosen @ totals / totals.sum()
        expected = sizes * share
        p_values = bdtr(observed, sizes, share) * tests * (choices if missing is majority else 1)
        found = (observed * _SHORTFALL < expected) & (p_values < ALPHA) & ~blocked
        if missing is majority:
            # Within two standard errors of the line, the next extract could fall on either side.
            found &= (observed + 2 * np.sqrt(observed)) * _SHORTFALL < expected
            blocks = blocked = found = found & (sizes >= least)
        else:
            common = np.minimum(share, sizes / totals.sum()) >= _COMMON_SHARE
            blocks = common & ((observed + 1) * _DEFINING_SHORTFALL <= expected)
        for row in np.flatnonzero(found):
            yield ValueLeak(
                reading.column,
                str(tally.values[row]),
                int(sizes[row]),
                tuple(compress(classes, chosen[row])),
                int(observed[row]),
                float(expected[row]),
                float(p_values[row]),
                bool(blocks[row]),
            )


def _majority(
    counts: NDArray[np.int64], totals: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], float]:
    """The classes that each value must rule out to block, and a bound on the sets to choose from.

    That is the commonest class if it has half of the records. If none has, as when a file cuts
    "no injury" in two, it is the classes rarest under the value that make up half between them.
    """
    if 2 * totals.max() >= totals.sum():
        return np.arange(len(totals)) == totals.argmax(), 1
    order = np.argsort(counts / np.maximum(totals, 1), axis=1, kind="stable")
    before = totals[order].cumsum(axis=1) - totals[order]
    chosen = np.take_along_axis(2 * before < totals.sum(), order.argsort(axis=1), axis=1)
    return chosen & (totals > 0), 2.0 ** (np.count_nonzero(totals) - 1)
