"""What every format is read into: a header and blocks of text cells, less what is no record."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.errors import RoadproofError
from roadproof.extracts.footers import FOOTER_ROWS, footer_line
from roadproof.extracts.headers import key
from roadproof.extracts.spelling import SPACE, fold, tidy

_UNIT = re.compile(r"-+|\(\D+\)|\[\D+\]|[$€£%]|°[cf]?|km(/h)?|m/s|mph|kg|deg(rees)?|usd|eur")


@dataclass(frozen=True)
class Misfit:
    """A line that does not divide into the header's columns. `cells` must never be shown."""

    line: int
    cells: Sequence[str]
    reason: str
    unfinished: bool = False


@dataclass(frozen=True)
class Block:
    """Consecutive rows: the line on which each starts, and one array of text for each column."""

    lines: npt.NDArray[np.int64]
    columns: Sequence[pa.Array]
    misfits: Sequence[Misfit] = ()
    last: bool = False
    skipped: int = 0


@dataclass
class Grid:
    """One table of one file. `blocks` may be called again, and reads it from the start."""

    name: str
    header: Sequence[str]
    blocks: Callable[[], Iterator[Block]] = field(repr=False)
    titles: int = 0
    delimiter: str | None = None
    encoding: str | None = None


def no_header(name: str) -> RoadproofError:
    """The error for a table that is empty or starts with a record."""
    return RoadproofError(
        f"{name} is empty or has no header. Put a row of column names above the records, "
        "or list the names under `header`."
    )


def wrong_header(name: str, width: int, header: Sequence[str]) -> RoadproofError:
    """The error for a declared header that does not fit the rows."""
    return RoadproofError(
        f"{name}: `header` has {len(header)} names, and the rows have {width} fields. "
        "Name every field, in order, or leave the file out of `files` or `members`."
    )


def records(grid: Grid) -> Iterator[Block]:
    """The blocks without empty rows, units, repeated headers and the footer, which are counted."""
    header = [tidy(cell).strip("'").lower() for cell in grid.header]
    for number, block in enumerate(grid.blocks()):
        empty = _rows_where(block, lambda _, cells: _is_blank(cells))
        repeated = _rows_where(block, lambda at, cells: _is_header(cells, header[at]))
        keep = np.ones(len(block.lines), dtype=bool)
        keep[empty] = keep[repeated] = False
        if number == 0 and len(keep) and _are_units([cells[0].as_py() for cells in block.columns]):
            keep[0] = False
        gaps = {*block.lines[empty].tolist()}
        gaps.update(one.line for one in block.misfits if not any(map(key, one.cells)))
        misfits = [one for one in block.misfits if one.line not in gaps]
        tail = _tail(block, keep, misfits) if block.last else {}
        if footer := footer_line(tail, block.lines, block.columns, gaps):
            keep &= block.lines < footer
            misfits = [one for one in misfits if one.line < footer]
        if misfits and misfits[-1].unfinished:
            raise RoadproofError(
                f"{grid.name} stops in the middle of the row on line {misfits[-1].line:,}, so it "
                "was cut short. Download or copy it again, or remove that line to use the rest."
            )
        dropped = int((~keep).sum())
        columns = [cells.filter(keep) for cells in block.columns] if dropped else block.columns
        skipped = dropped + len(block.misfits) - len(misfits)
        yield Block(block.lines[keep], columns, misfits, block.last, skipped)


def _tail(
    block: Block, keep: npt.NDArray[np.bool_], misfits: Sequence[Misfit]
) -> dict[int, Sequence[str]]:
    tail = {one.line: one.cells for one in misfits[-FOOTER_ROWS:]}
    rows = np.flatnonzero(keep)[-FOOTER_ROWS:]
    cells = zip(*(column.take(rows).to_pylist() for column in block.columns), strict=True)
    return tail | dict(zip(block.lines[rows].tolist(), cells, strict=True))


def _rows_where(block: Block, test: Callable[[int, pa.Array], pa.Array]) -> npt.NDArray[np.intp]:
    """Rows whose every cell passes. The first column usually rules out all of them."""
    rows = np.arange(len(block.lines))
    for at, cells in enumerate(block.columns):
        if not len(rows):
            break
        rows = rows[np.asarray(test(at, cells if len(rows) == len(cells) else cells.take(rows)))]
    return rows


def _is_blank(cells: pa.Array) -> pa.Array:
    return pc.equal(pc.utf8_trim(cells, SPACE), "")


def _is_header(cells: pa.Array, name: str) -> pa.Array:
    return pc.equal(pc.utf8_lower(pc.utf8_trim(cells, SPACE + "\"'")), name)


def _are_units(cells: Sequence[str]) -> bool:
    filled = [cell for cell in map(fold, cells) if cell]
    return len(cells) > 2 and bool(filled) and all(map(_UNIT.fullmatch, filled))
