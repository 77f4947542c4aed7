"""The keys that only a routes study has."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator

from roadproof.routes.frames.settings import SLOTS, Frames
from roadproof.routes.reading.settings import Attribute, Track
from roadproof.routes.settings import FIELDS, GROUP, MANOEUVRES, Labelling, RouteModelling
from roadproof.study.columns import Column, ColumnType, Source
from roadproof.study.expressions import enclosed
from roadproof.study.problems import Problem
from roadproof.study.revisions import Revisions
from roadproof.study.schema import RESERVED, Experiment, Name, Study, Target, TargetKey
from roadproof.study.splits import GroupSplit, NoSplit, Split, group_of

ORIGINAL = "duplicate_of IS NULL"
"""True of the anchors that repeat no other route's."""

_TARGET = Target.model_validate({"column": "manoeuvre", "classes": list(MANOEUVRES)})
_KEYS: dict[str, ColumnType] = {
    "anchor": "text",
    "route": "category",
    GROUP: "category",
    "duplicate_of": "category",
    "time": "datetime",
    "manoeuvre": "category",
}
# Columns of the table `routes`, which attributes stand beside.
_TAKEN = (
    *("start", "seconds", "metres", "fix", "fixes", "anchors", "equal_times", "backward_times"),
    *("jumps", "gaps", "pauses", "reordered", "looks_swapped", "rowid"),
)
_MAX_REJECTS = 0.1  # a logger that loses power cuts a line, and a route may have only dozens


def may_name_an_attribute(name: str) -> bool:
    """Whether it is a plain word, and no column of Roadproof's own."""
    taken = (*RESERVED, *_KEYS, *FIELDS, *SLOTS, *_TAKEN)
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name)) and name.lower() not in taken


def _stated(section: str, keys: dict[str, float]) -> str:
    return f"by {section}: " + ", ".join(f"{key} {value:.15g}" for key, value in keys.items())


class RouteExperiment(Experiment):
    """One way of forecasting manoeuvres."""

    models: RouteModelling = RouteModelling()

    def without_copies(self) -> Self:
        """The experiment with a filter that counts a duplicated stretch of track once."""
        if self.filter == ORIGINAL or (self.filter or "").startswith(f"{ORIGINAL} AND ("):
            return self
        narrowed = f"{ORIGINAL} AND {enclosed(self.filter)}" if self.filter else ORIGINAL
        return self.model_copy(update={"filter": narrowed})


class RouteStudy(Study):
    """A study of GPS tracks: `studies/<name>.yaml`. A record is an anchor, one real fix."""

    resamples: ClassVar[int] = 500
    may_be_undated: ClassVar[bool] = True

    kind: Literal["routes"]
    track: Track = Track()
    attributes: dict[str, Attribute] = {}
    """Facts about each route, to score by. Labels are audited by the one named `device`."""
    frames: Frames | None = None
    """Without frames, models use telemetry alone."""
    labels: Labelling = Labelling()
    target: TargetKey = _TARGET
    """Always the manoeuvre, which `labels` defines."""
    split: Split = GroupSplit(strategy="groups", group=GROUP)
    """Default: the newest 15% of routes are sealed, and the 15% before them validate."""
    experiments: dict[Name, RouteExperiment] = Field(
        default={"main": RouteExperiment()}, min_length=1
    )

    @field_validator("split", mode="before")
    @classmethod
    def _by_route_unless_told(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and keys.get("strategy") not in ("dates", "none"):
            return {"strategy": "groups", "group": GROUP} | keys
        return keys

    @field_validator("place", "related", "revisions")
    @classmethod
    def _left_out(cls, given: object) -> object:
        if given and given != Revisions():
            raise ValueError("is not for a routes study, which has `track` and `attributes`")
        return given

    @field_validator("source")
    @classmethod
    def _without_deliveries(cls, source: Source) -> Source:
        if source.deliveries:
            raise ValueError("`deliveries` is not for a routes study, which finds copies itself")
        return source

    @field_validator("attributes")
    @classmethod
    def _well_named(cls, attributes: dict[str, Attribute]) -> dict[str, Attribute]:
        for name in attributes:
            if not may_name_an_attribute(name):
                raise ValueError(
                    f"{name} is one of Roadproof's own columns, or not made of letters, digits and "
                    "underscores. Rename it, and give its header as `column`"
                )
        return attributes

    def attribute_names(self) -> list[str]:
        """The columns that hold a fact about the whole route."""
        return list(self.attributes)

    def frame_names(self) -> list[str]:
        """The columns that refer to an anchor's frames, oldest first."""
        return list(SLOTS) if self.frames else []

    def completed(self) -> Self:
        """An anchor's columns are declared, with its id, date, classes and cluster."""
        rejects = {"max_rejects": _MAX_REJECTS}
        given = "max_rejects" in self.source.model_fields_set
        changes = {
            "source": self.source if given else self.source.model_copy(update=rejects),
            "columns": self._own_columns() | self.columns,
            "id": self.id or ["anchor"],
            "date": self.date or self._date(),
            "feed": self.feed or ("device" if "device" in self.attributes else None),
            "cluster": self.cluster or GROUP,
            "target": self.target.model_copy(
                update={"classes": self.target.classes or _TARGET.classes}
            ),
            "experiments": {name: one.without_copies() for name, one in self.experiments.items()},
        }
        return Study.completed(self.model_copy(update=changes))

    def copies(self) -> str | None:
        return GROUP

    def inputs(self, experiment: str) -> tuple[list[str], int | None]:
        return [*FIELDS, GROUP, *self.frame_names(), *self.attribute_names()], None

    def formula(self, name: str) -> str:
        """The settings behind the label, the inputs and the frames, to which a frozen model is held.

        `under_way` stands for all the inputs. The spacing of anchors changes no anchor's meaning,
        and a camera's zone and offset only say how its files are to be read.
        """
        if name in ("manoeuvre", "under_way"):
            return _stated("labels", self.labels.model_dump(exclude={"spacing_s"}))
        if self.frames and name in SLOTS:
            return _stated("frames", self.frames.model_dump(include={"spacing", "max_age"}))
        return super().formula(name)

    def conflicts(self) -> Iterator[Problem]:
        own = self._own_columns()
        for name, column in self.columns.items():
            if column != own[name] if name in own else not column.sql:
                told = "a routes study has its own columns. Add others as `attributes`, or by `sql`"
                yield Problem(("columns", name), told)
        fixed = {
            "id": self.id == ["anchor"],
            "date": self.date == self._date(),
            "target": self.target.model_copy(update={"focus": None}) == _TARGET,
            "weight": self.weight is None,
            "reported": self.reported is None,
        }
        for key in (key for key, kept in fixed.items() if not kept):
            yield Problem((key,), "is not for a routes study, where `track` and `labels` decide it")
        if self.target.focus not in (None, *MANOEUVRES):
            yield Problem(("target", "focus"), f"must be one of {', '.join(MANOEUVRES)}")
        if self.cluster not in (GROUP, *self.attributes):
            told = f"must be {GROUP} or an attribute, since a route's anchors are not independent"
            yield Problem(("cluster",), told)
        whole = not self.split.validation if isinstance(self.split, NoSplit) else False
        if not whole and group_of(self.split) != GROUP:
            yield Problem(
                ("split",),
                "could cut a route in two, or part it from its duplicate. Leave out `strategy` and "
                "`group`, and give `validation` and `holdout` as shares or counts of routes",
            )

    def _date(self) -> str | None:
        return "time" if self.track.dated else None

    def _own_columns(self) -> dict[str, Column]:
        types = dict(_KEYS)
        types |= dict.fromkeys(FIELDS, "number")
        types |= dict.fromkeys(self.attributes, "category")
        types |= dict.fromkeys(self.frame_names(), "text")
        return {name: Column(type=kind) for name, kind in types.items()}
