"""From one file's text to one column's declared type. Each distinct spelling is read once."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Literal

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.extracts.moments import read_moments, read_plain_moments, read_times
from roadproof.extracts.numerals import read_integers, read_numbers
from roadproof.extracts.spelling import SPACE, fold, plain, shape
from roadproof.study.columns import BLANKS, Column, ColumnType

# These can be codes or answers in their own right, but are never a number or a date.
_BLANKS_OF_VALUES = ("none", "nil", "-", "--", "—", ".", "?", "n.a.")
_TRUE = ("true", "t", "yes", "y", "1", "oui", "o", "vrai", "sim", "si", "sí", "s", "ja", "wahr")
_FALSE = ("false", "f", "no", "n", "0", "non", "faux", "não", "nao", "falso", "nein", "falsch")
_BOOLEANS = dict.fromkeys((*_TRUE, "verdadeiro", "verdadero"), True) | dict.fromkeys(_FALSE, False)

# A convention holds when this many times more cells follow it than go against it.
_MAJORITY = 20
_PLAIN_TYPES = ("integer", "number", "boolean", "date", "datetime")
_ONLY_A_POINT = re.compile(r"-?\d*\.(\d{1,2}|\d{4,})")
_GLANCE_ROWS = 16
_NULL = pa.nulls(1, pa.string())[0]  # `pa.scalar` would import pandas

Points = Literal["certain", "usual", "doubtful"]
"""Whether the point of 1.234 is decimal, going by the rest of the file."""


def _code(text: str) -> str:
    """15 for the 15.0 that a code becomes on passing through a column of floats."""
    whole = re.fullmatch(r"(-?\d+)(?:[.,](?:00?|0000+))?", plain(text))
    return whole[1] if whole else text


def _loose(text: str) -> str:
    """Equal for spellings of one code, with or without leading zeros or a full stop."""
    return re.sub(r"^0+(?=\d+$)|(?<=\w)\.$", "", fold(_code(text)))


def _without(texts: pa.Array, blanks: list[str]) -> pa.Array:
    """Null in place of the blanks, without copying the text."""
    filled = reduce(pc.and_, (pc.not_equal(texts, blank) for blank in blanks))
    if texts.offset:
        return pc.if_else(filled, texts, _NULL)
    return pa.Array.from_buffers(
        texts.type, len(texts), [filled.buffers()[1], *texts.buffers()[1:]]
    )


def _read_booleans(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    values = pa.array([_BOOLEANS.get(_loose(text or "")) for text in texts.to_pylist()], pa.bool_())
    return values, values


_READERS: dict[ColumnType, Callable[[pa.Array], tuple[pa.Array, pa.Array]]] = {
    "integer": read_numbers,
    "number": read_numbers,
    "boolean": _read_booleans,
    "time": read_times,
}


@dataclass(frozen=True)
class Example:
    """Where a kind of cell first occurs, in a form that shows nothing of a sealed record."""

    line: int
    shape: str

    def __str__(self) -> str:
        return f"line {self.line:,} has the shape {self.shape}"


class Caster:
    """Casts one column of one file, block by block, and gathers what the file shows about it.

    Numbers and dates can be read under two conventions. Cells that only one of them reads are
    evidence for it. Cells that they read differently follow the evidence so far, so a file
    whose evidence comes late is `misread` and must be cast again, after `restart`.
    """

    def __init__(self, column: Column, points: Points = "usual") -> None:
        self.column, self.points = column, points
        self._numeric = column.type in ("integer", "number")
        self._declared = {"point": 0, "comma": 1, "day-first": 0, "month-first": 1}.get(
            (column.decimal if self._numeric else column.order) or ""
        )
        documented = (*column.codes, *column.spellings.values())
        self._codes = {code: code for code in documented} | column.spellings
        self._blanks = {*BLANKS} - {fold(code) for code in self._codes}
        self._missing = {_loose(code) for code in column.missing}

        self._alike = {
            same: {same(written): code for written, code in self._codes.items()}
            for same in (fold, _loose)
        }
        self._category = lru_cache(2**18)(self._read_category)
        self._is_plain = column.type in _PLAIN_TYPES and not column.missing
        self._fixed: int | None = None
        self._truths: dict[bool, str] = {}
        self._reset()

    def _reset(self) -> None:
        self.filled = self.failed = 0
        self.first_failure: Example | None = None
        self.first_doubt: Example | None = None
        self.first_in_utc: Example | None = None
        self.first_month: Example | None = None
        self.months = 0
        self.evidence = [0, 0]
        self._doubts = Counter[str]()
        self._used: set[int] = set()

    def restart(self) -> None:
        """Forget the cells, and keep the convention that they settled."""
        self._fixed = self.convention
        self._reset()

    @property
    def convention(self) -> int | None:
        """0 for a decimal point or day first, 1 for a comma or month first; None if unsettled."""
        if self._fixed is not None:
            return self._fixed
        for side in (0, 1):
            against = self.evidence[1 - side] * _MAJORITY
            # A few slips of the pen do not overrule the study.
            if self._declared == 1 - side:
                against += self._doubts.total() // _MAJORITY
            if self.evidence[side] > against:
                return side
        usual = self._numeric and self.points != "doubtful" and not self.evidence[1]
        if self._declared is None and usual and not self._doubts[","]:
            return 0
        return self._declared

    @property
    def unsettled(self) -> bool:
        """Whether some cell has two readings and nothing chooses between them."""
        return self.first_doubt is not None and self.convention is None

    @property
    def misread(self) -> bool:
        """Whether some cell was cast under a convention that later cells overturned."""
        return bool(self._used - {self.convention or 0})

    def cast(
        self, cells: pa.Array, lines: npt.NDArray[np.int64]
    ) -> tuple[pa.Array, npt.NDArray[np.intp]]:
        """The values, and the rows whose cells were unreadable and are now blank."""
        nowhere = np.empty(0, np.intp)
        if self.column.type == "text":
            texts = pc.utf8_trim(cells, SPACE)
            return _without(texts, ["", *self.column.missing]), nowhere
        if self._is_plain and (values := self._cast_plain(cells)) is not None:
            return values, nowhere
        encoded = cells.dictionary_encode()
        texts, rows = pc.utf8_trim(encoded.dictionary, SPACE), encoded.indices
        if self.column.type == "category":
            codes = pa.array([self._category(text) for text in texts.to_pylist()], pa.string())
            kept = codes.dictionary_encode()  # DuckDB stores these faster than plain text
            return pa.DictionaryArray.from_arrays(
                kept.indices.take(rows), kept.dictionary, safe=False
            ), nowhere
        texts = self._without_blanks(texts)
        spellings = _Spellings(texts, np.asarray(rows), lines)
        values = self._read(spellings)
        filled = np.asarray(texts.is_valid())
        failed = filled & np.asarray(values.is_null())
        self.filled += spellings.count(filled)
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
            elif self._numeric:
                values = self._plain_numbers(cells)
            else:
                values = read_plain_moments(_without(cells, [""]), self.column)
        except pa.ArrowInvalid:
            self._is_plain = False  # a cast that fails is slow, and would fail again
            return None
        self.filled += 0 if values is None else len(values) - values.null_count
        return values

    def _plain_booleans(self, cells: pa.Array) -> pa.Array | None:
        if not self._truths:
            return None
        true, false = (pc.equal(cells, self._truths.get(t, str(t))) for t in (True, False))
        return true if true.true_count + false.true_count == len(cells) else None

    def _plain_numbers(self, cells: pa.Array) -> pa.Array | None:
        points = bool(self.evidence[0]) and self.convention == 0
        if not points and pc.any(pc.match_substring(cells, ".")).as_py():
            disputed = self.evidence[1] or 1 in (self._declared, self._fixed)
            if disputed or not any(map(_ONLY_A_POINT.fullmatch, cells[:_GLANCE_ROWS].to_pylist())):
                return None
            points = True
        values = _without(cells, [""]).cast(pa.float64())
        if not pc.all(pc.less(pc.abs(values), 2.0**53), min_count=0).as_py():
            return None
        values = values.cast(pa.int64()) if self.column.type == "integer" else values
        if points:
            self._used.add(0)
            self.evidence[0] += len(values) - values.null_count
        return values

    def filled_among(self, texts: pa.Array) -> pa.Array:
        """Which texts mean something other than blank."""
        if self.column.type == "category":
            return pa.array(
                [self._category(text) is not None for text in texts.to_pylist()], "bool"
            )
        return self._without_blanks(texts).is_valid()

    def _read_category(self, text: str) -> str | None:
        if text in self._codes and text not in self.column.missing:
            return self._codes[text]
        if fold(text) in self._blanks or (self._missing and _loose(text) in self._missing):
            return None
        for same, codes in self._alike.items():
            if codes and same(text) in codes:
                return codes[same(text)]
        return _code(" ".join(unicodedata.normalize("NFC", text).split()))

    def _without_blanks(self, texts: pa.Array) -> pa.Array:
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            texts = pa.array([plain(text) for text in texts.to_pylist()], pa.string())
        lower = pc.utf8_lower(texts)
        blank = pc.is_in(lower, pa.array([*BLANKS, *_BLANKS_OF_VALUES]))
        if self._missing:
            bare = pc.replace_substring_regex(lower, r"^0*(-?\d+?)([.,](00?|0000+))?$", r"\1")
            bare = pc.replace_substring(bare, ",", ".")
            missing = [code.replace(",", ".") for code in self._missing]
            blank = pc.or_(blank, pc.is_in(bare, pa.array(missing)))
        return pc.if_else(blank, _NULL, texts)

    def _read(self, spellings: "_Spellings") -> pa.Array:
        texts = spellings.texts
        if self.column.type in ("date", "datetime"):
            first, second = self._read_moments(spellings)
        else:
            first, second = _READERS[self.column.type](texts)
        if self.column.type == "boolean":
            pairs = zip(first.to_pylist(), texts.to_pylist(), strict=True)
            self._truths |= {truth: text for truth, text in pairs if truth is not None}
        if first is second:
            return first
        commas = np.asarray(pc.match_substring(texts, ",").fill_null(False)) & self._numeric
        if self._numeric and self.points == "certain":
            second = pc.if_else(~commas & np.asarray(first.is_valid()), first, second)
        reads = np.asarray(first.is_valid()), np.asarray(second.is_valid())
        doubts = np.asarray(pc.not_equal(first, second).fill_null(False))
        alone = reads[0] & ~reads[1], reads[1] & ~reads[0]
        for side in (0, 1):
            self.evidence[side] += spellings.count(alone[side])
        if doubts.any():
            self.first_doubt = self.first_doubt or spellings.first(doubts)
            with_comma = spellings.count(doubts & commas)
            self._doubts.update({",": with_comma, "": spellings.count(doubts) - with_comma})
            self._used.add(self.convention or 0)
        if self.column.type == "integer":
            first, second = read_integers(texts)
        return pc.if_else(alone[1] | (doubts & bool(self.convention)), second, first)

    def _read_moments(self, spellings: "_Spellings") -> tuple[pa.Array, pa.Array]:
        read = read_moments(spellings.texts, self.column)
        if read.unplaced.any():
            self.first_in_utc = self.first_in_utc or spellings.first(read.unplaced)
        if read.dayless.any():
            self.first_month = self.first_month or spellings.first(read.dayless)
            self.months += spellings.count(read.dayless)
        return read.day_first, read.month_first


def doubt_points(casters: Collection[Caster], delimiter: str | None) -> None:
    """Stop taking 1.234 for a fraction in a text file that looks written with decimal commas."""
    numeric = [caster for caster in casters if caster.column.type in ("integer", "number")]
    points, commas = (any(caster.evidence[side] for caster in numeric) for side in (0, 1))
    if delimiter and (commas or (delimiter == ";" and not points)):
        for caster in numeric:
            caster.points = "doubtful"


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
