"""When two pieces of text count as the same, and how to speak of a cell without showing it."""

import re
import unicodedata
from dataclasses import dataclass

# Unicode's white space, with the invisible marks that the web and DOS leave behind.
SPACE = (
    " \t\n\r\v\f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u200e\u200f\u2028\u2029\u202f\u205f\u2060\u3000\ufeff\x1a"
)

_SIGNS = str.maketrans("−–’٫٬", "--'.'", "\u200e\u200f\u061c")


def tidy(header: str) -> str:
    """A header without stray spaces, line breaks and enclosing quotes."""
    return " ".join(unicodedata.normalize("NFC", header).strip(SPACE + '"').split())


def fold(text: str) -> str:
    """Equal for texts that differ only in case, spacing or the script of their digits."""
    return " ".join(plain(text).casefold().split())


def plain(text: str) -> str:
    """The text with ASCII digits, signs and spaces in place of those of other scripts."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", re.sub("[²³¹⁰-⁹]", r"^\g<0>", text))
    return _narrow(text.translate(_SIGNS))


def _narrow(text: str) -> str:
    """The text with ASCII in place of other scripts' digits and full-width letters, and no more."""
    if text.isascii():
        return text
    text = re.sub("[\uff01-\uff5e]+", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0])), text)


def code_of(text: str) -> str:
    """An undeclared code as it is kept: 15 for the 15.0 that a column of floats makes of it."""
    text = " ".join(_narrow(unicodedata.normalize("NFC", text)).split())
    whole = re.fullmatch(r"(-?\d+)(?:[.,](?:00?|0000+))?", plain(text))
    return whole[1] if whole else text


def loose(text: str) -> str:
    """Equal for spellings of one code: any case, leading zeros, decimal mark or full stop."""
    pointed = re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", fold(code_of(text)))
    return re.sub(r"^0+(?=\d+$)|(?<=\w)\.$", "", pointed)


def shape(cell: str) -> str:
    """Digits as 9 and words as `a`, since the cell may belong to a sealed record."""
    masked = re.sub(r"\d", "9", re.sub(r"[^\d\s.,:;/+%$()<>=-]+", "a", cell))
    return re.sub(r"a(\s+a)+", "a", masked)[:30]


@dataclass(frozen=True)
class Example:
    """Where a kind of cell first occurs, in a form that shows nothing of a sealed record."""

    line: int
    shape: str

    def __str__(self) -> str:
        return f"line {self.line:,} has the shape {self.shape}"
