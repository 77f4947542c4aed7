"""What a reader takes from one narrative. Every reader fills this one schema."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

NOT_STATED = "not stated"

Direction = Literal[
    "north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"
]
Movement = Literal[
    "straight",
    "slowing",
    "stopped",
    "parked",
    "left_turn",
    "right_turn",
    "u_turn",
    "lane_change",
    "passing",
    "backing",
    "curve",
]
Impact = Literal["front", "rear", "left", "right", "side", "other"]

Value = TypeVar("Value")


class Stated(BaseModel, Generic[Value], frozen=True):
    """A value with the narrative's own words for it. No value means that it is not stated."""

    value: Value | None = None
    evidence: str | None = None


class Vehicle(BaseModel, frozen=True):
    """One vehicle, as it came to the first impact."""

    name: str
    """What the narrative calls it, such as `V1` or `IV`."""
    direction: Stated[Direction] = Stated[Direction]()
    """Its heading on the approach: a northbound vehicle is `north`."""
    movement: Stated[Movement] = Stated[Movement]()
    impact: Stated[Impact] = Stated[Impact]()
    """The plane on which it was first hit. `side` is one that is not named left or right."""


class Reading(BaseModel, frozen=True):
    """One narrative, read."""

    vehicles: tuple[Vehicle, ...] = ()
    """Those in the first impact come first."""
    configuration: Stated[str] = Stated[str]()
    """The class of the first impact."""
    pedestrian: Stated[bool] = Stated[bool]()
    cyclist: Stated[bool] = Stated[bool]()
    probabilities: dict[str, float] = {}
    """Of each configuration, in the study's order. They sum to one, unless the reader failed."""
    in_first_impact: int | None = None
    """How many vehicles in transport are in the first impact, if the reader can tell."""
    trained: bool = False
    """The probabilities were learnt from the study's labels, with the other fields as inputs."""
    failure: str | None = None
    """Why there is no reading, such as a refusal. The case then goes to review."""
