"""CSV and its relatives.

Arrow parses the text. It cannot say on which line a row starts, and lets a stray quote swallow the
rows after it, so a block that is not plainly one row to a line is first sorted by a pattern into
whole records and misfits.
"""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from roadproof.errors import RoadproofError
from roadproof.extracts import limits
from roadproof.extracts.decoding import Text
from roadproof.extracts.grid import Block, Grid, Misfit, no_header, wrong_header
from roadproof.extracts.headers import HEAD_ROWS, first_record, header_row, key
from roadproof.study.columns import Source

BLOCK_BYTES = 16 * 2**20
_CACHED_BYTES = 2**19  # Arrow parses faster in parts that stay in the processor's cache
_DELIMITERS = ",;\t| "
_BARE_ROWS = 20
_SPACING = re.compile(rb'("(?:[^"]|"")*+")|(?m:^[ \t]++|[ \t]++$)|([ \t])[ \t]*+')


def open_text(name: str, path: Path, source: Source, known: Collection[str]) -> Grid:
    """Settle the delimiter and the header from the first rows."""
    text = Text(name, path, source.encoding)
    start = b"".join(islice(text.chunks(), 1 + limits.ROW_BYTES // 2**20))
    if re.match(rb"(\xef\xbb\xbf)?\s*(<(!doctype|html|\?xml)|\[?\s*\{\s*\"|%PDF)", start, re.I):
        raise RoadproofError(
            f"{name} is a web page, XML, JSON or PDF, not a table. Download or save it as CSV."
        )
    if not (source.delimiter or ",").isascii() or source.delimiter in ('"', "\n", "\r"):
        raise RoadproofError(f"{name}: `delimiter` must be an ASCII character such as ; or |.")
    _check_lines(name, start, 1)
    present = source.delimiter or [one for one in _DELIMITERS if one.encode() in start] or ","
    if source.header and len(source.header) == 1 and not source.delimiter:
        present = ","
    if source.header:
        heads: list[_Head | None] = [_declared(start, one, source.header) for one in present]
    else:
        # Prose has spaces too, so they divide fields only where that gives declared columns.
        heads = [_head(name, start, one, known) for one in present if one != " "]
        if " " in present and not any(head and head.is_table for head in heads):
            spaced = _head(name, start, " ", known) if len(known) > 1 or source.delimiter else None
            heads += [spaced] if spaced and (source.delimiter or spaced.is_table) else []
        heads = [*filter(None, heads)] or [_head(name, start, source.delimiter or ",", known)]
    head = max(filter(None, heads), key=lambda head: head.merit, default=None)
    if head and source.header and not head.merit[0]:
        raise wrong_header(name, head.merit[-1], source.header)
    if head is None:
        raise no_header(name)
    blocks = _Reader(text, head).blocks
    return Grid(name, head.header, blocks, head.titles, head.delimiter, text.encoding)


@dataclass(frozen=True)
class _Head:
    delimiter: str
    header: list[str]
    titles: int
    body_offset: int
    body_line: int
    padded: bool
    merit: tuple[int, ...]

    @property
    def is_table(self) -> bool:
        """Whether the header names several declared columns, and most rows fit it."""
        return self.merit[0] > 1 and bool(self.merit[1])


class _Syntax:
    """Quoting as Arrow reads it, except that a cell of several lines must close properly."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter.encode()
        self._gap = gap = re.escape(self._delimiter)
        closed = rb'"(?:[^"]++|"")*+" *+(?=[%s\n]|\Z)' % gap
        in_line = rb'(?:"(?:[^"\n]++|"")*+"|(?!"))[^%s\n]*+' % gap
        self._field = rb"(?>%s|%s)" % (closed, in_line)
        self._cell = re.compile(rb"( *+%s|%s|[^\n]*+)(%s?)" % (closed, self._field, gap))
        self._padding = re.compile(rb"(?<![^%s\n]) *+(%s)" % (gap, closed))

    def unpad(self, text: bytes) -> bytes:
        """Without the spaces before opening quotes, which would make them ordinary characters,
        or with one space between fields where spaces divide them."""
        if self._delimiter != b" ":
            return self._padding.sub(rb"\1", text)
        if text[:1] != b" " and not any(run in text for run in (b"  ", b"\t", b" \n", b"\n ")):
            return text
        return _SPACING.sub(lambda run: run[1] or (b" " if run[2] else b""), text)

    def record(self, width: int) -> re.Pattern[bytes]:
        return re.compile(rb"%s(?:%s%s){%d}\n" % (self._field, self._gap, self._field, width - 1))

    def swallows_rows(self, record: bytes, width: int) -> bool:
        """Whether a record of several lines is really several records between two stray quotes."""
        lines = record.splitlines()
        tight = (one.count(self._delimiter) - one.count(self._delimiter + b" ") for one in lines)
        return width > 3 and len(lines) > 1 and min(tight) >= width - 1

    def row(self, text: bytes, start: int, stop: int) -> tuple[list[str], int]:
        """The cells of the row at `start`, quotes and all, and where the next row starts."""
        cells = []
        end = text.find(b"\n", start, stop) % (stop + 1)
        line = text[start:end]
        if self._delimiter == b" ":
            spaced = re.findall(rb'"(?:[^"]|"")*+"|[^ \t]+', line) or [b""]
            return [cell.decode(errors="replace") for cell in spaced], end + 1
        if b'"' not in line:
            return line.decode(errors="replace").split(self._delimiter.decode()), end + 1
        for cell in self._cell.finditer(text, start, stop):
            cells.append(cell[1].decode(errors="replace"))
            if not cell[2]:
                break
        return cells, cell.end() + 1


def _first_rows(start: bytes, delimiter: str, count: int) -> tuple[list[list[str]], list[int]]:
    """The rows' cells, and the offsets at which they and the next row begin."""
    syntax = _Syntax(delimiter)
    rows: list[list[str]] = []
    ends = [3 if start.startswith("\ufeff".encode()) else 0]
    while len(rows) < count and ends[-1] < len(start):
        cells, end = syntax.row(start, ends[-1], len(start))
        rows.append(cells[: limits.COLUMNS + 1] if rows else cells)
        ends.append(end)
    return rows, ends


def _declared(start: bytes, delimiter: str, header: list[str]) -> _Head:
    rows, ends = _first_rows(start, delimiter, _BARE_ROWS)
    at = first_record(rows, header)
    widths = Counter(len(row) for row in rows if row != [""]) or Counter([len(header)])
    merit = (widths[len(header)], delimiter != " ", widths.most_common(1)[0][0])
    line = start.count(b"\n", 0, ends[at]) + 1
    return _Head(delimiter, header, max(at - 1, 0), ends[at], line, _is_padded(rows), merit)


def _is_padded(rows: list[list[str]]) -> bool:
    return any(cell[:1] == " " and cell.lstrip(" ")[:1] == '"' for row in rows for cell in row)


def _head(name: str, start: bytes, delimiter: str, known: Collection[str]) -> _Head | None:
    rows, ends = _first_rows(start, delimiter, HEAD_ROWS)
    at = header_row(rows, known)
    if at is None:
        return None
    header = [cell.replace('""', '"') for cell in rows[at]]
    limits.check_width(name, len(header))
    body = [row for row in rows[at + 1 :] if any(cell.strip() for cell in row)]
    widths = Counter(map(len, body))
    width = max(widths, key=lambda n: (widths[n], n == len(header)), default=len(header))
    # Some programs end each record with a delimiter but not the header, and some the reverse.
    surplus = [cell for row in body if len(row) == width for cell in row[len(header) :]]
    if not any(map(key, header[width:] + surplus)):
        header = (header + [""] * width)[:width]
    fitting = widths[len(header)]
    named = len({key(cell) for cell in header}.intersection(known))
    tabular = len(header) > 1 and 2 * fitting >= len(body)
    merit = (named, tabular, delimiter != " ", fitting - at, len(header))
    offset = ends[at + 1]
    padded = _is_padded(rows[at:]) or all(cell.startswith(" ") for cell in rows[at][1:] or [""])
    return _Head(delimiter, header, at, offset, start.count(b"\n", 0, offset) + 1, padded, merit)


class _Reader:
    def __init__(self, text: Text, head: _Head) -> None:
        self._text, self._head = text, head
        self._width = len(head.header)
        self._syntax = _Syntax(head.delimiter)
        self._record = self._syntax.record(self._width)

    def blocks(self) -> Iterator[Block]:
        chunks = self._text.chunks()
        rest, skip, line, last = b"", self._head.body_offset, self._head.body_line, False
        while not last:
            pieces, size = [rest], len(rest)
            # The margin lets a row that starts in this block end in the next.
            while not last and size < BLOCK_BYTES + limits.ROW_BYTES:
                chunk = next(chunks, None)
                last = chunk is None
                pieces.append((chunk or b"")[skip:])
                size, skip = size + len(pieces[-1]), max(skip - len(chunk or b""), 0)
            text = b"".join(pieces)
            unfinished = last and text[-1:] not in (b"\n", b"")
            text += b"\n" * unfinished
            if self._head.padded or self._head.delimiter == " ":
                end = text.rfind(b"\n") + 1
                text = self._syntax.unpad(text[:end]) + text[end:]
            _check_lines(self._text.name, text, line)
            margin = max(len(text) - limits.ROW_BYTES - 1, 0)
            stop = len(text) if last else text.index(b"\n", margin) + 1
            count = int(np.count_nonzero(np.frombuffer(text, np.uint8, stop) == ord("\n")))
            if (columns := self._one_row_a_line(memoryview(text)[:stop], count)) is not None:
                yield Block(np.arange(line, line + count), columns, last=last)
                line += count
            else:
                whole, lines, misfits, stop, line = self._sort(text, stop, line, unfinished)
                columns = self._parse(whole, limits.ROW_BYTES)
                yield Block(np.array(lines, np.int64), columns, misfits, last)
            rest = text[stop:]

    def _one_row_a_line(self, text: memoryview, count: int) -> list[pa.Array] | None:
        try:
            columns = self._parse(text, min(_CACHED_BYTES, limits.ROW_BYTES))
        except pa.ArrowInvalid:
            return None
        plain = len(columns[0]) == count and not (count and "\n" in columns[-1][-1].as_py())
        return columns if plain else None

    def _sort(
        self, text: bytes, stop: int, line: int, unfinished: bool
    ) -> tuple[bytes, list[int], list[Misfit], int, int]:
        """Whole records, their lines, the misfits, and the offset and line that follow."""
        whole, lines, misfits, at = io.BytesIO(), [], [], 0
        delimiter = self._head.delimiter.encode()
        while at < stop:
            end = text.index(b"\n", at) + 1
            if text.find(b'"', at, end) < 0:
                fits = text.count(delimiter, at, end) == self._width - 1
            elif record := self._record.match(text, at, at + limits.ROW_BYTES):
                fits = record.end() == end or not self._syntax.swallows_rows(record[0], self._width)
                end = record.end() if fits else end
            else:
                fits = False
            if fits:
                whole.write(text[at:end])
                lines.append(line)
            else:
                misfits.append(self._misfit(text[at:end], line, unfinished and end == len(text)))
            at, line = end, line + text.count(b"\n", at, end)
        return whole.getvalue(), lines, misfits, at, line

    def _misfit(self, text: bytes, line: int, unfinished: bool) -> Misfit:
        cells, _ = self._syntax.row(text, 0, len(text))
        if cells[-1].startswith('"') and cells[-1].count('"') % 2:
            reason = f"a quote opens field {len(cells)} and is not closed"
            return Misfit(line, cells, reason, unfinished)
        reason = f"the header has {self._width} fields and this row has {len(cells)}"
        cells = [cell.strip('"') for cell in cells]
        return Misfit(line, cells, reason, unfinished and len(cells) < self._width)

    def _parse(self, text: bytes | memoryview, longest_row: int) -> list[pa.Array]:
        names = [str(at) for at in range(self._width)]
        if not text:
            return [pa.array([], pa.string()) for _ in names]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=longest_row),
            pyarrow.csv.ParseOptions(
                delimiter=self._head.delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        return [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.columns
        ]


def _check_lines(name: str, text: bytes, first_line: int) -> None:
    at = 0
    while at + limits.ROW_BYTES < len(text):
        end = text.rfind(b"\n", at, at + limits.ROW_BYTES)
        if end < 0:
            line = first_line + text.count(b"\n", 0, at)
            raise RoadproofError(
                f"{name}: line {line:,} is over {limits.ROW_BYTES // 2**20} MiB long, which is the "
                "limit for a row. Shorten or remove it."
            )
        at = end + 1
