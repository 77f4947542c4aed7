"""A first guess at each column's type, for a person to confirm."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.extracts.cells import Caster
from roadproof.extracts.headers import PROVENANCE
from roadproof.extracts.moments import look_year_first
from roadproof.sql import Connection, count, identifier
from roadproof.study.columns import Column, ColumnType

_SAMPLE_ROWS = 100_000
# Nothing else is mistaken for a date, so a date column may be much more damaged than others.
_UNREADABLE_SHARE = {"datetime": 0.4, "time": 0.1}
_MOST_CODES = 60
_PROSE_LENGTH = 40
_SENTINELS = (-1, -9, -99, -999, -9999, 99, 999, 9999, 99999)

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "reference", "ref", "seq", "caseid", "serial"}
_CODE_WORDS = {"code", "cd", "type", "class", "category", "zip", "zipcode", "postcode", "fips"}
_QUANTITY_WORDS = {
    *("count", "num", "nb", "n", "total", "age", "speed", "year", "hour", "km", "mph"),
    *("distance", "length", "width", "lanes", "vehicles", "casualties", "persons", "victims"),
}


@dataclass(frozen=True)
class Proposal:
    """A column as proposed, with `note` saying what to confirm. No note quotes a record."""

    column: Column
    distinct: int
    blank_share: float
    mean_length: float
    note: str | None = None


def propose_columns(con: Connection, table: str) -> dict[str, Proposal]:
    """Propose a type for each column of a table that `load` made with nothing declared.

    Types are tried with the casts of `load`, file by file, on at most 100,000 evenly spread rows.
    `distinct`, `blank_share` and `mean_length` (in characters) describe the whole table.
    """
    quoted = identifier(table)
    described = con.execute(f"DESCRIBE {quoted}").fetchall()
    names = [name for name, *_ in described if name not in PROVENANCE]
    rows = count(con, quoted)
    origins = con.sql(f"SELECT source_file, source_line FROM {quoted}").to_arrow_table()
    picked = np.linspace(0, rows - 1, min(rows, _SAMPLE_ROWS), dtype=np.int64)
    files = np.asarray(origins[0].take(picked).combine_chunks().dictionary_encode().indices)
    proposals = {}
    for name in names:
        query = f"SELECT coalesce(CAST({identifier(name)} AS VARCHAR), '') FROM {quoted}"
        cells = con.sql(query).to_arrow_table()[0].cast(pa.large_string())
        sample = cells.take(picked).combine_chunks().cast(pa.string())
        column, note = _propose(name, [sample.filter(files == one) for one in np.unique(files)])
        counts = pc.value_counts(cells)
        spellings, weights = counts.field("values"), np.asarray(counts.field("counts"))
        lengths = np.asarray(pc.utf8_length(spellings))
        filled = lengths > 0
        if column.type == "integer" and rows > _SAMPLE_ROWS:
            column = _widened(column, spellings.cast(pa.string()))
        if column.type != "text":
            filled = np.asarray(Caster(column).filled_among(spellings.cast(pa.string())))
        values = int(weights[filled].sum())
        proposals[name] = Proposal(
            column,
            distinct=int(filled.sum()),
            blank_share=1 - values / rows if rows else 1.0,
            mean_length=float(lengths[filled] @ weights[filled] / max(values, 1)),
            note=note,
        )
    return proposals


@dataclass(frozen=True)
class _Trial:
    values: pa.Array
    fits: bool
    failed: int
    unsettled: bool
    conventions: set[int]
    assumed: bool
    in_utc: bool
    months: bool
    year_first: bool


def _try(kind: ColumnType, files: list[pa.Array]) -> _Trial:
    casters = [Caster(Column(type=kind)) for _ in files]
    values = [
        caster.cast(cells, np.zeros(len(cells), np.int64))[0]
        for caster, cells in zip(casters, files, strict=True)
    ]
    failed, filled = sum(c.failed for c in casters), sum(c.filled for c in casters)
    loads = all(2 * caster.failed <= caster.filled for caster in casters)
    fits = loads and filled > 0 and failed <= _UNREADABLE_SHARE.get(kind, 0.02) * filled
    shown = [caster.convention for caster in casters]
    unsettled = any(one.unsettled for one in shown)
    joined = pa.concat_arrays([v.dictionary_decode() if kind == "category" else v for v in values])
    conventions = {one.side for one in shown if any(one.evidence) and one.side is not None}
    assumed = any(one.first_doubt and not any(one.evidence) for one in shown)
    in_utc = any(caster.first_in_utc for caster in casters)
    months = sum(caster.months for caster in casters) > 0.98 * filled
    year_first = any(look_year_first(caster.short_dates) for caster in casters)
    return _Trial(
        joined.drop_null(),
        fits,
        failed,
        unsettled,
        conventions,
        assumed,
        in_utc,
        months,
        year_first,
    )


def _widened(column: Column, spellings: pa.Array) -> Column:
    """`number`, if the rows outside the sample hold a fraction."""
    whole = _try("integer", [spellings]).failed == _try("number", [spellings]).failed
    return column if whole else column.model_copy(update={"type": "number"})


def _propose(name: str, files: list[pa.Array]) -> tuple[Column, str | None]:
    texts = _try("category", files).values if files else pa.array([], pa.string())
    if not len(texts):
        return Column(), "Every value is blank."
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    distinct = len(texts.unique())
    repeats = distinct <= max(len(texts) / 2, 2)
    if words & _ID_WORDS and distinct > 0.9 * len(texts):
        return Column(), None
    if distinct <= 12 and (trial := _try("boolean", files)).fits and not trial.failed:
        letters = {text.lower() for text in texts.unique().to_pylist()}
        # N and S, or N and O, may as well be directions, and a column of 1s may be a code.
        if not letters & {"s", "o"} and letters not in ({"0"}, {"1"}, {"f"}, {"n"}):
            return Column(type="boolean"), None
    padded = pc.any(pc.match_substring_regex(texts, r"^0\d+$")).as_py()
    if (trial := _try("number", files)).fits and not padded:
        return _numeric(words, files, trial)
    if not trial.fits:
        for kind in ("time", "datetime"):
            if (trial := _try(kind, files)).fits:
                return _temporal(kind, trial)
        if trial.months:
            return Column(type="date", precision="month"), "Taken for years and months."
    prose = distinct > _MOST_CODES and pc.mean(pc.utf8_length(texts)).as_py() > _PROSE_LENGTH
    if prose or not repeats:
        return Column(), None
    return Column(type="category"), "Leading zeros suggest codes." if padded else None


def _temporal(kind: ColumnType, trial: _Trial) -> tuple[Column, str | None]:
    if kind == "time":
        return Column(type=kind), _lost(trial)
    if trial.in_utc:
        return Column(), (
            "Times in UTC. Set `type: datetime` with the `zone` where the crashes happened, "
            "such as `zone: America/Montreal`."
        )
    if trial.values.equals(pc.floor_temporal(trial.values, unit="day")):
        kind = "date"
    if trial.year_first:
        return Column(), (
            "Dates whose two-digit years seem to come first. Save them with the year in full or, if "
            f"it comes last, set `type: {kind}` with `order: day-first` or `order: month-first`."
        )
    if trial.unsettled and trial.assumed and len(trial.conventions) == 1:
        column = Column(type=kind, order="month-first" if 1 in trial.conventions else "day-first")
        return column, f"Only some files show that dates are {column.order}. Confirm it for all."
    if trial.unsettled:
        return Column(), (
            f"Dates that could be day-first or month-first. Set `type: {kind}` with "
            "`order: day-first` or `order: month-first`."
        )
    return Column(type=kind), _lost(trial)


def _numeric(words: set[str], files: list[pa.Array], trial: _Trial) -> tuple[Column, str | None]:
    if trial.unsettled:
        return Column(), (
            "Numbers that could have a decimal point or a decimal comma. Set `type: number` with "
            "`decimal: point` or `decimal: comma`."
        )
    if trial.assumed:
        return Column(type="number", decimal="point"), (
            "Numbers such as 1.234 are taken for fractions. If they are thousands, set "
            "`decimal: comma`."
        )
    values = np.unique(trial.values)
    notes = [_lost(trial), _sentinel(values)]
    kind: ColumnType = "number"
    if _try("integer", files).failed == trial.failed:
        kind = "integer"
        if "date" in words and _try("date", files).fits:
            return Column(type="date"), None
        if words & _QUANTITY_WORDS or 1900 <= values[0] <= values[-1] <= 2100:
            pass
        elif len(values) == len(trial.values) > _MOST_CODES and np.ptp(values) < 20 * len(values):
            return Column(), "Whole numbers that never repeat, taken for an id."
        elif words & (_CODE_WORDS | _ID_WORDS):
            kind = "category"
        elif len(values) <= min(_MOST_CODES, len(trial.values) / 2) and not _counts(trial.values):
            kind = "category"
            notes[0] = "Few whole numbers, taken for codes. Use `integer` if they are amounts."
    return Column(type=kind), " ".join(filter(None, notes)) or None


def _counts(values: pa.Array) -> bool:
    """Whether the values look counted: from 0 or 1 upwards, in a long and thinning tail."""
    numbers, times = np.unique(values, return_counts=True)
    if len(numbers) < 5 or numbers[0] not in (0, 1) or numbers[4] - numbers[0] != 4:
        return False
    tail = times[times.argmax() :]
    thins = np.all(tail[1:] <= 1.1 * tail[:-1] + 10) and tail[-1] < 0.01 * tail[0]
    return bool(times.argmax() <= 2 and thins)


def _sentinel(values: np.ndarray) -> str | None:
    if len(values) < 2:
        return None
    low = values[0] < 0 <= values[1] and values[0] in _SENTINELS
    high = values[-1] in _SENTINELS and 0 < 1.5 * values[-2] < values[-1]
    codes = ", ".join(f"{values[at]:g}" for at, odd in ((0, low), (-1, high)) if odd)
    return f"If {codes} means unknown, set `missing: [{codes}]`." if codes else None


def _lost(trial: _Trial) -> str | None:
    return "Some values are of another kind, and will be blank." if trial.failed else None
