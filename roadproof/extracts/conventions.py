"""Which of two conventions one column of one file follows.

Side 0 is a decimal point or day first, and side 1 a decimal comma or month first. Cells that only
one side reads are evidence for it. Cells that they read differently are doubts.
"""

from collections import Counter
from collections.abc import Collection
from typing import Literal

from roadproof.extracts.spelling import Example
from roadproof.study.columns import Column

_MAJORITY = 20  # a side holds when this many times more cells follow it than go against it
_SIDES = {"point": 0, "comma": 1, "day-first": 0, "month-first": 1}

Points = Literal["certain", "usual", "doubtful"]
"""Whether the point of 1.234 is decimal, going by the rest of the file."""


class Convention:
    """Doubts follow the evidence so far, so a file whose evidence comes late is `misread`."""

    def __init__(self, column: Column, points: Points, fixed: int | None = None) -> None:
        self.column, self.points, self._fixed = column, points, fixed
        self.numeric = column.type in ("integer", "number")
        self._declared = _SIDES.get((column.decimal if self.numeric else column.order) or "")
        self.evidence = [0, 0]
        self.first_doubt: Example | None = None
        self._doubts = Counter[str]()
        self._used: set[int] = set()

    @property
    def side(self) -> int | None:
        """The one that the cells so far, or else the study, settle on."""
        if self._fixed is not None:
            return self._fixed
        for side in (0, 1):
            against = self.evidence[1 - side] * _MAJORITY
            # A few slips of the pen do not overrule the study.
            if self._declared == 1 - side:
                against += self._doubts.total() // _MAJORITY
            if self.evidence[side] > against:
                return side
        usual = self.numeric and self.points != "doubtful" and not self.evidence[1]
        if self._declared is None and usual and not self._doubts[","]:
            return 0
        return self._declared

    @property
    def disputed(self) -> bool:
        """Whether anything speaks for side 1."""
        return bool(self.evidence[1]) or 1 in (self._declared, self._fixed)

    @property
    def unsettled(self) -> bool:
        """Whether some cell has two readings and nothing chooses between them."""
        return self.first_doubt is not None and self.side is None

    @property
    def misread(self) -> bool:
        """Whether some cell was read on a side that later cells overturned."""
        return bool(self._used - {self.side or 0})

    def doubt(self, first: Example, cells: int, with_comma: int) -> None:
        """Count cells that have two readings, and are now read on the present side."""
        self.first_doubt = self.first_doubt or first
        self._doubts.update({",": with_comma, "": cells - with_comma})
        self._used.add(self.side or 0)

    def read_with_points(self, cells: int) -> None:
        """Count a block that was read with decimal points, on the evidence of some of it."""
        self._used.add(0)
        self.evidence[0] += cells


def doubt_points(conventions: Collection[Convention], delimiter: str | None) -> None:
    """Stop taking the point of 1.000 for decimal where a text file may group thousands with it."""
    numeric = [one for one in conventions if one.numeric and delimiter]
    points, commas = (any(one.evidence[side] for one in numeric) for side in (0, 1))
    for one in numeric:
        if commas or (not points and (delimiter == ";" or one.column.type == "integer")):
            one.points = "doubtful"
