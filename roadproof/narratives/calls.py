"""A reading as flat *calls*, the unit that a sheet column or a reviewer can overrule.

A call is named `configuration`, `pedestrian`, `cyclist`, or `<vehicle>.<field>` such as
`IV.direction`. Its value is text, or None for "not stated".
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from roadproof.narratives.reading import Direction, Impact, Movement, Reading, Stated, Vehicle

CONFIGURATION = "configuration"
INVOLVED = ("pedestrian", "cyclist")
VEHICLE_FIELDS: dict[str, tuple[str, ...]] = {
    "direction": get_args(Direction),
    "movement": get_args(Movement),
    "impact": get_args(Impact),
}

_YES_OR_NO = {"yes": "y true 1 x", "no": "n false 0"}
# Other words for a field's values, without their spaces and punctuation.
_SPELLINGS = {
    **dict.fromkeys(INVOLVED, _YES_OR_NO),
    "direction": {name: re.sub(r"orth|outh|ast|est", "", name) for name in get_args(Direction)},
    "movement": {
        "straight": "straightahead goingstraight proceedingstraight through thru",
        "slowing": "stopping slowingstopping",
        "stopped": "stoppedintraffic",
        "left_turn": "left lt turningleft makingleftturn",
        "right_turn": "right rt turningright makingrightturn",
        "u_turn": "makinguturn",
        "lane_change": "changinglanes",
        "passing": "overtaking",
        "backing": "backingup reversing",
    },
    "impact": {
        "front": "frontend",
        "rear": "rearend back",
        "left": "leftside",
        "right": "rightside",
    },
}


def choices(call: str, configurations: Iterable[str]) -> tuple[str, ...]:
    """The values that a call can take. Empty if there is no such call."""
    if call == CONFIGURATION:
        return tuple(configurations)
    if call in INVOLVED:
        return ("yes", "no")
    vehicle, _, field = call.rpartition(".")
    return VEHICLE_FIELDS.get(field, ()) if vehicle else ()


def understand(call: str, written: str) -> str | None:
    """A sheet's spelling of a vehicle's or an involvement's value: `N/B`, `Left turn`, `Y`."""
    word, field = re.sub(r"[\W_]", "", written.lower()), call.rpartition(".")[2]
    if field == "direction":
        word = re.sub(r"b(ound)?$", "", word)
    for value in choices(call, ()):
        if word in (value.replace("_", ""), *_SPELLINGS[field].get(value, "").split()):
            return value
    return None


def calls_of(reading: Reading) -> dict[str, Stated[str]]:
    """Every call, with its evidence.

    Narratives do not say who was absent, so where a crash was read and no pedestrian or cyclist
    with it, that call is `no`, without evidence.
    """
    stated: dict[str, Stated[Any]] = {CONFIGURATION: reading.configuration}
    for vehicle in reading.vehicles:
        for field in VEHICLE_FIELDS:
            stated.setdefault(f"{vehicle.name}.{field}", getattr(vehicle, field))
    for name in INVOLVED:
        person = getattr(reading, name)
        absent = person.value is None and reading.configuration.value is not None
        stated[name] = Stated(value=False) if absent else person
    words: dict[object, str] = {True: "yes", False: "no"}
    return {
        call: Stated[str](value=words.get(one.value, one.value), evidence=one.evidence)
        for call, one in stated.items()
    }


def resolve(reading: Reading, call: str) -> str:
    """The call under the reading's own name for the vehicle, given by name or as 1, 2, ..."""
    wanted, dot, field = call.rpartition(".")
    known = {str(position): one.name for position, one in enumerate(reading.vehicles, 1)}
    known |= {one.name.lower(): one.name for one in reversed(reading.vehicles)}
    return f"{known.get(wanted.lower(), wanted)}.{field}" if dot else call


def overrule(reading: Reading, calls: Mapping[str, str | None], evidence: str | None) -> Reading:
    """The reading with these calls in place of its own. A vehicle that it lacks is added."""
    # `2.direction` must not add the first vehicle, for `1.direction` then to land on it.
    for given in sorted(calls, key=lambda call: call if call[0].isdigit() else ""):
        call, value = resolve(reading, given), calls[given]
        name, dot, field = call.rpartition(".")
        if not dot:
            meant = value == "yes" if call in INVOLVED and value is not None else value
            reading = reading.model_copy(update={call: Stated(value=meant, evidence=evidence)})
            continue
        vehicles = list(reading.vehicles)
        if name not in (names := [vehicle.name for vehicle in vehicles]):
            vehicles.append(Vehicle(name=name))
            names.append(name)
        at = names.index(name)
        vehicles[at] = vehicles[at].model_copy(
            update={field: Stated(value=value, evidence=evidence)}
        )
        reading = reading.model_copy(update={"vehicles": tuple(vehicles)})
    return reading
