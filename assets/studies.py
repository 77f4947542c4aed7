"""The studies of a home, each with its steps."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from assets.given import Destination, Given, read_rows, read_tracks
from assets.narratives import narrative_steps
from assets.routes import route_steps
from assets.table import table_steps
from roadproof.errors import RoadproofError
from roadproof.study.loading import load_study
from roadproof.study.schema import NAME_PATTERN, Study
from warehouse.evidence import ANCHOR, NARRATIVE, RECORD, Evidence
from warehouse.home import Home
from warehouse.steps import Step


@dataclass(frozen=True)
class Kind:
    """What differs between the kinds of study. Each function takes a study of its own kind."""

    steps: Callable[[Any], list[Step]]
    read_given: Callable[[Any, Given, Destination], list[str]]
    evidence: Evidence
    """What a review decision rests on."""


KINDS = {
    "table": Kind(table_steps, read_rows, RECORD),
    "narratives": Kind(narrative_steps, read_rows, NARRATIVE),
    "routes": Kind(route_steps, read_tracks, ANCHOR),
}


@dataclass(frozen=True)
class Plan:
    """A study and its steps."""

    name: str
    study: Study
    steps: list[Step]

    def step(self, name: str) -> Step:
        """The step of this name."""
        return next(step for step in self.steps if step.name == name)


def check_name(home: Home, name: str) -> None:
    """Refuse a name that cannot be a folder's and an asset group's, beside the home's others."""
    if not re.fullmatch(NAME_PATTERN, name) or "__" in _folded(name):
        raise RoadproofError(
            f"{name!r} cannot name a study. Use up to 60 letters and digits, with single hyphens "
            "or underscores between them."
        )
    twins = [other for other in home.study_files() if _folded(other) == _folded(name)]
    if twins and twins[0] != name:
        raise RoadproofError(f"The study {name} has nearly the name of {twins[0]}. Rename one.")


def plan(home: Home, name: str) -> Plan:
    """Load one study."""
    path = home.study_file(name)
    check_name(home, name)
    study = load_study(path)
    return Plan(name, study, KINDS[study.kind].steps(study))


def plans(home: Home) -> dict[str, Plan | RoadproofError]:
    """Every study, or why it cannot be loaded."""
    loaded: dict[str, Plan | RoadproofError] = {}
    for name in home.study_files():
        try:
            loaded[name] = plan(home, name)
        except RoadproofError as error:
            loaded[name] = error
        except OSError as error:
            loaded[name] = RoadproofError(f"The file of {name} cannot be read: {error.strerror}.")
    return loaded


def _folded(name: str) -> str:
    return name.lower().replace("-", "_")
