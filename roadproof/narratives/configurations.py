"""Crash configurations: the usual six, and how a study declares its own."""

from typing import Literal

from roadproof.narratives.reading import Impact, Movement
from roadproof.study.section import Section

Headings = Literal["same", "opposite", "crossing"]
Symbol = Literal["bar", "cross", "circle", "zigzag", "double_bar", "square", "triangle", "diamond"]


class Configuration(Section):
    """What a class of crash looks like. A rule left empty allows anything."""

    description: str | None = None
    """Its definition, which a reader and a reviewer are given."""
    vehicles: Literal["one", "several"] | None = None
    """How many vehicles in transport are in the first impact."""
    headings: list[Headings] = []
    """How the two vehicles' approach headings may relate."""
    movements: list[Movement] = []
    """At least one of the two makes one of these movements."""
    impacts: list[tuple[Impact, Impact]] = []
    """The pairs of planes that may meet, in either order. `side` stands for left and right too."""
    involves: Literal["pedestrian", "cyclist"] | None = None
    """A person of this kind is in the crash."""
    symbol: Symbol = "diamond"
    """Its mark on a collision diagram."""


DEFAULT_CONFIGURATIONS = {
    "rear_end": Configuration(
        description="The front of one vehicle meets the rear of another.",
        vehicles="several",
        headings=["same"],
        impacts=[("front", "rear")],
        symbol="bar",
    ),
    "side_impact": Configuration(
        description="The front or rear of one vehicle meets the side of another, at an angle.",
        vehicles="several",
        impacts=[("front", "side"), ("rear", "side")],
        symbol="cross",
    ),
    "sideswipe_same": Configuration(
        description="Two vehicles that head the same way meet flank along flank.",
        vehicles="several",
        headings=["same"],
        impacts=[("side", "side")],
        symbol="zigzag",
    ),
    "sideswipe_opposite": Configuration(
        description="Two vehicles that head opposite ways meet flank along flank.",
        vehicles="several",
        headings=["opposite"],
        impacts=[("side", "side")],
        symbol="double_bar",
    ),
    "head_on": Configuration(
        description="Two vehicles that head opposite ways meet front to front.",
        vehicles="several",
        headings=["opposite"],
        impacts=[("front", "front")],
        symbol="circle",
    ),
    "single_vehicle": Configuration(
        description="The first impact is not with another vehicle in transport: an object, a parked "
        "vehicle, a person, a cyclist or an animal, or a rollover.",
        vehicles="one",
        symbol="square",
    ),
}
