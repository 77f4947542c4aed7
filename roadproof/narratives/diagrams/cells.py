"""Where the stacks of one leg can go, each in an upright cell that touches no other.

Points are complex numbers in SVG's frame: x to the east, y to the south, the centre at 0. Dividing
one by `outward(leg)` gives its distance along the leg, and across it clockwise.
"""

import cmath
import math
from collections.abc import Iterator
from itertools import count, islice

from roadproof.narratives.diagrams.locations import Leg

CELL = complex(100, 84)
MARGIN = 6

_BETWEEN_LEGS = 14


def outward(leg: Leg) -> complex:
    """One unit along the leg, away from the centre."""
    return cmath.rect(1, math.radians(leg.bearing - 90))


def corners(cell: complex) -> list[complex]:
    """Of the cell with this centre."""
    return [cell + half / 2 for half in (CELL, -CELL, CELL.conjugate(), -CELL.conjugate())]


def band(leg: Leg, abreast: int) -> float:
    """The width of road that so many cells take up side by side."""
    along, across = (abs((step / outward(leg)).imag) for step in _steps(leg))
    return round(abreast * across + along, 3)


def on_the_road(leg: Leg, stacks: int, width: float, offset: float, start: float) -> list[complex]:
    """Cells beyond `start`, in a band whose middle is `offset` clockwise of the leg's axis."""
    out, (_, across) = outward(leg), _steps(leg)
    abreast = next(n for n in count(1) if band(leg, n + 1) > width)
    lanes = [out * offset * 1j + across * (lane - (abreast - 1) / 2) for lane in range(abreast)]

    def near(cell: complex) -> float:
        return min((corner / out).real for corner in corners(cell))

    first = out * (start - max(map(near, lanes)))
    cells = (first + row + lane for row in _rows(leg) for lane in lanes)
    return list(islice((cell for cell in cells if near(cell) > start - 1e-6), stacks))


def beside_the_road(leg: Leg, stacks: int, half: float, gaps: tuple[float, float]) -> list[complex]:
    """Cells on both sides of a road `2 * half` wide, each nearer to this leg than to another.

    `gaps` are the degrees to the next leg, anticlockwise and clockwise.
    """
    out, (_, across) = outward(leg), _steps(leg)
    clear = (half + MARGIN + band(leg, 1) / 2) / abs((across / out).imag)
    depth = range(math.isqrt(stacks) + 1)
    lanes = [across * sign * (clear + lane) for lane in depth for sign in (1, -1)]
    before, after = (cmath.rect(1, math.radians(min(gap / 2, 90))) for gap in gaps)

    def own(point: complex) -> bool:
        return min((point / out * before).imag, -(point / out / after).imag) >= _BETWEEN_LEGS

    def reach(cell: complex) -> tuple[float, float]:
        return max(abs(cell.real), abs(cell.imag)), abs((cell / out).imag)

    cells = (row + lane for row in _rows(leg) for lane in lanes)
    free = list(islice((cell for cell in cells if all(map(own, corners(cell)))), 3 * stacks))
    return sorted(sorted(free, key=reach)[:stacks], key=lambda cell: (round(cell.imag), cell.real))


def _rows(leg: Leg) -> Iterator[complex]:
    """Points along the leg, one cell apart. On a skewed leg, rows of cells so go in steps."""
    out, (along, _) = outward(leg), _steps(leg)
    return (out * row * abs(along) ** 2 / abs((along / out).real) for row in count())


def _steps(leg: Leg) -> tuple[complex, complex]:
    """A cell's two sides: the one that lies more nearly along the leg, then the other."""
    out, wide, tall = outward(leg), complex(CELL.real), CELL.imag * 1j
    return (wide, tall) if abs(out.real) > abs(out.imag) else (tall, wide)
