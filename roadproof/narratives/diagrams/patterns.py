"""What is drawn for a crash. Crashes with equal patterns are alike, and are stacked."""

from dataclasses import dataclass
from typing import Literal

from roadproof.narratives.configurations import Configuration
from roadproof.narratives.diagrams.crashes import Crash
from roadproof.narratives.diagrams.locations import COMPASS, Leg, Location, bearing_from
from roadproof.narratives.reading import Direction, Movement, Vehicle

Reason = Literal["no location", "no direction", "no such leg", "entered twice"]

# A crash is drawn on the approach of the vehicle whose movement comes first here.
_PRECEDENCE: tuple[Movement, ...] = (
    *("backing", "u_turn", "left_turn", "right_turn", "lane_change", "passing", "curve"),
    *("straight", "stopped", "parked"),
)


@dataclass(frozen=True)
class Pattern:
    """Slowing, and a movement that is not stated, are both drawn as `straight`."""

    leg: Leg
    configuration: str | None
    movement: Movement
    other: Movement | None
    """Of the second vehicle, if there is one. If both head the same way, it is the one behind."""
    turn: float | None
    """The second vehicle's heading, in degrees clockwise of the first's, if it is known."""
    pedestrian: bool
    cyclist: bool

    def order(self) -> tuple[object, ...]:
        """Sorts clockwise by leg, then by configuration."""
        rest = (self.movement, self.other or "", self.turn is None, self.turn or 0)
        return (self.leg.bearing, self.configuration or "", self.pedestrian, self.cyclist, *rest)


def pattern_of(crash: Crash, location: Location, rules: Configuration) -> Pattern | Reason:
    """Only the first impact is drawn. One vehicle with a heading and a leg is enough."""
    vehicles = list(crash.vehicles[:2])
    if rules.vehicles == "one":
        parked = [one for one in vehicles if _shape(one) == "parked"]
        vehicles = [one for one in vehicles if one not in parked][:1] + parked
    parties = list(zip(vehicles, _headings(vehicles, rules), strict=True))
    in_line = len(parties) == 2 and parties[0][1] == parties[1][1]
    parties.sort(key=lambda party: _rank(party[0], in_line))
    for number, (vehicle, heading) in enumerate(parties):
        if heading is None or (leg := location.approach(heading)) is None:
            continue
        other, turn = None, None
        if len(parties) == 2:
            second, its_heading = parties[1 - number]
            other = _shape(second)
            if its_heading and other != "parked":
                its_leg = location.approach(its_heading)
                bearing = its_leg.bearing if its_leg else bearing_from(its_heading)
                turn = (bearing - leg.bearing) % 360
        people = bool(crash.pedestrian), bool(crash.cyclist)
        return Pattern(leg, crash.configuration, _shape(vehicle), other, turn, *people)
    return "no such leg" if any(heading for _, heading in parties) else "no direction"


def _headings(vehicles: list[Vehicle], rules: Configuration) -> list[Direction | None]:
    """One heading gives the other, where the configuration allows only `same` or `opposite`."""
    stated = [None if _shape(one) == "parked" else one.direction.value for one in vehicles]
    known = next(filter(None, stated), None)
    if known is None or rules.headings not in (["same"], ["opposite"]):
        return stated
    implied = known if rules.headings == ["same"] else COMPASS[COMPASS.index(known) - 4]
    return [heading or implied for heading in stated]


def _shape(vehicle: Vehicle) -> Movement:
    movement = vehicle.movement.value
    return "straight" if movement is None or movement == "slowing" else movement


def _rank(vehicle: Vehicle, in_line: bool) -> tuple[object, ...]:
    shape, impact = _shape(vehicle), vehicle.impact.value
    if in_line:  # the one ahead
        ahead = (impact != "rear", impact == "front", shape == "straight")
        return (shape == "parked", *ahead, _PRECEDENCE.index(shape))
    return (_PRECEDENCE.index(shape), impact != "front", impact is not None)
