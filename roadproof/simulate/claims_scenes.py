"""Invented intersections, and the simulated crashes that their legs allow."""

from dataclasses import dataclass
from random import Random
from typing import get_args

from roadproof.narratives.reading import Direction, Impact, Movement


@dataclass(frozen=True)
class Intersection:
    """Each leg is a bearing from the centre, with its street."""

    name: str
    alias: str
    legs: dict[int, str]
    weight: int


def _crossroads(first: str, second: str, alias: str, weight: int, skew: int = 0) -> Intersection:
    legs = {0: first, 90 - skew: second, 180: first, 270 - skew: second}
    return Intersection(f"{first} & {second}", alias, legs, weight)


INTERSECTIONS = (
    _crossroads("Alderwick St", "Tamsin Ave", "Alderwick Plaza lights", 30),
    _crossroads("Brindle Rd", "Ossery Way", "Hwy 904 & Brindle Rd", 22, skew=40),
    _crossroads("Corvane St", "Tamsin Ave", "Corvane School crossing", 20),
    _crossroads("Dunmarrow Dr", "Pellam Blvd", "Pellam Depot corner", 14),
    Intersection(
        "Elsworthy Rd & Quillon Ave",
        "foot of Elsworthy",
        {90: "Quillon Ave", 180: "Elsworthy Rd", 270: "Quillon Ave"},
        14,
    ),
)


@dataclass(frozen=True)
class Party:
    """One vehicle's part in a crash. `offset` is its leg, in degrees clockwise of the first's."""

    movement: Movement
    impact: Impact
    offset: int = 0


@dataclass(frozen=True)
class Scene:
    """A kind of crash. The first party strikes the second, or else the `obstacle`."""

    configuration: str
    weight: float
    parties: tuple[Party, ...]
    obstacle: str | None = None


_AHEAD = Party("straight", "front")
SCENES = (
    Scene("rear_end", 20, (_AHEAD, Party("stopped", "rear"))),
    Scene("rear_end", 9, (_AHEAD, Party("slowing", "rear"))),
    Scene("rear_end", 4, (Party("right_turn", "front"), Party("right_turn", "rear"))),
    Scene("rear_end", 2, (Party("backing", "rear"), Party("stopped", "front"))),
    Scene("side_impact", 7, (_AHEAD, Party("straight", "right", 90))),
    Scene("side_impact", 7, (_AHEAD, Party("straight", "left", 270))),
    Scene("side_impact", 10, (_AHEAD, Party("left_turn", "right", 180))),
    Scene("side_impact", 3, (_AHEAD, Party("right_turn", "left", 270))),
    Scene("side_impact", 1, (_AHEAD, Party("u_turn", "left"))),
    Scene("sideswipe_same", 6, (Party("lane_change", "left"), Party("straight", "right"))),
    Scene("sideswipe_same", 5, (Party("lane_change", "right"), Party("straight", "left"))),
    Scene("sideswipe_same", 2, (Party("passing", "right"), Party("slowing", "left"))),
    Scene("sideswipe_same", 2, (Party("left_turn", "right"), Party("left_turn", "left"))),
    Scene("sideswipe_opposite", 5, (Party("straight", "left"), Party("straight", "left", 180))),
    Scene("head_on", 3, (_AHEAD, Party("straight", "front", 180))),
    Scene("head_on", 2, (Party("left_turn", "front"), Party("straight", "front", 180))),
    Scene("single_vehicle", 4, (_AHEAD,), "object"),
    Scene("single_vehicle", 1, (Party("backing", "rear"),), "object"),
    Scene("single_vehicle", 2, (Party("left_turn", "front"),), "pedestrian"),
    Scene("single_vehicle", 1.5, (Party("right_turn", "front"),), "pedestrian"),
    Scene("single_vehicle", 2.5, (Party("right_turn", "right"),), "cyclist"),
)

_EXITS: dict[Movement, int] = {"left_turn": 90, "right_turn": 270, "straight": 180}


def draw_scene(rng: Random, place: Intersection) -> tuple[Scene, list[int]]:
    """A crash, with the leg on which each party came. No party enters or leaves by a missing leg."""
    while True:
        scene = rng.choices(SCENES, [scene.weight for scene in SCENES])[0]
        first = rng.choices(list(place.legs), range(len(place.legs) + 1, 1, -1))[0]
        legs = [_leg(place, first + party.offset) for party in scene.parties]
        found = [leg for leg in legs if leg is not None]
        if len(found) == len(legs) and all(
            _leg(place, leg + _EXITS.get(party.movement, 0)) is not None
            for leg, party in zip(found, scene.parties, strict=True)
        ):
            return scene, found


def heading(leg: int) -> Direction:
    """The compass heading of a vehicle that comes in on this leg."""
    return get_args(Direction)[round((leg + 180) / 45) % 8]


def _leg(place: Intersection, bearing: int) -> int | None:
    return next((leg for leg in place.legs if abs((leg - bearing + 180) % 360 - 180) < 45), None)
