"""The road plan of a location, grown until every stack has a cell of its own on its approach.

Stacks go on the incoming side of the road. Where that would print too small, the roads are drawn
narrow and each leg's stacks flank it. Points are as in `cells`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from roadproof.narratives.diagrams import cells
from roadproof.narratives.diagrams.cells import MARGIN, outward
from roadproof.narratives.diagrams.locations import Leg

DrivingSide = Literal["right", "left"]

LABEL_LENGTH = 210

_KERB_CURVE = 24
_NARROWEST_EXIT, _NARROWEST_ROAD, _FLANKED_ROAD = 52, 212, 60
_LEGIBLE, _AMPLE = 0.75, 0.85  # scales; at the first, a stack's count prints at over 6 points


@dataclass(frozen=True)
class Approach:
    """One leg as drawn. Its lines are SVG path data."""

    cells: list[complex]
    """Their centres."""
    stop_line: str
    centre_line: str
    label: complex
    """The middle of the street's name."""


@dataclass(frozen=True)
class Plan:
    """The whole location, within the box from `low` to `high`."""

    pavement: str
    kerbs: str
    approaches: dict[Leg, Approach]
    flanked: bool
    low: complex
    high: complex

    def scale(self, frame: complex) -> float:
        """The factor by which it just fits a frame of this width and height."""
        size = self.high - self.low
        return min(frame.real / size.real, frame.imag / size.imag)


def plan_roads(stacks: Mapping[Leg, int], side: DrivingSide, frame: complex) -> Plan:
    """The narrowest roads that leave room for so many stacks on each leg at a good size."""
    lanes = range(1, math.isqrt(max(stacks.values())) + 3)
    bands = sorted({cells.band(leg, abreast) for leg in stacks for abreast in lanes})
    least = max(cells.band(leg, 1) for leg in stacks)
    plans = [_plan(stacks, side, band) for band in bands if band >= least]
    best = max(plan.scale(frame) for plan in plans)
    if best < _LEGIBLE and (flanked := _plan(stacks, side, None)).scale(frame) > best:
        return flanked
    return next(plan for plan in plans if plan.scale(frame) >= min(0.95 * best, _AMPLE))


def _plan(stacks: Mapping[Leg, int], side: DrivingSide, band: float | None) -> Plan:
    """`band` is the width that stacks take of each road. With none, they flank it."""
    legs = sorted(stacks, key=lambda leg: leg.bearing)
    half = (
        max(band + 2 * MARGIN + _NARROWEST_EXIT, _NARROWEST_ROAD) if band else _FLANKED_ROAD
    ) / 2
    gaps = [(legs[n + 1 - len(legs)].bearing - a.bearing) % 360 or 360 for n, a in enumerate(legs)]
    incoming = -1 if side == "right" else 1  # the side of a leg, clockwise, on which traffic comes
    divide = incoming * (half - band - 2 * MARGIN) if band else 0
    approaches, ends, bounds = {}, [], [complex(half, half), -complex(half, half)]
    for number, leg in enumerate(legs):
        out, around = outward(leg), (gaps[number - 1], gaps[number])
        stop = max(half, *(_fork(half, gap) for gap in around)) + _KERB_CURVE / 2
        if band:
            offset = incoming * (half - MARGIN - band / 2)
            centres = cells.on_the_road(leg, stacks[leg], band, offset, stop + MARGIN)
        else:
            centres = cells.beside_the_road(leg, stacks[leg], half, around)
        corners = [corner for centre in centres for corner in cells.corners(centre)]
        end = max([stop + LABEL_LENGTH, *((one / out).real for one in corners)]) + 2 * MARGIN
        inner = out * complex(stop, divide)
        approaches[leg] = Approach(
            centres,
            _path("ML", inner, out * complex(stop, incoming * half)),
            _path("ML", inner, out * complex(end, divide)) if band else "",
            out * complex((stop + end) / 2, (divide - incoming * half) / 2 if band else 0),
        )
        ends.append(end)
        bounds += [*corners, out * complex(end, half), out * complex(end, -half)]
    kerbs = _kerbs(legs, ends, gaps, half)
    xs, ys = [point.real for point in bounds], [point.imag for point in bounds]
    low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
    pavement = kerbs[0] + "".join("L" + kerb[1:] for kerb in kerbs[1:]) + "Z"
    return Plan(pavement, "".join(kerbs), approaches, not band, low, high)


def _kerbs(
    legs: Sequence[Leg], ends: Sequence[float], gaps: Sequence[float], half: float
) -> list[str]:
    """One from the end of each leg, round the corner, to the end of the next clockwise."""
    kerbs = []
    for number, gap in enumerate(gaps):
        following = (number + 1) % len(legs)
        out, onward = outward(legs[number]), outward(legs[following])
        if gap < 180:
            corner = out * complex(_fork(half, gap), half)
            bend = _path("LQ ", corner + out * _KERB_CURVE, corner, corner + onward * _KERB_CURVE)
        else:
            arc = f"A{half:.1f} {half:.1f} 0 0 1"
            bend = _path("L", out * half * 1j) + arc + _path(" ", onward * half * -1j)
        first, last = out * complex(ends[number], half), onward * complex(ends[following], -half)
        kerbs.append(_path("M", first) + bend + _path("L", last))
    return kerbs


def _fork(half: float, gap: float) -> float:
    """How far out the kerbs of two legs meet."""
    return half / math.tan(math.radians(gap / 2)) if gap < 180 else 0


def _path(commands: str, *points: complex) -> str:
    pairs = zip(commands, points, strict=True)
    return "".join(f"{command}{point.real:z.1f},{point.imag:z.1f}" for command, point in pairs)
