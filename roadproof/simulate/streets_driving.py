"""Simulated drives through a grid of streets with signals.

A driver picks a way at each junction a block ahead, and usually moves to the lane for it. Signals
run on fixed cycles. No picture shows a driver's pace, how long a wait has lasted, or when the next
delivery is due: only the track does.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from roadproof.seeds import derive_seed

STEP_S = 0.5
LANE_M = 3.2
LEFT, AHEAD, RIGHT = -1, 0, 1

Light = Literal["green", "amber", "red"]

_CYCLE_S, _GREEN_S, _AMBER_S = 84, 40, 4
_SIGNALLED = 0.4
_STOP_LINE_M = 9
_CORNER_MPS, _CROSSING_MPS = 4.5, 5.5
_BRAKING_MPS2, _HARD_BRAKING_MPS2, _ACCELERATION_MPS2 = 0.9, 3.0, 1.5
_IN_LANE = 0.85
_DELIVERY_EVERY_S, _DELIVERY_S = (52, 58), (16, 20)


@dataclass(frozen=True)
class City:
    """A square grid, with a junction at (`latitude`, `longitude`)."""

    name: str
    block_m: float
    latitude: float
    longitude: float


@dataclass(frozen=True)
class Moment:
    """The vehicle, and what lies ahead of it."""

    place: complex
    """Metres east and north of the city's first junction."""
    speed_mps: float
    junction_m: float
    lane: float
    """From `LEFT` to `RIGHT`, and in between while changing."""
    light: Light | None
    """None where the junction has no signal."""


def drive(city: City, start: float, seed: int, chance: random.Random) -> Iterator[Moment]:
    """A moment every `STEP_S` from `start`, without end. `seed` fixes the city's signals."""
    pace, turning = chance.uniform(8, 18), chance.uniform(0.4, 0.8)
    junction = complex(chance.randrange(4), chance.randrange(4))
    heading = 1j ** chance.randrange(4)
    left_m, speed, now = chance.uniform(0.3, 1) * city.block_m, pace, start
    due = start + chance.uniform(0, _DELIVERY_EVERY_S[1])
    leaving = math.inf
    lane, aside = 0.0, -1j * heading * 2 * LANE_M
    while True:
        way = chance.choice((LEFT, RIGHT)) if chance.random() < turning else AHEAD
        early = way if chance.random() < _IN_LANE else chance.choice((LEFT, AHEAD, RIGHT))
        site = random.Random(derive_seed(seed, city.name, int(junction.real), int(junction.imag)))
        signalled, phase = site.random() < _SIGNALLED, site.uniform(0, _CYCLE_S)
        through = _CORNER_MPS if way else pace if signalled else _CROSSING_MPS
        while left_m > 0:
            light = _light(now + phase + _CYCLE_S / 2 * abs(heading.real)) if signalled else None
            place = junction * city.block_m - heading * left_m + aside
            yield Moment(place, speed, left_m, lane, light)
            limit = min(pace, math.sqrt(through**2 + 2 * _BRAKING_MPS2 * max(left_m - 20, 0)))
            room = left_m - _STOP_LINE_M
            can_stop = room > -2 and speed**2 <= 2 * _HARD_BRAKING_MPS2 * max(room, 1)
            if light in ("amber", "red") and can_stop:
                limit = min(limit, math.sqrt(2 * _BRAKING_MPS2 * max(room - speed * STEP_S, 0)))
            if now >= leaving:
                due, leaving = now + chance.uniform(*_DELIVERY_EVERY_S), math.inf
            elif now >= due and leaving == math.inf:
                leaving = now + chance.uniform(*_DELIVERY_S)
            limit = min(limit, max(_BRAKING_MPS2 * (due - now), 0))
            change = limit * chance.gauss(1, 0.03) - speed
            speed += min(max(change, -_HARD_BRAKING_MPS2 * STEP_S), _ACCELERATION_MPS2 * STEP_S)
            sideways = min(speed * STEP_S / 12, 1)
            lane += ((early if left_m > 50 else way) - lane) * sideways
            aside += (-1j * heading * (lane + 2) * LANE_M - aside) * sideways
            left_m, now = left_m - speed * STEP_S, now + STEP_S
        heading *= {LEFT: 1j, AHEAD: 1, RIGHT: -1j}[way]
        junction, left_m = junction + heading, left_m + city.block_m


def _light(clock: float) -> Light:
    into = clock % _CYCLE_S
    return "green" if into < _GREEN_S - _AMBER_S else "amber" if into < _GREEN_S else "red"
