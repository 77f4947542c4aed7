"""Columns whose values shift between periods, and codes that come or go."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from roadproof.audits import charts
from roadproof.audits.contrast import least_distance, least_odds_ratio
from roadproof.audits.readings import OTHER, Reading, commonest, inputs, read
from roadproof.audits.rows import Rows, month_name, month_number, records
from roadproof.audits.subject import Audit, Audited
from roadproof.findings import Finding, Severity
from roadproof.tables import table_of
from roadproof.words import percent

_MOST_VALUES = 100
_LEAST_SHIFT = 0.15
_CODE_ODDS_RATIO = 5
_LEAST_CODE_SHARE = 0.01
_LABEL_ODDS_RATIO = 1.25
_MOST_TOLD = 3


@dataclass(frozen=True)
class Shift:
    """How a column's values differ between two periods."""

    column: str
    earlier: str
    later: str
    earlier_records: int
    later_records: int
    distance: float
    """Total variation: the share of records whose value would have to change."""
    least_distance: float
    """The distance, less the most that sampling noise could add."""
    value: str
    """The value that moves most."""
    earlier_share: float
    later_share: float


@dataclass(frozen=True)
class _Pair:
    """Two periods, as month numbers."""

    earlier: list[int]
    later: list[int]

    @property
    def names(self) -> tuple[str, str]:
        earlier, later = (
            " to ".join(dict.fromkeys(map(month_name, (months[0], months[-1]))))
            for months in (self.earlier, self.later)
        )
        return earlier, later


def audit_drift(audited: Audited) -> Audit:
    """Compares each year of development records with the last twelve months, season for season.

    Under 15 months it can only compare two halves, so its findings are then notes. It needs a date.
    """
    findings: list[Finding] = []
    shifts: list[Shift] = []
    with records(audited, development=True) as rows:
        found = rows.tally(month_number(audited)).values
        months = [int(month) for month in found if month is not None]
        pairs = _same_seasons(months)
        like_for_like = bool(pairs)
        if not pairs and (half := len(months) // 2):
            pairs = [_Pair(months[:half], months[half:])]
        readings = [read(rows, name) for name in inputs(audited) if pairs and name != audited.date]
        readings = [one for one in readings if one.kind not in ("dates", "prose")]
        readings += [Reading("label", "codes", "label", len(audited.classes))] if pairs else []
        for reading in readings:
            compared = list(_compare(rows, reading, months, pairs))
            tests = len(readings) * len(pairs)
            shifts += [_shift(reading, one, tests) for one in compared]
            findings += _findings(reading, compared, tests, like_for_like)

    drifting = {finding.subject for finding in findings}
    widest = {one.column: one for one in sorted(shifts, key=lambda one: one.least_distance)}
    plot = partial(
        charts.ranking,
        "How far each column's values shift between periods",
        "share of records whose value would have to change, beyond sampling noise",
        [charts.Bar(name, one.least_distance, name in drifting) for name, one in widest.items()],
        "has a finding",
    )
    findings = _condensed(findings, {name: one.least_distance for name, one in widest.items()})
    return Audit(findings, {"drift": table_of(Shift, shifts)}, {"drift": plot})


def _condensed(findings: list[Finding], distances: Mapping[str, float]) -> list[Finding]:
    """Past the widest few, shifts share a finding: one cause, such as a new feed, moves many."""
    shifts = [one for one in findings if one.code == "feature_drift"]
    lesser = sorted(shifts, key=lambda one: -distances[one.subject])[_MOST_TOLD:]
    if len(lesser) < 2:
        return findings
    names = ", ".join(one.subject for one in lesser)
    shared = replace(
        lesser[0],
        subject=names,
        message=f"{len(lesser)} more columns shift, by less: {names}.",
        remedy="Look for a common cause, such as a new feed or area. The `drift` table has each.",
    )
    return [*(one for one in findings if one not in lesser), shared]


@dataclass(frozen=True)
class _Compared:
    pair: _Pair
    values: list[str | None]
    earlier: NDArray[np.int64]
    later: NDArray[np.int64]

    @property
    def moves(self) -> NDArray[np.float64]:
        return np.abs(self.earlier / self.earlier.sum() - self.later / self.later.sum())

    def odds(self, tests: int) -> NDArray[np.float64]:
        sizes = self.earlier.sum(), self.later.sum()
        return least_odds_ratio(
            self.earlier, sizes[0], self.later, sizes[1], tests * len(self.values)
        )

    def told(self, reading: Reading, at: int) -> str:
        earlier, later = self.pair.names
        return (
            f"{reading.words(self.values[at])} is {percent(self.earlier[at], self.earlier.sum())} "
            f"of records in {earlier} and {percent(self.later[at], self.later.sum())} in {later}"
        )


def _same_seasons(months: Sequence[int]) -> list[_Pair]:
    """The last twelve months against those of each earlier year, where three or more match."""
    present, pairs = set(months), []
    recent = [month for month in months if month > months[-1] - 12]
    for lag in range(12, months[-1] - months[0] + 1 if months else 0, 12):
        if len(later := [month for month in recent if month - lag in present]) >= 3:
            pairs.append(_Pair([month - lag for month in later], later))
    return pairs[::-1]


def _compare(
    rows: Rows, reading: Reading, months: list[int], pairs: Sequence[_Pair]
) -> Iterator[_Compared]:
    place = f"list_position({months}, {month_number(rows.audited)}) - 1"
    tally = rows.tally(commonest(rows, reading, _MOST_VALUES), place, len(months))
    # A year or a month column only restates the date.
    set_by_month = np.count_nonzero(tally.counts, axis=0).max() == 1 < len(tally.values)
    if set_by_month and None not in tally.values and reading.key != "label":
        return
    for pair in pairs:
        sides = (tally.counts[:, np.isin(months, side)] for side in (pair.earlier, pair.later))
        yield _Compared(pair, tally.values, *(side.sum(axis=1) for side in sides))


def _shift(reading: Reading, compared: _Compared, tests: int) -> Shift:
    earlier, later = compared.earlier, compared.later
    sizes, moves = (int(earlier.sum()), int(later.sum())), compared.moves
    at = int(moves.argmax())
    return Shift(
        reading.column,
        *compared.pair.names,
        *sizes,
        *least_distance(earlier, later, tests),
        reading.words(compared.values[at]),
        earlier[at] / sizes[0],
        later[at] / sizes[1],
    )


def _findings(
    reading: Reading, compared: Sequence[_Compared], tests: int, like_for_like: bool
) -> Iterator[Finding]:
    """At most one: the label's drift, else codes that come or go, else the latest large shift."""
    name = reading.column
    severity: Severity = "warning" if like_for_like else "note"
    end = "." if like_for_like else ". With so short a span, this may be the season."
    for one in reversed(compared):
        odds = one.odds(tests)
        if reading.key == "label" and odds.max() >= _LABEL_ODDS_RATIO:
            at = int(np.lexsort((one.later, -odds.round(6)))[0])
            message = f"The class shares shift: class {one.told(reading, at)}{end}"
            remedy = "Split by date, and calibrate on recent records."
            yield Finding("label_drift", severity, name, message, remedy)
            return
        gone = (np.minimum(one.earlier, one.later) == 0) & (odds >= _CODE_ODDS_RATIO)
        gone &= (one.moves >= _LEAST_CODE_SHARE) & [value != OTHER for value in one.values]
        if reading.kind == "codes" and gone.any():
            example = one.told(reading, int(np.argmax(one.moves * gone)))
            message = f"Codes of {name} that come or go: {gone.sum()}. For one, {example}{end}"
            remedy = (
                "The form or its codebook has probably changed. Map old codes to new ones with "
                "`spellings`, or keep to the later period."
            )
            yield Finding("code_change", severity, name, message, remedy)
            return
        if (shift := _shift(reading, one, tests)).least_distance >= _LEAST_SHIFT:
            message = (
                f"{name} shifts: {percent(shift.distance)} of records would have to change "
                f"value for the periods to match. Most of all, "
                f"{one.told(reading, int(one.moves.argmax()))}{end}"
            )
            remedy = f"Check that {name} is still recorded in the same way, and split by date."
            yield Finding("feature_drift", severity, name, message, remedy)
            return
