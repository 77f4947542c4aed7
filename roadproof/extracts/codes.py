"""Which of a column's texts mean blank, and which code each of the others stands for."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.extracts.spelling import SPACE, code_of, fold, loose, plain
from roadproof.study.columns import BLANKS, Column

# These can be codes or answers in their own right, but are never a number or a date.
_BLANKS_OF_VALUES = ("none", "nil", "-", "--", "—", ".", "?", "n.a.")
# Only as programs write them, since Nan and Nat can be names.
_BLANKS_OF_TEXT = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "null", "\\N")
_NULL = pa.nulls(1, pa.string())[0]  # `pa.scalar` would import pandas


def in_ascii(texts: pa.Array) -> pa.Array:
    """Each text made `plain`."""
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return texts
    return pa.array([text and plain(text) for text in texts.to_pylist()], pa.string())


def only(texts: pa.Array, filled: pa.Array) -> pa.Array:
    """Null in place of the others, without copying the text."""
    if texts.offset:
        return pc.if_else(filled, texts, _NULL)
    return pa.Array.from_buffers(
        texts.type, len(texts), [filled.buffers()[1], *texts.buffers()[1:]]
    )


class Codebook:
    """A column's `codes`, `spellings` and `missing`, with the blanks that every column has."""

    def __init__(self, column: Column) -> None:
        self._column = column
        documented = (*column.codes, *column.spellings.values())
        self._codes = {code: code for code in documented} | column.spellings
        self._blanks = {*BLANKS} - {fold(code) for code in self._codes}
        self._missing = {loose(code) for code in column.missing}
        negatives = [code[1:] for code in self._missing if code.startswith("-")]
        self._missing |= {form.format(one) for one in negatives for form in ("({})", "{}-")}
        self._alike = {
            same: {same(written): code for written, code in self._codes.items()}
            for same in (fold, loose)
        }
        self.code = lru_cache(2**18)(self._code)

    def _code(self, text: str) -> str | None:
        if text in self._codes and text not in self._column.missing:
            return self._codes[text]
        blank = fold(text) in self._blanks and text not in ("NAT", "Nat")  # a road or a name
        if blank or (self._missing and loose(text) in self._missing):
            return None
        for same, codes in self._alike.items():
            if codes and same(text) in codes:
                return codes[same(text)]
        return code_of(text)

    def texts(self, cells: pa.Array) -> pa.Array:
        """Cells of a `text` column, trimmed, with null for the blanks."""
        texts = pc.utf8_trim(cells, SPACE)
        blanks = [one for one in _BLANKS_OF_TEXT if fold(one) in self._blanks]
        filled = np.asarray(pc.binary_length(texts)) > max(map(len, _BLANKS_OF_TEXT))
        short = np.flatnonzero(~filled)
        filled[short] = ~np.asarray(pc.is_in(texts.take(short), pa.array(blanks, pa.string())))
        if missing := [code.lower() for code in self._column.missing]:
            filled &= ~np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(missing)))
        return only(texts, pa.array(filled))

    def values(self, texts: pa.Array) -> pa.Array:
        """Trimmed texts of a column of numbers, dates or the like, in ASCII, with null for blanks."""
        texts = in_ascii(texts)
        lower = pc.utf8_lower(texts)
        blank = pc.is_in(lower, pa.array([*BLANKS, *_BLANKS_OF_VALUES]))
        if self._missing:
            bare = pc.replace_substring_regex(lower, r"^0*(-?\d+?)([.,](00?|0000+))?$", r"\1")
            bare = pc.replace_substring(bare, ",", ".")
            missing = [code.replace(",", ".") for code in self._missing]
            blank = pc.or_(blank, pc.is_in(bare, pa.array(missing)))
        return pc.if_else(blank, _NULL, texts)
