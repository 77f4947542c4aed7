"""Values under which a class all but never occurs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from roadproof.audits.contrast import ALPHA
from roadproof.audits.readings import Reading, as_written, commonest
from roadproof.audits.rows import Rows, Tally
from roadproof.findings import Finding

FILLED = "(any value)"

_SHORTFALL = 20
_MOST_VALUES = 2_000
# Among thousands of streets a few are all one class, because the same closure is reported many
# times and such records are not independent. There a value must also be large enough to matter.
_MANY_VALUES = 100
_LEAST_RECORDS = 20
_LEAST_SHARE_OF_OTHER_CLASSES = 0.005


@dataclass(frozen=True)
class ValueLeak:
    """A value under which `missing_class` has under a twentieth of its expected count."""

    column: str
    value: str
    records: int
    missing_class: str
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
    evidence = (
        f"Of the {worst.records:,} records where {worst.column} is {worst.value}, "
        f"{worst.observed:,} are '{worst.missing_class}', against {worst.expected:,.0f} expected."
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
    views = [reading]
    if reading.kind == "numbers" and reading.distinct <= _MOST_VALUES:
        # Numbers may be codes, whose order means nothing.
        views.append(as_written(rows.audited, reading.column, reading.distinct))
    tallies = [rows.by_class(commonest(rows, view, _MOST_VALUES)) for view in views]
    values: list[str | None] = []
    counts = []
    for view, tally in zip(views, tallies, strict=True):
        for value, row in zip(tally.values, tally.counts, strict=True):
            if value is not None or view is reading:
                values.append(view.words(value))
                counts.append(row)
    if len(tallies[0].values) > 2 and tallies[0].values[-1] is None:
        values.append(FILLED)
        counts.append(tallies[0].counts[:-1].sum(axis=0))
    return Tally(values, np.array(counts))


def _tested(
    reading: Reading, tally: Tally, totals: np.ndarray, classes: Sequence[str], tests: int
) -> Iterator[ValueLeak]:
    from scipy.special import bdtr

    shares = totals / totals.sum()
    sizes = tally.counts.sum(axis=1, keepdims=True)
    expected = sizes * shares
    p_values = np.minimum(1, bdtr(tally.counts, sizes, shares) * tests)
    least = 0.0
    if reading.distinct > _MANY_VALUES:
        others = totals.sum() - totals.max()
        least = max(_LEAST_RECORDS, _LEAST_SHARE_OF_OTHER_CLASSES * others)
    for row, missing in np.argwhere((tally.counts * _SHORTFALL < expected) & (p_values < ALPHA)):
        yield ValueLeak(
            reading.column,
            str(tally.values[row]),
            int(sizes[row, 0]),
            classes[missing],
            int(tally.counts[row, missing]),
            float(expected[row, missing]),
            float(p_values[row, missing]),
            blocks=bool(totals[missing] == totals.max() and sizes[row, 0] >= least),
        )
