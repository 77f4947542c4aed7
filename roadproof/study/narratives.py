"""The keys that only a narratives study has."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field

from roadproof.narratives.calls import CONFIGURATION, choices
from roadproof.narratives.check_rules import RULES
from roadproof.narratives.claude.settings import ClaudeSettings
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS, Configuration
from roadproof.narratives.spelling import spellings
from roadproof.study.problems import Problem, suggestion
from roadproof.study.schema import Experiment, Name, Reference, Study, Target, TargetKey
from roadproof.study.section import Code, Section
from roadproof.study.splits import NoSplit

NO_LABELS = Target(sql="NULL")


class Campaign(Section):
    """The aim of tuning and when it must stop. It is ledgered before the first experiment."""

    target: float = Field(default=0.92, gt=0, le=1)
    """The holdout accuracy that is aimed for."""
    max_gap: float = Field(default=0.05, gt=0, lt=1)
    """How far apart tuning and holdout accuracy may be at a confirm."""
    confirms: int = Field(default=2, ge=1)
    """After this many confirms in a row with a wider gap, further ones are refused."""


class NarrativeExperiment(Experiment):
    """One way of reading the narratives."""

    reader: Literal["local", "claude"] = "local"
    """With `claude`, masked narratives are sent to Anthropic. With `local`, nothing leaves."""
    claude: ClaudeSettings = ClaudeSettings()
    disabled_rules: list[str] = []
    """Checks to switch off, by the names in the table `rule_audit`."""
    review_share: float = Field(default=0.1, ge=0, le=1)
    """The share of cases to flag for review. The least confident fill what the checks leave."""

    def terms(self) -> dict[str, Any]:
        """A cap or a pace changes no answer, so raising one mid-opening must not void it."""
        terms = super().terms()
        asked = {key: terms["claude"][key] for key in ("model", "instructions", "examples")}
        return terms | {"claude": asked if self.reader == "claude" else None}


class NarrativeStudy(Study):
    """A study of crash narratives: `studies/<name>.yaml`."""

    kind: Literal["narratives"]
    text: Code
    """The column that holds the narrative."""
    target: TargetKey = NO_LABELS
    """The sheet's configuration. Without one there are readings and diagrams, but no scores."""
    configurations: dict[Code, Configuration] = {}
    """Classes beside the usual six, such as `left_turn`, or other rules for one of those."""
    glossary: dict[Code, Code] = {}
    """Local shorthand, each with what it stands for."""
    sheet: dict[Code, Code] = {}
    """Other calls that the sheet makes, such as `IV.direction`, each with its column."""
    location: Code | None = None
    """The column that names the intersection."""
    locations: str | None = None
    """A table of intersections, with a row for each leg, relative to the home."""
    severity: Code | None = None
    """The column to mark crashes by on the diagrams."""
    night: Code | None = None
    """A boolean column that is true of a crash in the dark."""
    driving_side: Literal["right", "left"] = "right"
    campaign: Campaign = Campaign()
    experiments: dict[Name, NarrativeExperiment] = Field(
        default={"main": NarrativeExperiment()}, min_length=1
    )
    """The first is the one whose readings go to review and onto the diagrams."""

    @property
    def labelled(self) -> bool:
        return self.target.sql != NO_LABELS.sql

    def completed(self) -> Self:
        """The classes and the configurations are made the same list."""
        known = DEFAULT_CONFIGURATIONS | self.configurations
        classes = self.target.classes or {name: spellings(name) for name in known}
        changes = {
            "target": self.target.model_copy(update={"classes": classes}),
            "configurations": self.configurations
            | {name: known.get(name, Configuration()) for name in classes},
        }
        if not self.labelled and "split" not in self.model_fields_set:
            changes["split"] = NoSplit(strategy="none")
        return Study.completed(self.model_copy(update=changes))

    def references(self) -> Iterator[Reference]:
        yield from super().references()
        yield ("text",), self.text, "text"
        yield ("location",), self.location, "text"
        yield ("severity",), self.severity, "category"
        yield ("night",), self.night, "boolean"
        yield from ((("sheet", call), column, "category") for call, column in self.sheet.items())

    def inputs(self, experiment: str) -> tuple[list[str], int | None]:
        return [self.text], None

    def twins(self) -> str | None:
        return self.text

    def conflicts(self) -> Iterator[Problem]:
        if self.columns[self.text].type != "text" or self.text in self.target_columns():
            yield Problem(("text",), f"{self.text} must be a `text` column, apart from the target")
        if self.night and self.columns[self.night].type != "boolean":
            yield Problem(("night",), f"{self.night} must be a `boolean`; derive one with `sql`")
        if not self.labelled and not isinstance(self.split, NoSplit):
            yield Problem(("split",), "there is no `target` to score, so the strategy must be none")
        if self.target.focus not in (None, *self.target.classes):
            yield Problem(("target", "focus"), f"must be one of {', '.join(self.target.classes)}")
        for name in self.configurations.keys() - self.target.classes.keys():
            yield Problem(("configurations", name), "is not among `target.classes`")
        for call in self.sheet:
            if call == CONFIGURATION or not choices(call, ()):
                told = "must be pedestrian, cyclist, or a vehicle's direction, movement or impact"
                yield Problem(("sheet", call), f"{told}, such as `IV.direction` or `1.movement`")
        rules = [rule.name for rule in RULES]
        for name, experiment in self.experiments.items():
            for rule in sorted(set(experiment.disabled_rules) - set(rules)):
                key = ("experiments", name, "disabled_rules")
                yield Problem(key, f"there is no rule {rule!r}.{suggestion(rule, rules)}")
