"""What a frozen model needs of its study, so that a later edit cannot change its meaning unnoticed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pydantic import BaseModel

from roadproof.records.labels import Class
from roadproof.records.population import Population
from roadproof.study.ancestry import ancestry
from roadproof.study.expressions import references
from roadproof.study.schema import Study


def definitions(study: Study) -> dict[str, str]:
    """What each column means. How it is spelt in the files may change, as the files do."""
    return {
        name: " ".join(f"{column.type} {study.formula(name)}".split())
        for name, column in study.columns.items()
    }


def outcome_of(study: Study) -> str:
    """The column or expression that gives the label."""
    return " ".join(str(study.target.sql or study.target.column).split())


class Usage(BaseModel, frozen=True):
    """One experiment's terms at an opening."""

    population: Population
    inputs: dict[str, str]
    """The `definitions` of the columns that its features and its filter come from."""
    scoring: dict[str, str]
    """Those that its label, clusters and weights come from."""
    outcome: str
    classes: list[Class] = []

    @classmethod
    def of(cls, study: Study, experiment: str) -> Self:
        """Without `classes`, which may depend on the records."""
        population, meant = Population.of(study, experiment), definitions(study)

        def defined(names: Iterable[str | None]) -> dict[str, str]:
            return {name: meant[name] for name in ancestry(filter(None, names), study.columns)}

        others = [population.date, population.cluster, population.weight]
        return cls(
            population=population,
            inputs=defined([*population.fields, *references(population.filter or "true")]),
            scoring=defined([*study.target_columns(), *others]),
            outcome=outcome_of(study),
        )

    def cannot_predict(self, now: Mapping[str, str]) -> str | None:
        """Why the model cannot read records under these `definitions`, if it cannot."""
        return _changed(self.inputs, now)

    def cannot_score(
        self, now: Mapping[str, str], outcome: str, classes: Sequence[Class]
    ) -> str | None:
        """Why today's labels cannot be set against its holdout score, if they cannot."""
        ours, theirs = (
            {(one.label, value.lower()) for one in some for value in one.outcomes}
            for some in (self.classes, classes)
        )
        if outcome != self.outcome or not ours <= theirs:
            return "the study's `target` is no longer the one that it learnt"
        return _changed(self.scoring, now)


def _changed(frozen: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    for name, meant in frozen.items():
        if now.get(name) != meant:
            how = "has another definition" if name in now else "is no longer declared"
            return f"it needs the column {name} as `{meant}`, which {how}"
    return None
