"""Files into the tables `extracted`, `rejects` and `extracts`.

Any row may be a sealed record, so no message and no reject ever quotes a cell.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.extracts.archives import Member, members_of
from roadproof.extracts.cells import Caster, doubt_points
from roadproof.extracts.delimited import open_text
from roadproof.extracts.grid import Block, Grid, records
from roadproof.extracts.headers import Names
from roadproof.extracts.locate import SourceFile
from roadproof.extracts.typed import open_parquet, open_workbook
from roadproof.sql import Connection, identifier, literal
from roadproof.study.columns import SQL_TYPES, Column, Source
from roadproof.tables import table_of

_PROGRESS_ROWS = 500_000
_UNREADABLE = pa.list_(pa.struct([("name", pa.string()), ("text", pa.string())]))


@dataclass(frozen=True)
class Reject:
    """A row that does not divide into the header's columns."""

    source_file: str
    source_line: int
    reason: str


@dataclass(frozen=True)
class Extract:
    """One file or archive member. `rows_read` counts its records and its rejects."""

    source_file: str
    file: str
    encoding: str | None
    delimiter: str | None
    rows_read: int
    rows_rejected: int
    lines_skipped: int
    absent_columns: list[str]


def load(
    con: Connection,
    files: Sequence[SourceFile],
    source: Source,
    columns: Mapping[str, Column],
    *,
    scratch: Path,
    progress: Callable[[str], None] = lambda message: None,
    suffixes: Sequence[str] = (),
) -> None:
    """Create the three tables in the connection's current database.

    `extracted` has the declared columns (less derived ones) typed, all others as text, then
    `source_file`, `source_line` and `unreadable`. Archives are unpacked under `scratch`.
    """
    names = Names(columns)
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            members = [
                m
                for file in files
                for m in members_of(file, source.members, Path(folder), suffixes)
            ]
            readings = [_Reading(member, source, names, progress) for member in members]
            names.require({m.name: r.casters for m, r in zip(members, readings, strict=True)})
            _create(con, names.columns)
            for reading in readings:
                reading.insert(con)
    except OSError as error:
        raise RoadproofError(f"The source's files cannot be read: {error}.") from None
    for name in sorted(names.unnamed):
        if con.execute(f"SELECT count({identifier(name)}) FROM extracted").fetchall() == [(0,)]:
            con.execute(f"ALTER TABLE extracted DROP COLUMN {identifier(name)}")
    named = [name for name in names.columns if name not in names.unnamed]
    for table, rows in {
        "rejects": table_of(Reject, (one for reading in readings for one in reading.rejects)),
        "extracts": table_of(Extract, (reading.summary(named) for reading in readings)),
    }.items():
        con.register("incoming", rows)
        con.execute(f"CREATE OR REPLACE TABLE {table} AS FROM incoming")
        con.unregister("incoming")


def check_rejects(con: Connection, source: Source) -> None:
    """Refuse a file that has more than `source.max_rejects` of its rows in `rejects`."""
    over = con.execute(
        """SELECT source_file, count(*), rows_read, min(source_line), arg_min(reason, source_line)
        FROM rejects JOIN extracts USING (source_file)
        GROUP BY ALL HAVING count(*) / rows_read > ? ORDER BY ALL LIMIT 1""",
        [source.max_rejects],
    ).fetchall()
    for name, rejected, read, line, reason in over:
        raise RoadproofError(
            f"{name}: {rejected:,} of {read:,} rows are unreadable, and `max_rejects` allows "
            f"{source.max_rejects * 100:g}%. The first is on line {line:,}: {reason}. "
            "Mend the file, or raise `max_rejects` to go on without them."
        )


def _create(con: Connection, columns: Mapping[str, Column]) -> None:
    typed = "".join(f"{identifier(name)} {SQL_TYPES[c.type]}, " for name, c in columns.items())
    con.execute(
        f"""CREATE OR REPLACE TABLE extracted ({typed} source_file VARCHAR, source_line BIGINT,
        unreadable STRUCT(name VARCHAR, text VARCHAR)[])"""
    )


def _stream(con: Connection, statement: str, batches: Iterator[pa.RecordBatch]) -> None:
    """Run a statement over `incoming`, so that DuckDB stores one batch while the next is cast."""
    failures: list[BaseException] = []

    def watched(first: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        yield first
        try:
            yield from batches
        except BaseException as failure:  # DuckDB would pass on its text alone
            failures.append(failure)

    if (first := next(batches, None)) is None:
        return
    con.register("incoming", pa.RecordBatchReader.from_batches(first.schema, watched(first)))
    try:
        con.execute(statement)
    finally:
        con.unregister("incoming")
    if failures:
        raise failures[0]


class _Reading:
    """One member on its way into `extracted`."""

    def __init__(
        self, member: Member, source: Source, names: Names, progress: Callable[[str], None]
    ) -> None:
        self._member, self._progress = member, progress
        self._grid = grid = _open(member, source, names)
        self.casters = {
            name: Caster(names.columns[name], "usual" if grid.delimiter else "certain")
            for name in names.match(member.name, grid.header)
        }
        self.rejects: list[Reject] = []
        self._rows = self._skipped = 0

    def insert(self, con: Connection) -> None:
        name = self._member.name
        self._progress(f"Reading {name}")
        self._pass(con)
        doubt_points(self.casters.values(), self._grid.delimiter)
        for column, caster in self.casters.items():
            _check(name, column, caster)
        if any(caster.misread for caster in self.casters.values()):
            self._progress(f"Reading {name} again, now that its dates and numbers are settled")
            con.execute("DELETE FROM extracted WHERE source_file = ?", [name])
            for caster in self.casters.values():
                caster.restart()
            self._pass(con)

    def summary(self, columns: Sequence[str]) -> Extract:
        return Extract(
            source_file=self._member.name,
            file=self._member.file,
            encoding=self._grid.encoding(),
            delimiter=self._grid.delimiter,
            rows_read=self._rows + len(self.rejects),
            rows_rejected=len(self.rejects),
            lines_skipped=self._skipped,
            absent_columns=[name for name in columns if name not in self.casters],
        )

    def _pass(self, con: Connection) -> None:
        added = f"{literal(self._member.name)} AS source_file"
        _stream(
            con, f"INSERT INTO extracted BY NAME SELECT *, {added} FROM incoming", self._batches()
        )

    def _batches(self) -> Iterator[pa.RecordBatch]:
        name = self._member.name
        self.rejects, self._rows, self._skipped = [], 0, self._grid.titles
        for block in records(self._grid):
            self.rejects += [Reject(name, one.line, one.reason) for one in block.misfits]
            self._skipped += block.skipped
            before, self._rows = self._rows, self._rows + len(block.lines)
            if before // _PROGRESS_ROWS < self._rows // _PROGRESS_ROWS:
                self._progress(f"Reading {name}: {self._rows:,} rows")
            yield self._cast(block)

    def _cast(self, block: Block) -> pa.RecordBatch:
        values, failures = {}, {}
        for (name, caster), cells in zip(self.casters.items(), block.columns, strict=True):
            values[name], rows = caster.cast(cells, block.lines)
            if len(rows):
                failures[name] = rows, cells.take(rows)
        unreadable = _unreadable(failures, len(block.lines))
        return pa.record_batch(values | {"source_line": block.lines, "unreadable": unreadable})


def _open(member: Member, source: Source, names: Names) -> Grid:
    if member.format == "parquet":
        return open_parquet(member.name, member.path)
    if member.format == "workbook":
        return open_workbook(member.name, member.path, source, names.known)
    return open_text(member.name, member.path, source, names.known)


def _unreadable(
    failures: Mapping[str, tuple[npt.NDArray[np.intp], pa.Array]], length: int
) -> pa.Array:
    """For each row, the names and texts of its blanked cells in order of name, or null."""
    if not failures:
        return pa.nulls(length, _UNREADABLE)
    ordered = sorted(failures.items())
    rows = np.concatenate([rows for _, (rows, _) in ordered])
    names = pa.concat_arrays([pa.repeat(name, len(rows)) for name, (rows, _) in ordered])
    texts = pa.concat_arrays([texts for _, (_, texts) in ordered])
    cells = pa.StructArray.from_arrays([names, texts], ["name", "text"])
    counts = np.bincount(rows, minlength=length)
    return pa.ListArray.from_arrays(
        pa.array(np.r_[0, counts.cumsum()], pa.int32()),
        cells.take(rows.argsort(kind="stable")),
        mask=pa.array(counts == 0),
    )


def _check(file: str, name: str, caster: Caster) -> None:
    kind = caster.column.type
    if caster.unsettled:
        remedy = (
            "have a decimal point or a decimal comma. Set `decimal: point` or `decimal: comma`"
            if kind in ("integer", "number")
            else "be day-first or month-first. Set `order: day-first` or `order: month-first`"
        )
        raise RoadproofError(
            f"{file}, column {name}: {caster.first_doubt}, which could {remedy} on the column."
        )
    if caster.first_failure and 2 * caster.failed > caster.filled:
        serial = kind.startswith("date") and caster.first_failure.shape.split(".")[0] == "99999"
        remedy = (
            "These look like a spreadsheet's day numbers: format them as dates and save again"
            if serial
            else "Give the column another type, or list the codes that mean blank under `missing`"
        )
        raise RoadproofError(
            f"{file}, column {name}: {caster.failed:,} of {caster.filled:,} values cannot be read "
            f"as {kind}; {caster.first_failure}. {remedy}."
        )
