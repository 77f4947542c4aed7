"""From one file's text to one column's declared type. Each distinct spelling is read once."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.extracts.codes import Codebook, only
from roadproof.extracts.conventions import Convention, Points
from roadproof.extracts.moments import read_moments, read_plain_moments, read_times
from roadproof.extracts.numerals import read_integers, read_numbers
from roadproof.extracts.spelling import SPACE, Example, loose, shape
from roadproof.study.columns import Column, ColumnType

_TRUE = ("true", "t", "yes", "y", "1", "oui", "o", "vrai", "sim", "si", "sí", "s", "ja", "wahr")
_FALSE = ("false", "f", "no", "n", "0", "non", "faux", "não", "nao", "falso", "nein", "falsch")
_BOOLEANS = dict.fromkeys((*_TRUE, "verdadeiro", "verdadero"), True) | dict.fromkeys(_FALSE, False)

_PLAIN_TYPES = ("integer", "number", "boolean", "date", "datetime")
_ONLY_A_POINT = re.compile(r"-?\d*\.(\d{1,2}|\d{4,})")
_GLANCE_ROWS = 16


def _without_empty(cells: pa.Array) -> pa.Array:
    return only(cells, pc.not_equal(cells, ""))


def _read_booleans(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    values = pa.array([_BOOLEANS.get(loose(text or "")) for text in texts.to_pylist()], pa.bool_())
    return values, values


_READERS: dict[ColumnType, Callable[[pa.Array], tuple[pa.Array, pa.Array]]] = {
    "integer": read_numbers,
    "number": read_numbers,
    "boolean": _read_booleans,
    "time": read_times,
}


class Caster:
    """Casts one column of one file, block by block, and gathers what the file shows about it.

    If its `convention` turns out `misread`, the file must be cast again, after `restart`.
    """

    def __init__(self, column: Column, points: Points = "usual") -> None:
        self.column, self.convention = column, Convention(column, points)
        self._codebook = Codebook(column)
        self._truths: dict[bool, str] = {}
        self._missing = None
        if column.missing and column.type not in ("text", "category", "boolean"):
            # By value too, so that 1900-01-01 is missing when it is saved as 01/01/1900.
            codes = pa.array(column.missing)
            reader = Caster(column.model_copy(update={"missing": []}))
            values = reader.cast(codes, np.arange(len(codes)))[0].drop_null()
            # The wrong reading of 01/02/2000, or the whole of its month, would be real values.
            self._missing = None if reader.convention.first_doubt or column.precision else values
        as_typed = column.missing and self._missing is None
        self._is_plain = column.type in _PLAIN_TYPES and not as_typed
        self._reset()

    def _reset(self) -> None:
        self.filled = self.failed = self.months = 0
        self.first_failure: Example | None = None
        self.first_in_utc: Example | None = None
        self.first_month: Example | None = None
        self.short_dates: set[str] = set()

    def restart(self) -> None:
        """Forget the cells, and keep the side of the convention that they settled."""
        self.convention = Convention(self.column, self.convention.points, self.convention.side)
        self._reset()

    def cast(
        self, cells: pa.Array, lines: npt.NDArray[np.int64]
    ) -> tuple[pa.Array, npt.NDArray[np.intp]]:
        """The values, and the rows whose cells were unreadable and are now blank."""
        nowhere = np.empty(0, np.intp)
        if self.column.type == "text":
            return self._codebook.texts(cells), nowhere
        if self._is_plain and (values := self._cast_plain(cells)) is not None:
            return values, nowhere
        encoded = cells.dictionary_encode()
        texts, rows = pc.utf8_trim(encoded.dictionary, SPACE), encoded.indices
        if self.column.type == "category":
            codes = pa.array(map(self._codebook.code, texts.to_pylist()), pa.string())
            kept = codes.dictionary_encode()  # DuckDB stores these faster than plain text
            return pa.DictionaryArray.from_arrays(
                kept.indices.take(rows), kept.dictionary, safe=False
            ), nowhere
        texts = self._codebook.values(texts)
        spellings = _Spellings(texts, np.asarray(rows), lines)
        values = self._read(spellings)
        failed = np.asarray(texts.is_valid()) & np.asarray(values.is_null())
        values = self._without_missing(values)
        self.filled += spellings.count(failed | np.asarray(values.is_valid()))
        if not failed.any():
            return values.take(rows), nowhere
        self.failed += spellings.count(failed)
        self.first_failure = self.first_failure or spellings.first(failed)
        return values.take(rows), np.flatnonzero(failed[spellings.rows])

    def _cast_plain(self, cells: pa.Array) -> pa.Array | None:
        """The values, if Arrow alone reads every cell and no other convention is in question."""
        if not len(cells):
            return None
        try:
            if self.column.type == "boolean":
                values = self._plain_booleans(cells)
            elif self.convention.numeric:
                values = self._plain_numbers(cells)
            else:
                values = read_plain_moments(_without_empty(cells), self.column)
        except pa.ArrowInvalid:
            self._is_plain = False  # a cast that fails is slow, and would fail again
            return None
        if values is not None:
            values = self._without_missing(values)
            self.filled += len(values) - values.null_count
        return values

    def _without_missing(self, values: pa.Array) -> pa.Array:
        return (
            pc.if_else(pc.is_in(values, self._missing), None, values) if self._missing else values
        )

    def _plain_booleans(self, cells: pa.Array) -> pa.Array | None:
        if not self._truths:
            return None
        true, false = (pc.equal(cells, self._truths.get(t, str(t))) for t in (True, False))
        return true if true.true_count + false.true_count == len(cells) else None

    def _plain_numbers(self, cells: pa.Array) -> pa.Array | None:
        convention = self.convention
        points = bool(convention.evidence[0]) and convention.side == 0
        if not points and pc.any(pc.match_substring(cells, ".")).as_py():
            glance = {*cells[:_GLANCE_ROWS].to_pylist()} - {*self.column.missing}
            if convention.disputed or not any(map(_ONLY_A_POINT.fullmatch, glance)):
                return None
            points = True
        values = _without_empty(cells).cast(pa.float64())
        if not pc.all(pc.less(pc.abs(values), 2.0**53), min_count=0).as_py():
            return None
        values = values.cast(pa.int64()) if self.column.type == "integer" else values
        if points:
            convention.read_with_points(len(values) - values.null_count)
        return values

    def filled_among(self, texts: pa.Array) -> pa.Array:
        """Which texts mean something other than blank."""
        if self.column.type == "category":
            return pa.array(map(self._codebook.code, texts.to_pylist()), pa.string()).is_valid()
        return self._codebook.values(texts).is_valid()

    def _read(self, spellings: "_Spellings") -> pa.Array:
        texts, convention = spellings.texts, self.convention
        if self.column.type in ("date", "datetime"):
            first, second = self._read_moments(spellings)
        else:
            first, second = _READERS[self.column.type](texts)
        if self.column.type == "boolean":
            pairs = zip(first.to_pylist(), texts.to_pylist(), strict=True)
            self._truths |= {truth: text for truth, text in pairs if truth is not None}
        if first is second:
            return first
        commas = np.asarray(pc.match_substring(texts, ",").fill_null(False)) & convention.numeric
        if convention.numeric and convention.points == "certain":
            second = pc.if_else(~commas & np.asarray(first.is_valid()), first, second)
        reads = np.asarray(first.is_valid()), np.asarray(second.is_valid())
        doubts = np.asarray(pc.not_equal(first, second).fill_null(False))
        alone = reads[0] & ~reads[1], reads[1] & ~reads[0]
        for side in (0, 1):
            convention.evidence[side] += spellings.count(alone[side])
        if doubts.any():
            cells, with_comma = spellings.count(doubts), spellings.count(doubts & commas)
            convention.doubt(spellings.first(doubts), cells, with_comma)
        if self.column.type == "integer":
            first, second = read_integers(texts)
        return pc.if_else(alone[1] | (doubts & bool(convention.side)), second, first)

    def _read_moments(self, spellings: "_Spellings") -> tuple[pa.Array, pa.Array]:
        read = read_moments(spellings.texts, self.column)
        self.short_dates |= read.short
        if read.unplaced.any():
            self.first_in_utc = self.first_in_utc or spellings.first(read.unplaced)
        if read.dayless.any():
            self.first_month = self.first_month or spellings.first(read.dayless)
            self.months += spellings.count(read.dayless)
        return read.day_first, read.month_first


@dataclass(frozen=True)
class _Spellings:
    """A block's distinct texts, which of them each row holds, and each row's line."""

    texts: pa.Array
    rows: npt.NDArray[np.int32]
    lines: npt.NDArray[np.int64]

    def count(self, chosen: npt.NDArray[np.bool_]) -> int:
        return int(np.count_nonzero(chosen[self.rows])) if chosen.any() else 0

    def first(self, chosen: npt.NDArray[np.bool_]) -> Example:
        row = int(chosen[self.rows].argmax())
        return Example(int(self.lines[row]), shape(self.texts[self.rows[row]].as_py()))
