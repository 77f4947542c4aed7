"""The keys that only a table study has."""

from collections.abc import Container, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints

from roadproof.models.settings import Cells, Modelling, Rate
from roadproof.study.ancestry import ancestry
from roadproof.study.problems import Key, Problem, undeclared
from roadproof.study.schema import Experiment, Name, Study
from roadproof.study.section import Code


def _one_block(value: Any) -> Any:
    return {"all": value} if isinstance(value, list) else value


class TableExperiment(Experiment):
    """One question asked of the study's development records."""

    features: Annotated[
        dict[Code, list[Code]],
        BeforeValidator(_one_block, json_schema_input_type=list[Code] | dict[Code, list[Code]]),
    ]
    """The model's input columns: a list, or named blocks of them."""
    max_blanks: int | None = Field(default=None, ge=0)
    """Keep only records with at most this many blank features."""
    models: Modelling = Modelling()

    def fields(self) -> list[str]:
        """Every feature, in order."""
        return [name for block in self.features.values() for name in block]


class TableStudy(Study):
    """A study of crash records: `studies/<name>.yaml`."""

    kind: Literal["table"] = "table"
    accepted_leaks: dict[Code, Annotated[str, StringConstraints(min_length=10)]] = {}
    """Features that the leak audit blocks, each with the reason for using it all the same."""
    experiments: dict[Name, TableExperiment] = Field(min_length=1)

    def completed(self) -> Self:
        """A feature block goes if it bears the name of an optional table that has no files."""
        absent = {name for name, one in self.related.items() if one.optional and not one.source}
        experiments = {
            name: one.model_copy(
                update={
                    "features": {
                        k: v
                        for k, v in one.features.items()
                        if not (k in absent and set(v) <= set(self.related[k].aggregates))
                    }
                }
            )
            for name, one in self.experiments.items()
        }
        return Study.completed(self.model_copy(update={"experiments": experiments}))

    def inputs(self, experiment: str) -> tuple[list[str], int | None]:
        return self.experiments[experiment].fields(), self.experiments[experiment].max_blanks

    def conflicts(self) -> Iterator[Problem]:
        for name in self.accepted_leaks:
            if name not in self.columns:
                yield undeclared(("accepted_leaks", name), name, self.columns)
        for name, experiment in self.experiments.items():
            key = ("experiments", name)
            yield from list(self._features(key, experiment)) or self._models(key, experiment)

    def over_preset(self, own: Container[Key]) -> Self:
        """The study without the inherited rates that lack a feature.

        Dropping one of a preset's features must not oblige a study to restate the preset's rates.
        """
        changed = {}
        for name, one in self.experiments.items():
            if ("experiments", name, "models", "derived") in own:
                continue
            usable = [
                rate
                for rate in one.models.derived
                if set(rate.rate if isinstance(rate, Rate) else (rate.latitude, rate.longitude))
                <= set(one.fields())
            ]
            if usable != one.models.derived:
                models = one.models.model_copy(update={"derived": usable})
                changed[name] = one.model_copy(update={"models": models})
        return self.model_copy(update={"experiments": self.experiments | changed})

    def barred(self, name: str) -> str | None:
        """Why this declared column cannot be a feature, if it cannot."""
        sources = ancestry([name], self.columns)
        if shared := [source for source in sources if source in self.target_columns()]:
            through = "it" if name in shared else f"{shared[0]}, as this column is"
            return f"the target is derived from {through}"
        if later := [source for source in sources if self.columns[source].known == "later"]:
            return f"{later[0]} is declared `known: later`, so it is not known at report time"
        if cause := self._shares_rows_with_the_target(sources):
            return cause
        if self.weight in sources:
            return f"{self.weight} is the sampling weight, which is often set by the outcome"
        if self.id == [name]:
            return "it is the record's id"
        if self.columns[name].type == "text":
            return "it is free text. If it holds codes, declare it as a `category`"
        return None

    def _shares_rows_with_the_target(self, sources: list[str]) -> str | None:
        for name, table in self.related.items():
            ours, outcomes = (
                [table.reads(column) for column in columns if column in table.aggregates]
                for columns in (sources, self.target_columns())
            )
            if ours and [] in outcomes:
                return f"the target is derived from which rows {name} has, as this column is"
            if shared := sorted(set().union(*ours) & set().union(*outcomes)):
                return f"the target is derived from {shared[0]} of {name}, as this column is"
        return None

    def _features(self, key: Key, experiment: TableExperiment) -> Iterator[Problem]:
        if not (fields := experiment.fields()):
            yield Problem((*key, "features"), "needs at least one feature")
        for block, names in experiment.features.items():
            for position, name in enumerate(names):
                at = (*key, "features", block, position)
                if name not in self.columns:
                    yield undeclared(at, name, self.columns)
                elif cause := self.barred(name):
                    yield Problem(at, f"{name} cannot be a feature: {cause}.")
                elif fields.count(name) > 1:
                    yield Problem(at, f"{name} is listed more than once")

    def _models(self, key: Key, experiment: TableExperiment) -> Iterator[Problem]:
        types = {name: self.columns[name].type for name in experiment.fields()}
        try:
            experiment.models.check(types, list(self.target.classes) or None)
        except ValueError as error:
            yield Problem((*key, "models"), str(error))
        for cells in experiment.models.derived:
            if self.place and isinstance(cells, Cells):
                axes = cells.longitude, cells.latitude
                if set(axes) & set(self.place.axes) and axes != (
                    self.place.longitude,
                    self.place.latitude,
                ):
                    told = "map cells need the `latitude` and `longitude` of `place`, in degrees"
                    yield Problem((*key, "models", "derived"), told)
