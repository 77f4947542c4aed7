"""The `models` section of an experiment."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from roadproof.metrics.names import Metric
from roadproof.study.columns import ColumnType
from roadproof.study.section import Code, Section

_BUILT_IN = ("prior", "logistic", "random_forest", "mlp", "xgboost", "catboost", "lightgbm", "tabm")
_MODULES = {path.stem for path in (Path(__file__).parent / "families").glob("[!_]*.py")}
FAMILIES: tuple[str, ...] = (*_BUILT_IN, *sorted(_MODULES - set(_BUILT_IN)))
"""Each is a module in `roadproof.models.families`."""


def _known_family(name: str) -> str:
    if name not in FAMILIES:
        raise ValueError(f"{name!r} is not a model family; choose from {', '.join(FAMILIES)}")
    return name


FamilyName = Annotated[
    str, AfterValidator(_known_family), WithJsonSchema({"enum": list(FAMILIES), "type": "string"})
]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Rate(Section):
    """How often each class occurred, and how many records there were, at the same place."""

    rate: list[Code] = Field(min_length=1)
    """The features that together name a place, such as `[state, road]`."""
    widths: dict[Code, list[Positive]] = Field(default={})
    """Lengths into which one number among them is cut, such as `{km: [1, 10]}` for stretches of
    road. Each length gives its own rate."""

    @model_validator(mode="after")
    def _cuts_one_of_its_features(self) -> Self:
        if len(self.widths) > 1 or not set(self.widths) <= set(self.rate):
            raise ValueError("`widths` takes one feature, which must also be listed in `rate`")
        if not all(self.widths.values()):
            raise ValueError("`widths` needs at least one length")
        return self


class Cells(Section):
    """How often each class occurred, and how many records there were, in the same map cell."""

    latitude: Code
    """The feature that holds the latitude, in degrees."""
    longitude: Code
    """The feature that holds the longitude, in degrees."""
    km: list[Positive] = Field(default=[0.01, 0.2, 1, 5, 25, 125], min_length=1)
    """The sides of the cells, north to south. Each size gives its own rate."""


class Decision(Section):
    """How probabilities become a predicted class. Default: the most probable class."""

    costs: dict[Code, dict[Code, Annotated[float, Field(ge=0, allow_inf_nan=False)]]] = Field(
        default={}
    )
    """Predict the class of least expected cost: `{true class: {predicted class: cost}}`. An error
    that is not listed costs 1, and a right answer 0."""
    flag: float | None = Field(default=None, gt=0, lt=1)
    """Predict the focus class for this share of records, those most likely to belong to it."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.costs and self.flag is not None:
            raise ValueError("give `costs` or `flag`, not both")
        return self

    def unknown_class(self, classes: Sequence[str]) -> str | None:
        """What is wrong, if `costs` names a class that is not among these."""
        for actual, row in self.costs.items():
            for name in (actual, *row):
                if name not in classes:
                    return f"`costs` names the class {name!r}; the classes are {', '.join(classes)}"
        return None


class Abstention(Section):
    """Which records are left to a person. Default: the least confident 5%."""

    below: float | None = Field(default=None, ge=0, le=1)
    """Abstain when the most probable class has less than this probability."""
    share: float | None = Field(default=None, ge=0, lt=1)
    """Abstain on this share of records, the least confident."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.below is not None and self.share is not None:
            raise ValueError("give `below` or `share`, not both")
        return self


class SearchSettings(Section):
    """What one family's search depends on."""

    trials: int = Field(default=25, ge=1)
    """Trials for each family. The first uses the library's defaults."""
    time_budget: Positive | None = None
    """Seconds after which a family starts no new trial. Results then depend on the machine."""
    folds: int = Field(default=5, ge=2, le=20)
    """Cross-validation folds, where the study has no validation period."""
    metric: Metric | None = None
    """The primary metric. Default: average precision for two classes, else log loss."""
    search_rows: int = Field(default=200_000, ge=100)
    """The most training rows that a search uses. The shipped model may be fitted on more."""
    derived: list[Rate | Cells] = Field(default=[])
    """Place rates to add. Calendar parts, hours and category rates need no declaration."""


class Modelling(SearchSettings):
    """Which models are tried, how one is chosen, and how it decides."""

    families: list[FamilyName] = Field(default=list(FAMILIES), min_length=1)
    """The model families to compare."""
    prefer: FamilyName | None = "lightgbm"
    """The family to ship whenever it is tied with the best on the primary metric."""
    decision: Decision = Decision()
    """How probabilities become a predicted class."""
    abstain: Abstention = Abstention()
    """Which records are left to a person."""
    ablation: bool = True
    """Whether to measure each block of features, and the learning curve."""

    @model_validator(mode="after")
    def _distinct_families(self) -> Self:
        if len(set(self.families)) < len(self.families):
            raise ValueError("`families` lists a family twice")
        return self

    def search_settings(self) -> SearchSettings:
        """The part that searches depend on, so that editing a threshold reruns none of them."""
        return SearchSettings(**{name: getattr(self, name) for name in SearchSettings.model_fields})

    def check(self, features: Mapping[str, ColumnType], classes: Sequence[str] | None) -> None:
        """Raise `ValueError` at a reference to an unknown feature or class."""
        for derived in self.derived:
            if isinstance(derived, Cells):
                names = numbers = [derived.latitude, derived.longitude]
            else:
                names, numbers = derived.rate, list(derived.widths)
            for name in names:
                if name not in features:
                    raise ValueError(f"`derived` uses {name!r}: add it to the features")
                if name in numbers and features[name] not in ("number", "integer"):
                    raise ValueError(f"`derived` needs {name!r} to be a number")
                if features[name] in ("date", "datetime", "time"):
                    raise ValueError(f"`derived` cannot use {name!r}: a time names no place")
        if classes is not None and (problem := self.decision.unknown_class(classes)):
            raise ValueError(problem)


def primary_metric(modelling: SearchSettings, n_classes: int) -> Metric:
    """The metric that chooses among trials and families. Neither default needs a threshold."""
    return modelling.metric or ("average_precision" if n_classes == 2 else "log_loss")
