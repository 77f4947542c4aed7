"""What every format is read into: a header and blocks of text cells, less what is no record."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.errors import RoadproofError
from roadproof.extracts.headers import key
from roadproof.extracts.spelling import SPACE, fold, tidy

_FOOTER_ROWS = 20
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totaux|totales?|totais|totaal|sum|summe|somme|soma|suma"
    r"|gesamt(summe|ergebnis)?|insgesamt|合計|合计|итого)"
    r"( (g[eé]n[eé]ral|geral|rows|records|count|all|\(?\d.*))? ?:?"
)
_NOTE = re.compile(
    r"[#*©`].*|\(?[\d,.]+ (rows?|records?|lignes?)\b.*|(sources?|notes?|fonte|quelle|total) ?:.*"
    r"|(generated|exported|printed|end of|page|copyright)\b.*"
)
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
    encoding: Callable[[], str | None] = lambda: None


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
        if block.last and (footer := _footer_line(block, keep, misfits, gaps)):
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


def _footer_line(
    block: Block, keep: npt.NDArray[np.bool_], misfits: Sequence[Misfit], gaps: set[int]
) -> int | None:
    """Where the totals and notes that close the table begin, if it has any."""
    tail = {one.line: one.cells for one in misfits[-_FOOTER_ROWS:]}
    for row in np.flatnonzero(keep)[-_FOOTER_ROWS:]:
        tail[int(block.lines[row])] = [cells[row].as_py() for cells in block.columns]
    start = None
    for line in sorted(tail, reverse=True):
        filled = [(at, fold(cell)) for at, cell in enumerate(tail[line]) if key(cell)]
        at, first = filled[0] if filled else (0, "")
        alone = len(filled) == 1 and len(block.columns) > 2
        if alone and (_NOTE.fullmatch(first) or (line - 1 in gaps and " " in first)):
            start = line
        elif _TOTAL.fullmatch(first) and not any(re.search("[a-z]{2}", c) for _, c in filled[1:]):
            if _is_a_value(block, at, first, line):
                break
            start = line
        elif not (alone and " " in first):
            break
    return start


def _is_a_value(block: Block, at: int, word: str, line: int) -> bool:
    """Whether records above use the word too, as a column for the extent of damage might."""
    if at >= len(block.columns):
        return False
    above = block.columns[at].filter(block.lines < line)
    return bool(pc.any(pc.equal(pc.utf8_lower(above), word)).as_py())
