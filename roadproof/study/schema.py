"""The keys that every study file has. `consistency` checks how they refer to one another."""

from abc import abstractmethod
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from roadproof.study.ancestry import ancestry
from roadproof.study.columns import Column, ColumnType, Source
from roadproof.study.expressions import references
from roadproof.study.place import Place
from roadproof.study.problems import Key, Problem
from roadproof.study.related import Related, TableName
from roadproof.study.revisions import Revisions
from roadproof.study.section import Code, Codes, Section
from roadproof.study.splits import ShareSplit, Split, group_of

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$"
RESERVED = ("record_id", "label", "part", "source_file", "source_line", "unreadable")

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]


def _each_its_own_class(value: Any) -> Any:
    return {str(code): [code] for code in value} if isinstance(value, list) else value


class Target(Section):
    """What is predicted. `target: COLUMN` is short for it."""

    column: Code | None = None
    """The column that holds the outcome."""
    sql: str | None = None
    """A row-wise SQL expression that gives the outcome, in place of a column."""
    classes: Annotated[
        dict[Code, Codes],
        BeforeValidator(_each_its_own_class, json_schema_input_type=list[Code] | dict[Code, Codes]),
    ] = {}
    """Each class with the values that mean it, or a list of values. A record with any other value
    is unlabelled. Default: every value among the development records."""
    focus: Code | None = None
    """The class that matters most. Default: the rarest."""

    @model_validator(mode="after")
    def _is_well_defined(self) -> Self:
        if (self.column is None) == (self.sql is None):
            raise ValueError("give either `column` or `sql`")
        if len(self.classes) == 1:
            raise ValueError("`classes` needs at least two classes")
        values = [v.strip().lower() for values in self.classes.values() for v in set(values)]
        if repeated := sorted({value for value in values if values.count(value) > 1}):
            raise ValueError(f"the value {repeated[0]!r} is given twice under `classes`")
        if self.classes and self.focus is not None and self.focus not in self.classes:
            raise ValueError(f"focus {self.focus!r} is not one of {', '.join(self.classes)}")
        return self


TargetKey = Annotated[
    Target,
    BeforeValidator(
        lambda value: {"column": value} if isinstance(value, str) else value,
        json_schema_input_type=str | Target,
    ),
]
# The key that names a column, the column, and its type unless it is declared.
Reference = tuple[Key, str | None, ColumnType]


class Experiment(Section):
    """What the experiments of every kind of study have."""

    description: str | None = None
    filter: str | None = None
    """A row-wise SQL condition that narrows the records, after the split."""

    def terms(self) -> dict[str, Any]:
        """What a contract holds it to."""
        return self.model_dump(mode="json", exclude={"description"})


class Study(Section):
    """What every kind of study has."""

    resamples: ClassVar[int] = 1000
    """How many bootstrap resamples give an interval."""
    may_be_undated: ClassVar[bool] = False
    """Whether groups without dates may be split, in a seeded order."""

    kind: str
    preset: str | None = None
    """A preset to start from. Keys given here override its keys, and `null` removes one."""
    description: str | None = None
    licence: str | None = None
    """The data's licence and credit, carried into every export."""
    seed: int = 0
    """The one seed from which the split and every other random step derive."""
    source: Source
    revisions: Revisions = Revisions()
    """How the files succeed one another, where `source.deliveries` is set."""
    columns: dict[Code, Column] = {}
    """Columns that are not declared are kept as text."""
    unit: Annotated[str, StringConstraints(pattern=r"^\w[\w -]{0,29}$")] | None = None
    """What one record is, such as `crash`. Findings and the report use the word."""
    id: Codes = []
    """The column, or columns, that identify a record. Default: the row's own values."""
    date: Code | None = None
    """The column that says when the crash happened."""
    place: Place | None = None
    """The coordinates. Wrong ones are reported, and blanked before anything reads them."""
    related: dict[TableName, Related] = {}
    """Tables with several rows for a record, such as vehicles, and what to take from each."""
    feed: Code | None = None
    """The column that says which feed or agency reported the record."""
    cluster: Code | None = None
    """What intervals resample: a column, or `record_id` for single records. Default: the split's
    group, else the day, else records."""
    weight: Code | None = None
    """The column of sampling weights: how many crashes each record stands for."""
    reported: Code | None = None
    """The column that says when the record was filed, from which the settling period is estimated."""
    settling_days: int | None = Field(default=None, ge=0)
    """How long after a month ends its records are taken to be complete."""
    target: TargetKey
    population: str | None = None
    """A row-wise SQL condition, applied before the split. Other records are `excluded`."""
    split: Split = ShareSplit(strategy="share")
    experiments: Mapping[Name, Experiment]

    @property
    def labelled(self) -> bool:
        """Whether it has a target to learn and to score."""
        return True

    @abstractmethod
    def inputs(self, experiment: str) -> tuple[list[str], int | None]:
        """The columns that an experiment's model reads, and how many of them may be blank."""

    @abstractmethod
    def conflicts(self) -> Iterator[Problem]:
        """What is inconsistent among the kind's own keys, given that the shared ones are sound."""

    def copies(self) -> str | None:
        """A column whose value a group of records shares with its copies, however long they are."""
        return None

    def twins(self) -> str | None:
        """A column whose equal values mark one record entered twice, whatever its ids."""
        return None

    def references(self) -> Iterator[Reference]:
        """Every key that names a column."""
        yield from ((("id",), name, "text") for name in self.id)
        yield ("target", "column"), self.target.column, "category"
        yield ("date",), self.date, "datetime"
        yield ("reported",), self.reported, "datetime"
        yield ("weight",), self.weight, "number"
        yield ("revisions", "version"), self.revisions.version, "datetime"
        yield from ((("revisions", "scope"), name, "category") for name in self.revisions.scope)
        yield from (
            (("place",), name, "number") for name in (self.place.axes if self.place else ())
        )
        yield ("feed",), self.feed, "category"
        yield ("split", "group"), group_of(self.split), "category"
        yield ("cluster",), None if self.cluster == "record_id" else self.cluster, "category"

    def completed(self) -> Self:
        """The study with the columns that its keys imply declared too.

        An id or target column that bears one of Roadproof's own names, such as `label`, is
        renamed with the suffix `_source`.
        """
        columns, renamed = dict(self.columns), {}
        related = {
            name: table.completed(self.id, columns, self.source)
            for name, table in self.related.items()
            if table.source or not table.optional
        }
        for table in related.values():
            columns |= {n: table.column(n) for n in table.aggregates if n not in columns}
        for _, name, kind in self.references():
            if name is not None and name.lower() not in map(str.lower, columns):
                columns[name] = Column(type=kind)
        for name in {*self.id, self.target.column} & set(columns):
            if name is not None and name.lower() in RESERVED:
                column = columns.pop(name)
                renamed[name] = f"{name}_source"
                columns[renamed[name]] = column.model_copy(
                    update={"aliases": [name, *column.aliases]}
                )
        outcome = self.target.column and renamed.get(self.target.column, self.target.column)
        if outcome in columns:
            values = (one for values in self.target.classes.values() for one in values)
            columns[outcome] = columns[outcome].keeping(values)
        return self.model_copy(
            update={
                "columns": columns,
                "related": related,
                "id": [renamed.get(name, name) for name in self.id],
                "target": self.target.model_copy(update={"column": outcome}),
            }
        )

    def over_preset(self, own: Container[Key]) -> Self:
        """The study without inherited settings that it cannot use. `own` are its file's keys."""
        return self

    def target_columns(self) -> list[str]:
        """Every column that the label is derived from."""
        direct = references(self.target.sql) if self.target.sql else [str(self.target.column)]
        return ancestry(direct, self.columns)

    def aggregates(self) -> dict[str, str]:
        """The columns that come from related tables, each with its table's name."""
        return {column: name for name, one in self.related.items() for column in one.aggregates}

    def formula(self, name: str) -> str:
        """How a column is derived or aggregated. Empty if it is read from the files."""
        if (source := self.aggregates().get(name)) is None:
            return self.columns[name].sql or ""
        table = self.related[source]
        how = table.aggregates[name].model_dump(
            exclude={"description", "known"}, exclude_defaults=True
        )
        read = {one: table.columns[one].sql or table.columns[one].type for one in table.reads(name)}
        return f"{how} of {source} {read}"

    def own_columns(self) -> dict[str, Column]:
        """The columns that do not come from related tables."""
        return {name: one for name, one in self.columns.items() if name not in self.aggregates()}

    def sources(self) -> list[Source]:
        """The study's own source, then those of its related tables."""
        return [self.source, *(one.source for one in self.related.values() if one.source)]

    def needs(self, names: Iterable[str]) -> list[str]:
        """Every column that it takes to compute these. A coordinate is judged with the other."""
        sources = ancestry(names, self.columns)
        if self.place and set(sources) & set(self.place.axes):
            return ancestry([*sources, *self.place.axes], self.columns)
        return sources
