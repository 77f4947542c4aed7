"""The arrows and symbols of a stack, within 33 units of the point of impact, which is at 0.

An arrow is drawn for a vehicle that comes up the page, and is then turned to its heading.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import product

from roadproof.narratives.configurations import Configuration, Symbol
from roadproof.narratives.diagrams.locations import angle_between
from roadproof.narratives.diagrams.patterns import Pattern
from roadproof.narratives.diagrams.plan import DrivingSide
from roadproof.narratives.reading import Movement


@dataclass(frozen=True)
class Shape:
    """An arrow from `tail` to `tip`, where it points `angle` degrees clockwise of up."""

    words: str
    shaft: str
    tail: complex
    tip: complex
    angle: float = 0
    hollow: bool = False
    span: tuple[float, float] = (0, 0)
    """Its least and greatest x."""


SHAPES: dict[Movement, Shape] = {
    "straight": Shape("Straight, slowing or not stated", "M0,31V14", 31j, 8j),
    "stopped": Shape("Stopped", "M0,26V16M-4,26H4", 26j, 8j, hollow=True),
    "left_turn": Shape("Left turn", "M24,20V9Q24,0 14,0", 24 + 20j, 8, -90, span=(8, 24)),
    "right_turn": Shape("Right turn", "M-24,20V9Q-24,0 -14,0", -24 + 20j, -8, 90, span=(-24, -8)),
    "u_turn": Shape("U-turn", "M25,14V-3A7,7 0 0 0 11,-3V0", 25 + 14j, 11 + 7j, 180, span=(8, 25)),
    "lane_change": Shape("Lane change", "M15,28V19L8,11", 15 + 28j, 4.5 + 6.5j, -40, span=(4, 15)),
    "passing": Shape("Passing", "M-3,31V28L-15,20V16L-9,10", -3 + 31j, -5 + 6j, 45, span=(-15, -3)),
    "backing": Shape("Backing", "M0,-31V-14M-4,-25L4,-29M-4,-20L4,-24", -31j, -8j, 180),
    "curve": Shape("On a curve", "M0,31C10,26 -9,22 0,17V14", 31j, 8j, span=(-3, 3)),
    "parked": Shape("Parked", "M-5,11H5V29H-5ZL5,29", 29j, 11j, span=(-4, 4)),
}
SYMBOLS: dict[Symbol, str] = {
    "bar": "M-7,0H7",
    "double_bar": "M-2.2,-8V8M2.2,-8V8",
    "cross": "M-4.5,-4.5L4.5,4.5M4.5,-4.5L-4.5,4.5",
    "circle": "M-5,0a5,5 0 1 0 10,0a5,5 0 1 0 -10,0",
    "zigzag": "M-2.5,-9L2.5,-4.5L-2.5,0L2.5,4.5L-2.5,9",
    "square": "M-4.5,-4.5H4.5V4.5H-4.5Z",
    "triangle": "M0,-5.5L5.5,4H-5.5Z",
    "diamond": "M0,-6L6,0L0,6L-6,0Z",
}

_GAP = 10
_CROSS_THE_ROAD = ("u_turn", "passing")  # these are mirrored where traffic keeps left


@dataclass(frozen=True)
class Arrow:
    """A shape, with the SVG transform that puts it in its place."""

    movement: Movement
    heading: float
    transform: str


def arrow(movement: Movement, heading: float, side: DrivingSide, shift: complex = 0) -> Arrow:
    """`shift` is in the vehicle's own frame, before it is turned."""
    mirror = " scale(-1 1)" if _mirrored(movement, side) else ""
    moved = f"translate({shift.real:z.1f} {shift.imag:z.1f})"
    return Arrow(movement, heading % 360, f"rotate({heading % 360:g}) {moved}{mirror}")


def arrows(pattern: Pattern, rules: Configuration, side: DrivingSide) -> list[Arrow]:
    """Two arrows go nose to tail, flank by flank, or both to the point of impact."""
    heading, first, second = pattern.leg.bearing + 180, pattern.movement, pattern.other
    if second == "parked":
        return [arrow(first, heading, side), arrow(second, _onward(pattern) + 180, side)]
    if second is None or pattern.turn is None:
        return [arrow(first, heading, side)]
    planes = {plane for pair in rules.impacts for plane in pair}
    same, opposite = (angle_between(pattern.turn, line) < 30 for line in (0, 180))
    if same and planes and planes <= {"front", "rear"}:
        ahead = 0 if first == "backing" else -_ends(first, side)[0] - 6j
        behind = {"left_turn": 9j - 8, "right_turn": 9j + 8, "backing": 39j, "u_turn": 14j - 14}
        shifts = (ahead, behind.get(second, 0))
    elif same:
        on_right = sum(_span(first, side)) >= sum(_span(second, side))
        shifts = (_beside(first, side, on_right), _beside(second, side, not on_right))
    elif opposite and planes and planes <= {"side", "left", "right"}:
        shifts = (_beside(first, side, side == "right"), _beside(second, side, side == "right"))
    else:
        shifts = _converging(first, second, cmath.rect(1, math.radians(pattern.turn)), side)
    return [
        arrow(first, heading, side, shifts[0]),
        arrow(second, heading + pattern.turn, side, shifts[1]),
    ]


def centred(movement: Movement, side: DrivingSide) -> complex:
    """The shift that puts an arrow's middle at 0."""
    tail, tip = _ends(movement, side)
    top = -10 if movement == "u_turn" else tip.imag
    return -complex(sum(_span(movement, side)), tail.imag + top) / 2


def beyond(pattern: Pattern) -> complex:
    """Where whatever was hit goes, if it has no arrow: straight on from the point of impact."""
    return cmath.rect(20, math.radians(_onward(pattern) - 90))


def _onward(pattern: Pattern) -> float:
    angle = 0 if pattern.movement in _CROSS_THE_ROAD else SHAPES[pattern.movement].angle
    return pattern.leg.bearing + 180 + angle


def _beside(movement: Movement, side: DrivingSide, on_right: bool) -> complex:
    least, greatest = _span(movement, side)
    return complex(_GAP - least if on_right else -_GAP - greatest, centred(movement, side).imag)


def _converging(
    first: Movement, second: Movement, turn: complex, side: DrivingSide
) -> tuple[complex, complex]:
    """Arrows that would cover one another, as in a merge, are set either side of the symbol."""
    ends = product(_ends(first, side), _ends(second, side))
    if all(abs(cmath.phase(one / (other * turn))) > math.radians(32) for one, other in ends):
        return 0, 0
    own, others = centred(first, side), centred(second, side)
    across = 1j * turn * cmath.rect(1, math.radians(SHAPES[second].angle - 90))
    apart = across * math.copysign(1, ((others * turn - own) / across).real)
    return own + _room(first) * apart, others - _room(second) * apart / turn


def _room(movement: Movement) -> float:
    return _GAP + 2 if SHAPES[movement].span == (0, 0) else 2 * _GAP + 1


def _mirrored(movement: Movement, side: DrivingSide) -> bool:
    return side == "left" and movement in _CROSS_THE_ROAD


def _ends(movement: Movement, side: DrivingSide) -> list[complex]:
    shape = SHAPES[movement]
    return [
        -end.conjugate() if _mirrored(movement, side) else end for end in (shape.tail, shape.tip)
    ]


def _span(movement: Movement, side: DrivingSide) -> tuple[float, float]:
    least, greatest = SHAPES[movement].span
    return (-greatest, -least) if _mirrored(movement, side) else (least, greatest)
