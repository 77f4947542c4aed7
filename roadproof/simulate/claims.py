"""A simulated intersection study: claims notes, a label sheet with planted errors, and legs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any, get_args

from roadproof.errors import RoadproofError
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.narratives.reading import Direction, Reading
from roadproof.seeds import derive_seed
from roadproof.simulate.claims_scenes import INTERSECTIONS, Intersection, draw_scene
from roadproof.simulate.claims_wording import describe
from roadproof.spreadsheet import write_rows

_COLUMNS = (
    *("claim_id", "date", "location", "severity", "light"),
    *("narrative", "configuration", "iv_direction"),
)
_FIRST_DAY, _DAYS = date(2021, 1, 1), 1095
_REPEAT_EVERY = 100


@dataclass(frozen=True)
class Claim:
    """One row of the sheet."""

    claim_id: str
    date: date
    location: str
    severity: str
    light: str
    narrative: str
    configuration: str
    iv_direction: str


@dataclass(frozen=True)
class PlantedError:
    """A cell of the sheet that the narrative contradicts."""

    claim_id: str
    column: str
    true: str
    written: str


@dataclass(frozen=True)
class ClaimsTruth:
    """What the simulator knows. The mappings are by claim id, in the order of the rows."""

    claims: Path
    locations: Path
    readings: dict[str, Reading]
    """The true configuration, and whatever else the narrative states. The insured comes first."""
    intersections: dict[str, str | None]
    """The location's name in the table, or None where the row names none of them."""
    errors: tuple[PlantedError, ...]
    repeats: tuple[tuple[str, str], ...]
    """Incidents entered twice. The second entry's configuration is wrong, and is in `errors`."""


def write_claims(
    folder: Path, rows: int, *, seed: int = 0, label_errors: float = 0.07
) -> ClaimsTruth:
    """Write `simulated_claims.csv`, with `rows` rows, and `simulated_locations.csv`.

    A configuration is wrong with chance `label_errors`, and a direction with half that chance.
    Besides, one row in a hundred repeats an earlier incident, unless `label_errors` is 0.
    """
    if rows < 0 or not 0 <= label_errors <= 1:
        raise RoadproofError(
            f"Cannot simulate {rows} rows with a share {label_errors} of wrong labels: "
            "ask for 0 rows or more, and a share from 0 to 1."
        )
    rng, slips = (Random(derive_seed(seed, "claims", part)) for part in ("crashes", "slips"))
    claims: list[Claim] = []
    sound: list[Claim] = []
    readings: dict[str, Reading] = {}
    places: dict[str, str | None] = {}
    errors, repeats = [], []
    for number in range(1, rows + 1):
        claim_id = f"SIM-{number:06}"
        claim, reading, place = _incident(rng, claim_id)
        wrong = {"configuration": slips.random() < label_errors}
        if label_errors and sound and number % _REPEAT_EVERY == _REPEAT_EVERY // 2:
            first = sound.pop(slips.randrange(len(sound)))
            claim = replace(first, claim_id=claim_id)
            reading, place = readings[first.claim_id], places[first.claim_id]
            repeats.append((first.claim_id, claim_id))
            wrong = {"configuration": True}
        elif reading.vehicles[0].direction.value:
            wrong["iv_direction"] = slips.random() < label_errors / 2
        for column in filter(wrong.get, wrong):
            true = getattr(claim, column)
            values = DEFAULT_CONFIGURATIONS if column == "configuration" else get_args(Direction)
            written = slips.choice([value for value in values if value != true])
            errors.append(PlantedError(claim_id, column, true, written))
            claim = replace(claim, **dict[str, Any]({column: written}))
        if not any(wrong.values()):
            sound.append(claim)
        claims.append(claim)
        readings[claim_id], places[claim_id] = reading, place
    legs = [
        (place.name, place.alias, street, bearing)
        for place in INTERSECTIONS
        for bearing, street in place.legs.items()
    ]
    return ClaimsTruth(
        _write(folder / "simulated_claims.csv", _COLUMNS, (vars(c).values() for c in claims)),
        _write(
            folder / "simulated_locations.csv", ("location", "aliases", "street", "bearing"), legs
        ),
        readings,
        places,
        tuple(errors),
        tuple(repeats),
    )


def _incident(rng: Random, claim_id: str) -> tuple[Claim, Reading, str | None]:
    place = rng.choices(INTERSECTIONS, [place.weight for place in INTERSECTIONS])[0]
    scene, legs = draw_scene(rng, place)
    narrative, reading, direction = describe(rng, place, scene, legs)
    grave = scene.configuration == "head_on" or scene.obstacle in ("pedestrian", "cyclist")
    located = rng.random() < 0.98
    known = reading.vehicles[0].direction.value or rng.random() < 0.5
    claim = Claim(
        claim_id=claim_id,
        date=_FIRST_DAY + timedelta(rng.randrange(_DAYS)),
        location=_spelling(rng, place) if located else rng.choice(["", "mall parking lot"]),
        severity=rng.choices(
            ["property damage", "injury", "fatal"], [25, 70, 5] if grave else [72, 27.8, 0.2]
        )[0],
        light=rng.choices(["daylight", "dark", ""], [70, 26, 4])[0],
        narrative=narrative,
        configuration=scene.configuration,
        iv_direction=direction if known else "",
    )
    return claim, reading, place.name if located else None


def _spelling(rng: Random, place: Intersection) -> str:
    if rng.random() < 0.06:
        return place.alias
    streets = rng.sample(place.name.split(" & "), 2)
    dot = rng.choice(["", "", "."])
    text = rng.choice([" & ", " and ", " at ", " / ", "/"]).join(one + dot for one in streets)
    return rng.choice([text, text, text.upper(), text.lower()])


def _write(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_rows(stream, header, map(list, rows))
    return path
