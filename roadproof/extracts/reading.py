"""One file or archive member into one typed Parquet file, in one pass.

Any row may be a sealed record, so no message and no reject ever quotes a cell.
"""

import re
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.extracts.archives import Member
from roadproof.extracts.cells import Caster
from roadproof.extracts.conventions import doubt_points
from roadproof.extracts.delimited import open_text
from roadproof.extracts.grid import Block, Grid, records
from roadproof.extracts.headers import Names
from roadproof.extracts.moments import look_year_first
from roadproof.extracts.typed import open_parquet, open_workbook
from roadproof.study.columns import Source

Item = TypeVar("Item")

_PROGRESS_ROWS = 500_000
_THREADED_BYTES = 2**20
_STRAY_SHARE = 0.01
_SERIALS = {"date": "9{5}([.,]9+)?", "datetime": "9{5}([.,]9+)?", "time": "9[.,]9{3,}"}
_UNREADABLE = pa.list_(pa.struct([("name", pa.string()), ("text", pa.string())]))


@dataclass(frozen=True)
class Piece:
    """What was read of one member. It says nothing of its file's name or of any other file.

    Its rows are in `parquet`, in columns named by their positions in `header`, then `source_line`
    and `unreadable`.
    """

    inside: str
    """What the member's name adds to that of its file."""
    header: list[str]
    digest: str | None
    """The hash of the Parquet file. A member without records has none."""
    rows: int
    rejects: list[tuple[int, str]]
    """The line and the reason of each."""
    skipped: int
    empty: list[int]
    """The positions of columns that hold no value."""
    encoding: str | None
    delimiter: str | None

    @property
    def parquet(self) -> str:
        """The name of the file that holds its rows."""
        return f"{self.digest}.parquet"


class Reading:
    """A member whose header has been found."""

    def __init__(self, member: Member, source: Source, names: Names) -> None:
        self._member = member
        self._grid = grid = _open(member, source, names)
        self.header = list(grid.header)
        self.feeds = names.match(member.name, grid.header)
        self._casters = {
            name: Caster(names.columns[name], "usual" if grid.delimiter else "certain")
            for name in self.feeds
        }

    def write(self, folder: Path, scratch: Path, progress: Callable[[str], None]) -> Piece:
        """Read it into `folder`, by way of `scratch`, which must be on the same disk."""
        name, partial = self._member.name, scratch / "piece"
        piece = self._pass(partial, progress)
        conventions = [caster.convention for caster in self._casters.values()]
        doubt_points(conventions, self._grid.delimiter)
        for column, caster in self._casters.items():
            _check(name, column, caster)
        if any(one.misread for one in conventions):
            progress(f"Reading {name} again, now that its dates and numbers are settled")
            for caster in self._casters.values():
                caster.restart()
            piece = self._pass(partial, progress)
        if piece.digest:
            partial.replace(folder / piece.parquet)  # unflushed: its name is a check on its content
        return piece

    def _pass(self, path: Path, progress: Callable[[str], None]) -> Piece:
        """Parsing, casting and writing each take a block at a time, side by side."""
        member, grid = self._member, self._grid
        threaded = member.path.stat().st_size > _THREADED_BYTES
        rows, skipped, rejects = 0, grid.titles, []
        blanks = np.zeros(len(self.header), np.int64)
        writer = None
        blocks = _ahead(records(grid), threaded)
        batches = _ahead(((block, self._cast(block)) for block in blocks), threaded)
        with pa.OSFile(str(path), "wb") as out, closing(blocks), closing(batches):
            try:
                for block, batch in batches:
                    rejects += [(one.line, one.reason) for one in block.misfits]
                    skipped += block.skipped
                    before, rows = rows, rows + len(batch)
                    if before // _PROGRESS_ROWS < rows // _PROGRESS_ROWS:
                        progress(f"Reading {member.name}: {rows:,} rows")
                    if len(batch):
                        blanks += [values.null_count for values in batch.columns[:-2]]
                        writer = writer or _writer(out, batch)
                        writer.write_batch(batch)
            finally:
                if writer:
                    writer.close()
        return Piece(
            inside=member.name.removeprefix(member.file),
            header=self.header,
            digest=digests.of_file(path) if rows else None,
            rows=rows,
            rejects=rejects,
            skipped=skipped,
            empty=np.flatnonzero(blanks == rows).tolist(),
            encoding=grid.encoding,
            delimiter=grid.delimiter,
        )

    def _cast(self, block: Block) -> pa.RecordBatch:
        values, failures = {}, {}
        for at, (name, caster) in enumerate(self._casters.items()):
            values[f"c{at}"], rows = caster.cast(block.columns[at], block.lines)
            if len(rows):
                failures[name] = rows, block.columns[at].take(rows)
        unreadable = _unreadable(failures, len(block.lines))
        return pa.record_batch(values | {"source_line": block.lines, "unreadable": unreadable})


def _ahead(items: Iterator[Item], threaded: bool) -> Generator[Item, None, None]:
    """The items, each made in another thread while the one before it is used."""
    if not threaded:
        yield from items
        return
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def _writer(out: pa.OSFile, first: pa.RecordBatch) -> pq.ParquetWriter:
    """Dictionaries and compression only where they save time, here and in later scans."""
    columns = dict(zip(first.column_names, first.columns, strict=True))
    texts = [name for name, values in columns.items() if values.type == pa.string()]
    coded = [name for name, values in columns.items() if pa.types.is_dictionary(values.type)]
    repeating = [name for name in texts if 2 * len(columns[name].unique()) < len(first)]
    return pq.ParquetWriter(
        out,
        first.schema,
        use_dictionary=[*coded, *repeating],
        compression=dict.fromkeys([*texts, *coded, "source_line"], "snappy"),
        write_statistics=False,
        write_batch_size=2**16,
        max_rows_per_page=2**20,
        store_schema=False,
    )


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
    if caster.convention.unsettled:
        remedy = (
            "have a decimal point or a decimal comma. Set `decimal: point` or `decimal: comma`"
            if kind in ("integer", "number")
            else "be day-first or month-first. Set `order: day-first` or `order: month-first`"
        )
        raise RoadproofError(
            f"{file}, column {name}: {caster.convention.first_doubt}, which could {remedy} on "
            "the column."
        )
    if not caster.column.order and look_year_first(caster.short_dates):
        raise RoadproofError(
            f"{file}, column {name}: its dates have two-digit years, which seem to come first. "
            "Save them with the year in full or, if it comes last, set `order` on the column."
        )
    if caster.first_in_utc:
        raise RoadproofError(
            f"{file}, column {name}: {caster.first_in_utc}, which is in UTC and may be another "
            "day where the crash happened. Set `zone` on the column to that place, such as "
            "`zone: America/Montreal`, or to `UTC` to keep the times as they are written."
        )
    if caster.first_month and caster.months > _STRAY_SHARE * caster.filled:
        raise RoadproofError(
            f"{file}, column {name}: {caster.first_month}, which has a year and a month but no "
            "day. Set `type: date` and `precision: month` on the column to keep months alone."
        )
    if caster.first_failure and 2 * caster.failed > caster.filled:
        serial = kind in _SERIALS and re.fullmatch(_SERIALS[kind], caster.first_failure.shape)
        remedy = (
            "These look like a spreadsheet's day numbers: format them as dates or times and save again"
            if serial
            else "Give the column another type, or list the codes that mean blank under `missing`"
        )
        raise RoadproofError(
            f"{file}, column {name}: {caster.failed:,} of {caster.filled:,} values cannot be read "
            f"as {kind}; {caster.first_failure}. {remedy}."
        )
