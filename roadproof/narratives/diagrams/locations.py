"""Intersections and their legs, and which of them a record's words mean."""

import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from roadproof.errors import RoadproofError
from roadproof.extracts.locate import locate
from roadproof.narratives.reading import Direction
from roadproof.sql import connect
from roadproof.study.columns import Column, Source

COMPASS: tuple[Direction, ...] = get_args(Direction)

_NARROWEST_FORK = 10
_COLUMNS = {
    "location": Column(),
    "aliases": Column(optional=True),
    "street": Column(),
    "bearing": Column(type="number"),
}
_BETWEEN_STREETS = re.compile(r"[&/\\@+,;]|\s[-–—]\s|\b(?:and|at)\b")
_SHORT = {"street": "st", "avenue": "ave", "av": "ave", "road": "rd", "drive": "dr", "lane": "ln"}
_SHORT |= {"boulevard": "blvd", "highway": "hwy", "crescent": "cres", "place": "pl"}


@dataclass(frozen=True)
class Leg:
    """One arm of an intersection."""

    street: str
    bearing: float
    """From the centre outwards, in degrees clockwise from north."""

    @property
    def heading(self) -> Direction:
        """Of the traffic that comes in on it."""
        return COMPASS[round((self.bearing + 180) / 45) % 8]


@dataclass(frozen=True)
class Location:
    """An intersection. If its legs are `assumed`, no table gave them."""

    name: str
    aliases: tuple[str, ...]
    legs: tuple[Leg, ...]
    assumed: bool = False

    def approach(self, heading: Direction) -> Leg | None:
        """The leg that a vehicle came in on: the nearest within 45°, unless two are as near."""
        gaps = [angle_between(leg.bearing, bearing_from(heading)) for leg in self.legs]
        least = min(gaps, default=180)
        return self.legs[gaps.index(least)] if least <= 45 and gaps.count(least) == 1 else None


def bearing_from(heading: Direction) -> float:
    """The bearing from which a vehicle with this heading comes."""
    return (COMPASS.index(heading) * 45 + 180) % 360


def angle_between(one: float, other: float) -> float:
    """From 0 to 180 degrees."""
    return abs((one - other + 180) % 360 - 180)


def place_key(text: str | None) -> tuple[str, ...]:
    """Equal for two spellings of a place, whatever their case, punctuation and order of streets."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text or "")).casefold()
    streets = (re.findall(r"[^\W_]+", street) for street in _BETWEEN_STREETS.split(plain))
    return tuple(sorted("".join(_SHORT.get(w, w) for w in words) for words in streets if words))


def by_key(locations: Iterable[Location]) -> dict[tuple[str, ...], Location]:
    """Each location under the key of its name and of each alias."""
    return {
        key: location
        for location in locations
        for key in map(place_key, (location.name, *location.aliases))
        if key
    }


def assume_locations(texts: Iterable[str | None]) -> list[Location]:
    """A crossroads on the compass for each distinct place, under its commonest spelling."""
    spellings = Counter(" ".join(text.split()) for text in texts if text)
    names: dict[tuple[str, ...], str] = {}
    for text in sorted(spellings, key=lambda text: (-spellings[text], text)):
        names.setdefault(place_key(text), text)
    legs = tuple(Leg("", bearing) for bearing in (0, 90, 180, 270))
    return [Location(names[key], (), legs, assumed=True) for key in sorted(names) if key]


def read_locations(path: Path) -> list[Location]:
    """A table with a row for each leg: `location`, `aliases` (parted by `|`), `street`, `bearing`."""
    from roadproof.extracts.load import check_rejects, load  # slow to import

    if not path.is_file():
        raise RoadproofError(f"The table of locations, {path}, is not a file. Correct its path.")
    source = Source(files=[str(path.absolute())], max_rejects=0)
    with connect() as con, tempfile.TemporaryDirectory() as scratch:
        load(
            con, locate(source, path.parent, Path(scratch)), source, _COLUMNS, scratch=Path(scratch)
        )
        check_rejects(con, source)
        rows = con.execute(
            "SELECT source_line, location, aliases, street, bearing FROM extracted ORDER BY rowid"
        ).fetchall()
    if not rows:
        raise RoadproofError(f"{path.name} has no legs. Add a row for each leg of each location.")
    locations: dict[tuple[str, ...], Location] = {}
    owners: dict[tuple[str, ...], tuple[str, ...]] = {}
    for line, name, aliases, street, bearing in rows:
        where, key = f"{path.name}, line {line}", place_key(name)
        if not key:
            raise RoadproofError(f"{where}: `location` is blank. Name it on each of its legs.")
        known = locations.get(key) or Location(name, (), ())
        spellings = [one.strip() for one in (aliases or "").split("|") if place_key(one)]
        for spelling in (name, *spellings):
            if (owner := owners.setdefault(place_key(spelling), key)) != key:
                raise RoadproofError(
                    f"{where}: {spelling!r} already means {locations[owner].name!r}. "
                    "Give each name and alias to one location only."
                )
        legs = (*known.legs, _leg(where, street, bearing, known.legs))
        locations[key] = Location(
            known.name, tuple(dict.fromkeys((*known.aliases, *spellings))), legs
        )
    return list(locations.values())


def _leg(where: str, street: str | None, bearing: float | None, others: Sequence[Leg]) -> Leg:
    if bearing is None or not 0 <= bearing <= 360:
        raise RoadproofError(
            f"{where}: `bearing` is not a number from 0 to 360. Give the degrees clockwise from "
            "north, looking from the centre along the leg: the east leg is 90."
        )
    if any(angle_between(bearing, other.bearing) < _NARROWEST_FORK for other in others):
        raise RoadproofError(
            f"{where}: this location already has a leg within {_NARROWEST_FORK}° of {bearing:g}. "
            "Give each leg one row; the two legs of a street that runs through are about 180° apart."
        )
    return Leg(street or "", bearing % 360)
