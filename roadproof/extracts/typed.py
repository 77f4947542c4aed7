"""Excel and Parquet. Their cells are spelt out as text, so that one set of casts serves all."""

import datetime
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from roadproof.errors import RoadproofError
from roadproof.extracts import limits
from roadproof.extracts.grid import Block, Grid, no_header, wrong_header
from roadproof.extracts.headers import HEAD_ROWS, first_record, header_row, key
from roadproof.study.columns import Source

_BATCH_ROWS = 65_536


def open_parquet(name: str, path: Path) -> Grid:
    """Lines are row numbers from 1."""
    damaged = RoadproofError(f"{name} is a damaged or incomplete Parquet file. Copy it again.")
    try:
        header, rows = pq.read_schema(path).names, pq.read_metadata(path).num_rows
    except (pa.ArrowException, OSError, UnicodeError):
        raise damaged from None
    limits.check_width(name, len(header))
    limits.check_size(f"{name}, unpacked,", rows * len(header))  # at a byte a cell

    def blocks() -> Iterator[Block]:
        line = 1
        try:
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(_BATCH_ROWS):
                    batch.validate(full=True)
                    columns = [_spell_array(cells) for cells in batch.columns]
                    _check_cells(name, columns, line)
                    yield Block(np.arange(line, line + len(batch)), columns)
                    line += len(batch)
        except (pa.ArrowException, OSError, UnicodeError):
            raise damaged from None

    return Grid(name, header, blocks)


def _check_cells(name: str, columns: list[pa.Array], first_line: int) -> None:
    for cells in columns:
        for row in np.flatnonzero(np.asarray(pc.binary_length(cells)) > limits.ROW_BYTES):
            raise RoadproofError(
                f"{name}: row {first_line + row:,} has a cell of over "
                f"{limits.ROW_BYTES // 2**20} MiB, which is the limit. Shorten or remove it."
            )


def open_workbook(name: str, path: Path, source: Source, known: Collection[str]) -> Grid:
    """Lines are the sheet's row numbers."""
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            first_line, rows = _sheet(name, book, source.sheet, known)
    except CalamineError:
        raise RoadproofError(
            f"{name} is a damaged workbook, or needs a password. Save it again, or as CSV."
        ) from None
    if header := source.header:
        start = first_record(rows[:HEAD_ROWS], header)
        if len(rows[0]) != len(header):
            raise wrong_header(name, len(rows[0]), header)
    elif (at := header_row(rows[:HEAD_ROWS], known)) is not None:
        header, start = rows[at], at + 1
    else:
        raise no_header(name)
    body = rows[start:]
    columns = [pa.array([row[n] for row in body], pa.string()) for n in range(len(header))]
    block = Block(np.arange(len(body)) + first_line + start, columns, last=True)
    return Grid(name, header, lambda: iter([block]), first_line - 1 + max(start - 1, 0))


def _sheet(
    name: str, book: CalamineWorkbook, wanted: str | None, known: Collection[str]
) -> tuple[int, list[list[str]]]:
    sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        titles = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]
    else:
        titles = [one.name for one in sheets if key(one.name) == key(wanted)]
    opened = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
    tables = [one for one in opened if one.height]
    if len(tables) > 1:
        heads = [(one, one.to_python(nrows=HEAD_ROWS)) for one in tables]
        naming = [
            one for one, rows in heads if any(key(str(c)) in known for row in rows for c in row)
        ]
        tables = naming or [one for one in tables if one.width > 1]
    if len(tables) != 1:
        found = "several sheets" if tables else f"no sheet {wanted!r}" if wanted else "no sheet"
        raise RoadproofError(
            f"{name} has {found} with data. Set `sheet` to one of: "
            f"{', '.join(one.name for one in sheets)}."
        )
    (table,) = tables
    limits.check_width(name, table.width)
    cells = table.to_python(preserve_errors=True)
    # Midnight comes back as a bare date, which no zone would apply to.
    timed = {at for row in cells for at, cell in enumerate(row) if type(cell) is datetime.datetime}
    rows = [
        [
            f"{cell} 00:00:00" if at in timed and type(cell) is datetime.date else _spell(cell)
            for at, cell in enumerate(row)
        ]
        for row in cells
    ]
    return (table.start or (0, 0))[0] + 1, rows


def _spell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    if isinstance(cell, datetime.timedelta):
        return str(cell).zfill(8)
    return "" if cell is None else str(cell).replace("\r\n", "\n")


def _spell_array(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        # Its zone is often that of the machine that saved it, so it is not taken for the local one.
        written = cells.cast(pa.timestamp(cells.type.unit)).cast(pa.string())
        return pc.binary_join_element_wise(written, "Z", "").fill_null("")
    if pa.types.is_floating(cells.type):
        # Arrow would write the id 12345678901.0 with an exponent, and NaN as a word.
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 1e18))
        digits = pc.if_else(whole, cells, None).cast(pa.int64(), safe=False).cast(pa.string())
        others = pc.if_else(pc.or_(whole, pc.is_nan(cells)), None, cells).cast(pa.string())
        return pc.coalesce(digits, others, "")
    try:
        return cells.cast(pa.string()).fill_null("")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and raw bytes
        return pa.array(map(_spell, cells.to_pylist()), pa.string())
