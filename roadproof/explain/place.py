"""Which features say where a crash happened."""

import re

from roadproof.models.settings import Cells
from roadproof.study.table import TableExperiment

_BLOCKS = {"place", "places", "location", "locations", "where", "geography"}
_COORDINATES = {"lat", "latitude", "lon", "lng", "longitude", "easting", "northing"}


def place_fields(experiment: TableExperiment) -> set[str]:
    """Those of a block named for place, coordinates, and those of declared place rates."""
    found = {name for name in experiment.fields() if _words(name) & _COORDINATES}
    for block, names in experiment.features.items():
        found |= {*names} if _words(block) & _BLOCKS else set()
    for one in experiment.models.derived:
        found |= {one.latitude, one.longitude} if isinstance(one, Cells) else {*one.rate}
    return found


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
