"""Reading any column, declared or not, as a bounded set of values that can be counted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import pairwise
from typing import Literal

import numpy as np

from roadproof.audits.rows import Rows
from roadproof.audits.subject import Audited
from roadproof.sql import identifier, literal

OTHER = "(other)"
MOST_CODES = 2_000

# A number or date with no more values than this is read value by value.
_FEW_VALUES = 24
# Twentieths, with finer tails: a column that states a rare class does so at one end.
_QUANTILES = (0.002, 0.005, 0.01, 0.02, *np.linspace(0.05, 0.95, 19), 0.98, 0.99, 0.995, 0.998)

Kind = Literal["codes", "numbers", "dates", "times", "prose"]


@dataclass(frozen=True)
class Reading:
    """A column as values: its own codes, bins of its numbers, its months or its hours."""

    column: str
    kind: Kind
    key: str
    """SQL for a record's value."""
    distinct: int
    """How many values the column itself has in the sample."""
    meanings: Mapping[str, str] = field(default_factory=dict)
    """Words for the values: the codebook's, or the ranges of the bins."""

    def words(self, value: str | None) -> str:
        """A value as a reader would say it, on one short line."""
        if value is None:
            return "(blank)"
        meaning = self.meanings.get(value, value)
        if self.kind == "numbers":
            return meaning
        return shortened(value if meaning == value else f"{value} ({meaning})")


def shortened(text: str, width: int = 60) -> str:
    """Users' text on one line of at most `width` characters."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def inputs(audited: Audited) -> list[str]:
    """The columns that could be inputs: neither ids nor what the label is derived from."""
    barred = {*audited.target_columns, *audited.id_columns}
    return [name for name in audited.columns if name not in barred]


def as_written(audited: Audited, name: str, distinct: int = 0) -> Reading:
    """A column read value by value, whatever it holds."""
    column = audited.columns.get(name)
    return Reading(name, "codes", identifier(name), distinct, column.codes if column else {})


def read(rows: Rows, name: str) -> Reading:
    """How to read a column. What undeclared text holds is judged from the sample."""
    con, column, declared = rows.audited.con, identifier(name), rows.audited.columns[name].type
    [(distinct,)] = con.sql(f"SELECT count(DISTINCT {column}) FROM {rows.sample}").fetchall()
    if distinct <= _FEW_VALUES or declared == "category":
        return as_written(rows.audited, name, distinct)
    if declared in ("integer", "number"):
        return _binned(rows, name, f"{column}::DOUBLE", distinct)
    if declared in ("date", "datetime"):
        numbers, dates, times, words = 0, 1, 0, 0
    else:
        query = files(__package__).joinpath("contents.sql").read_text("utf-8")
        query = query.format(column=column, sample=rows.sample)
        [(numbers, dates, times, words)] = con.sql(query).fetchall()
    if numbers >= 0.9:
        number = f"TRY_CAST(replace({column}::VARCHAR, ',', '.') AS DOUBLE)"
        return _binned(rows, name, number, distinct)
    if dates >= 0.9:
        return Reading(name, "dates", f"left({column}::VARCHAR, 7)", distinct)
    if declared == "time" or times >= 0.9:
        hour = f"lpad(split_part({column}::VARCHAR, ':', 1), 2, '0') || ' h'"
        return Reading(name, "times", hour, distinct)
    if words >= 4 and distinct > 100:
        return Reading(name, "prose", column, distinct)
    return as_written(rows.audited, name, distinct)


def views(rows: Rows, reading: Reading) -> list[Reading]:
    """The reading and, since numbers may be codes whose order means nothing, those one by one."""
    if reading.kind == "numbers" and reading.distinct <= MOST_CODES:
        return [reading, as_written(rows.audited, reading.column, reading.distinct)]
    return [reading]


def commonest(rows: Rows, reading: Reading, limit: int) -> str:
    """SQL for a reading's values, with all but the sample's `limit` commonest merged as OTHER."""
    if reading.kind == "numbers" or reading.distinct <= limit:
        return reading.key
    # Hashes stand for the values so that no text of the user's has to be written into SQL.
    kept = rows.audited.con.sql(
        f"""SELECT hash({reading.key}) FROM {rows.sample} WHERE {reading.key} IS NOT NULL
        GROUP BY 1 HAVING count(*) > 1 ORDER BY count(*) DESC, 1 LIMIT {limit}"""
    ).fetchall()
    hashes = ", ".join(str(one) for (one,) in kept)
    return f"""CASE WHEN {reading.key} IS NULL THEN NULL
        WHEN hash({reading.key}) IN (SELECT unnest({literal(f"[{hashes}]")}::UBIGINT[]))
        THEN ({reading.key})::VARCHAR ELSE {literal(OTHER)} END"""


def _binned(rows: Rows, name: str, number: str, distinct: int) -> Reading:
    values = rows.drawn(number).to_numpy()
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        return as_written(rows.audited, name, distinct)
    cuts, repeats = np.unique(np.quantile(values, _QUANTILES, method="lower"), return_counts=True)
    # A value that spans several quantiles, such as a count of 0, gets a bin to itself.
    after = np.searchsorted(values, cuts[repeats > 1], side="right")
    edges = np.union1d(cuts, values[after[after < len(values)]])
    edges = edges[edges > values[0]]
    if not len(edges):
        return as_written(rows.audited, name, distinct)
    ranges = [*_ranges(edges.tolist(), whole=not (values % 1).any()), "(not a number)"]
    key = f"""CASE WHEN {identifier(name)} IS NULL THEN NULL
        WHEN NOT coalesce(isfinite({number}), false) THEN {len(ranges) - 1}
        ELSE {_bisection(number, edges.tolist(), 0)} END"""
    return Reading(name, "numbers", key, distinct, {str(i): text for i, text in enumerate(ranges)})


def _ranges(edges: list[float], whole: bool) -> list[str]:
    """Words for the bins that these edges make."""

    def between(low: float, high: float) -> str:
        if not whole:
            return f"{low:.7g} to under {high:.7g}"
        return f"{low:.0f}" if high == low + 1 else f"{low:.0f} to {high - 1:.0f}"

    first = f"{edges[0] - 1:.0f} or less" if whole else f"under {edges[0]:.7g}"
    return [first, *(between(*pair) for pair in pairwise(edges)), f"{edges[-1]:.7g} or more"]


def _bisection(number: str, edges: list[float], first: int) -> str:
    """SQL for `first` plus the count of edges at or below a number, in log(edges) comparisons."""
    if not edges:
        return str(first)
    middle = len(edges) // 2
    below = _bisection(number, edges[:middle], first)
    above = _bisection(number, edges[middle + 1 :], first + middle + 1)
    return f"CASE WHEN {number} < '{edges[middle]!r}'::DOUBLE THEN {below} ELSE {above} END"
