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

_SPELLINGS = {"y": "yes", "true": "yes", "1": "yes", "false": "no", "0": "no"}
_COMPASS = {re.sub(r"orth|outh|ast|est", "", name): name for name in get_args(Direction)}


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
    word = re.sub(r"[\W_]", "", written.lower())
    if call.endswith(".direction"):
        word = re.sub(r"b(ound)?$", "", word)
        word = _COMPASS.get(word, word)
    elif call in INVOLVED:
        word = "no" if word == "n" else _SPELLINGS.get(word, word)
    return next((value for value in choices(call, ()) if value.replace("_", "") == word), None)


def calls_of(reading: Reading) -> dict[str, Stated[str]]:
    """Every call, with its evidence."""
    stated: dict[str, Stated[Any]] = {CONFIGURATION: reading.configuration}
    for vehicle in reading.vehicles:
        for field in VEHICLE_FIELDS:
            stated.setdefault(f"{vehicle.name}.{field}", getattr(vehicle, field))
    stated |= {name: getattr(reading, name) for name in INVOLVED}
    words: dict[object, str] = {True: "yes", False: "no"}
    return {
        call: Stated[str](value=words.get(one.value, one.value), evidence=one.evidence)
        for call, one in stated.items()
    }


def resolve(reading: Reading, call: str) -> str:
    """The call under the reading's own name for the vehicle, given by name or as 1, 2, ..."""
    wanted, dot, field = call.rpartition(".")
    for position, vehicle in enumerate(reading.vehicles, 1):
        if dot and wanted.lower() in (vehicle.name.lower(), str(position)):
            return f"{vehicle.name}.{field}"
    return call


def overrule(reading: Reading, calls: Mapping[str, str | None], evidence: str | None) -> Reading:
    """The reading with these calls in place of its own. A vehicle that it lacks is added."""
    for given, value in calls.items():
        call = resolve(reading, given)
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
