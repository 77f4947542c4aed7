"""Whether what a narrative states agrees with a configuration's rules."""

from dataclasses import dataclass
from typing import Literal, get_args

from roadproof.narratives.configurations import Configuration, Headings
from roadproof.narratives.reading import Direction, Impact, Movement, Reading

Aspect = Literal["vehicles", "headings", "movements", "impacts", "involves"]
ASPECTS: tuple[Aspect, ...] = get_args(Aspect)

_BEARINGS = {name: 45 * place for place, name in enumerate(get_args(Direction))}


@dataclass(frozen=True)
class Facts:
    """The first impact, in the terms of a configuration's rules. None is not stated."""

    vehicles: Literal["one", "several"] | None
    headings: Headings | None
    movements: tuple[Movement | None, ...]
    impacts: tuple[Impact | None, Impact | None]
    involves: tuple[str, ...]

    @property
    def turning(self) -> bool:
        return any(one in ("left_turn", "right_turn", "u_turn") for one in self.movements)


def degrees_between(first: Direction, second: Direction) -> int:
    """The clockwise turn from one heading to the other, from 0 to 315."""
    return (_BEARINGS[second] - _BEARINGS[first]) % 360


def facts_of(reading: Reading) -> Facts:
    """Headings 45° from parallel, as on a bend or at a skewed junction, have no relation."""
    count = reading.in_first_impact or _count(reading)
    pair = reading.vehicles[: 1 if count == 1 else 2]
    first, second = [*(one.direction.value for one in pair), None, None][:2]
    relations: dict[int, Headings] = {0: "same", 90: "crossing", 180: "opposite", 270: "crossing"}
    planes = [*(one.impact.value for one in pair), None, None]
    people = {"pedestrian": reading.pedestrian, "cyclist": reading.cyclist}
    return Facts(
        vehicles=None if count is None else "one" if count == 1 else "several",
        headings=relations.get(degrees_between(first, second)) if first and second else None,
        movements=tuple(one.movement.value for one in reading.vehicles[:2]),
        impacts=(planes[0], planes[1]),
        involves=tuple(kind for kind, stated in people.items() if stated.value),
    )


def _count(reading: Reading) -> int | None:
    pair = reading.vehicles[:2]
    if len(pair) == 1 or any(one.movement.value == "parked" for one in pair):
        return 1
    return 2 if pair and all(one.impact.value for one in pair) else None


def agrees(facts: Facts, configuration: Configuration, aspect: Aspect) -> bool | None:
    """None if the configuration has no such rule, or the narrative says too little to apply it."""
    if not getattr(configuration, aspect):
        return None
    match aspect:
        case "vehicles":
            return facts.vehicles and facts.vehicles == configuration.vehicles
        case "headings":
            return facts.headings and facts.headings in configuration.headings
        case "movements":
            if any(one in configuration.movements for one in facts.movements):
                return True
            return False if facts.movements and all(facts.movements) else None
        case "impacts":
            if not any(facts.impacts):
                return None
            return any(
                all(map(_fits, planes, pair))
                for pair in configuration.impacts
                for planes in (facts.impacts, facts.impacts[::-1])
            )
        case "involves":
            return configuration.involves in facts.involves


def _fits(stated: Impact | None, allowed: Impact) -> bool:
    both = {stated, allowed}
    return stated in (None, allowed) or both in ({"side", "left"}, {"side", "right"})
