"""Which of two deliveries is the newer, by their names. A file's own clock is never asked, since
copying resets it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Self

_YEAR = r"(?:19|20)\d\d"
# A month or a day may have one digit only after a separator.
_MONTH = r"[-_./]?(0[1-9]|1[0-2]|(?<!\d)[1-9](?!\d))"
_DAY = r"[-_./]?([0-3]\d|(?<!\d)[1-9])"
_YEAR_LAST = re.compile(rf"(?<!\d)\d\d?[-_.]\d\d?[-_.]{_YEAR}(?![-_.]\d\d(?!\d))(?!\d)")
_DATE = re.compile(rf"(?<!\d)({_YEAR}){_MONTH}(?:{_DAY})?(?!\d)")
_EXTENSIONS = re.compile(r"(\.[a-z][a-z0-9]{0,6})+$")
_EDITION = re.compile(r"[-_. ](?:v|r|rev|version)[-_. ]?(\d{1,3})$")


@dataclass(frozen=True, order=True)
class FileName:
    """A file's name, as far as it says when the file was issued. Sorting puts the oldest first."""

    rank: int
    """The first pattern of `revisions.order` that it matches. Other files come after those."""
    date: tuple[int, ...]
    """The latest date in it, written year first, to the month or the day."""
    numbers: tuple[int, ...]
    edition: int
    """The 2 of `_v2`. A name without one is the first."""
    words: tuple[str, ...]
    name: str

    @classmethod
    def of(cls, name: str, order: Sequence[str]) -> Self:
        """The name, taken apart."""
        ranks = (at for at, pattern in enumerate(order) if is_named(name, pattern))
        stem = _EXTENSIONS.sub("", name.lower())
        edition = _EDITION.search(stem)
        stem = _EDITION.sub("", stem)
        dates = _DATE.findall(_YEAR_LAST.sub("", stem))
        return cls(
            next(ranks, len(order)),
            max((tuple(int(part) for part in date if part) for date in dates), default=()),
            tuple(map(int, re.findall(r"\d+", stem))),
            int(edition[1]) if edition else 1,
            tuple(re.findall(r"[^\W\d_]+", stem)),
            name,
        )

    def is_dated_apart(self, other: Self) -> bool:
        """Whether `order`, or the dates in the two names, say which is newer."""
        return self.rank != other.rank or any(
            ours != theirs for ours, theirs in zip(self.date, other.date, strict=False)
        )

    def is_ordered_with(self, other: Self) -> bool:
        """Whether the names leave no doubt which is newer, however their numbers are read."""
        if self.is_dated_apart(other):
            return True
        if (self.date, self.words, len(self.numbers)) != (
            other.date,
            other.words,
            len(other.numbers),
        ):
            return False
        pairs = list(zip(self.numbers, other.numbers, strict=True))
        differing = [at for at, (ours, theirs) in enumerate(pairs) if ours != theirs]
        if not differing:
            return self.edition != other.edition
        first, years = (
            differing[0],
            [at for at, pair in enumerate(pairs) if all(map(_is_year, pair))],
        )
        # Such as 1220 or 01022021, which may be a month and year or a day-first date.
        packed = first not in years and 1000 <= max(pairs[first]) < 10**8
        year_first = first in years or (bool(years) and years[-1] < first)
        return not packed and (len(differing) == 1 or year_first)


def is_named(name: str, pattern: str) -> bool:
    """Whether a pattern matches a file's name, or the last part of it."""
    return any(
        one == pattern or fnmatch(one.lower(), pattern.lower())
        for one in (name, name.rpartition("/")[2])
    )


def _is_year(number: int) -> bool:
    return 1900 <= number < 2100
