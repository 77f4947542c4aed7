"""The `related` section: tables with several rows for a record, such as vehicles and casualties."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from roadproof.study.ancestry import ancestry
from roadproof.study.columns import Column, ColumnType, Source
from roadproof.study.expressions import references
from roadproof.study.revisions import Revisions
from roadproof.study.section import Code, Codes, Section

TableName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$")]


class Aggregate(Section):
    """One value for each record, from its rows in a related table."""

    count: Code | None = None
    """How many rows meet this SQL condition. `true` counts them all."""
    any: Code | None = None
    """Whether some row meets this SQL condition."""
    max: Code | None = None
    """The greatest value of this column."""
    first: Code | None = None
    """This column's value in the first row, by `order`."""
    order: Codes = []
    """The columns that say which row is first. Default: the table's `id`."""
    filter: Code | None = None
    """A SQL condition. Only the rows that meet it are aggregated."""
    description: str | None = None
    known: Literal["at-report", "later"] = "at-report"
    """It is `later` too if its table is, or any column that it reads."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.count, self.any, self.max, self.first)) != 1:
            raise ValueError("give one of `count`, `any`, `max` and `first`")
        if self.order and self.first is None:
            raise ValueError("`order` is for `first`")
        return self

    def conditions(self) -> dict[str, str]:
        """Its SQL conditions, by key."""
        given = {"count": self.count, "any": self.any, "filter": self.filter}
        return {key: sql for key, sql in given.items() if sql is not None}

    def named(self) -> list[str]:
        """The columns that its keys name."""
        return [name for name in (self.max, self.first, *self.order) if name is not None]


class Related(Section):
    """A table whose rows each belong to one of the study's records, and share its seal."""

    source: Source | None = None
    """Its files. Unless it says otherwise, they are delivered as the study's own are."""
    optional: bool = False
    """Whether it may have no `source`. It is then left out, with the feature block of its name."""
    key: Codes = []
    """Its columns that hold the study's `id`, in that order. Default: those of the same names."""
    id: Codes = []
    """The columns that tell one record's rows apart, such as a vehicle's number."""
    columns: dict[Code, Column] = {}
    aggregates: dict[Code, Aggregate] = {}
    """Each becomes a column of the study."""
    known: Literal["at-report", "later"] = "at-report"
    """`later` bars all its aggregates as features, as for casualties, whose number is an outcome."""
    covers: str | None = None
    """A SQL condition on the study's columns: the records whose rows are all in these files.
    Default: inferred from the months and files in which some record has a row."""
    revisions: Revisions = Revisions()

    def completed(self, ids: Sequence[str], theirs: Mapping[str, Column], source: Source) -> Self:
        """With the key, the columns and the deliveries that follow from the study's own."""
        key, implied = self.key or list(ids), {}
        for name, parent in zip(key, ids, strict=False):
            column = theirs.get(parent, Column())
            same = name == parent and not column.sql
            implied[name] = column if same else Column(type=column.type)
        kinds: dict[str | None, ColumnType] = {self.revisions.version: "datetime"}
        kinds |= dict.fromkeys([*self.id, *self.revisions.scope], "category")
        implied |= {name: Column(type=kind) for name, kind in kinds.items() if name}
        declared = set(map(str.lower, self.columns))
        columns = {name: one for name, one in implied.items() if name.lower() not in declared}
        files = self.source
        if files and not files.deliveries:
            files = files.model_copy(update={"deliveries": source.deliveries})
        return self.model_copy(
            update={"key": key, "columns": columns | self.columns, "source": files}
        )

    def covers_reads(self) -> frozenset[str]:
        """The study's columns that `covers` uses, in lower case."""
        return references(self.covers or "true")

    def reads(self, aggregate: str) -> list[str]:
        """The columns that an aggregate is derived from, bar those that only name a row."""
        one = self.aggregates[aggregate]
        try:
            used = [name for sql in one.conditions().values() for name in references(sql)]
            sources = ancestry([*one.named(), *used], self.columns)
        except ValueError:  # `consistency` refuses the expression, with its line
            return []
        return [name for name in sources if name not in (*self.key, *self.id)]

    def column(self, aggregate: str) -> Column:
        """An aggregate, as a column of the study."""
        one = self.aggregates[aggregate]
        moments = [self.known, one.known, *(self.columns[n].known for n in self.reads(aggregate))]
        taken = self.columns.get(one.max or one.first or "", Column())
        kind: ColumnType = "integer" if one.count else "boolean" if one.any else taken.type
        return Column(
            type=kind,
            description=one.description,
            codes=taken.codes,
            bins=taken.bins,
            known="later" if "later" in moments else "at-report",
        )
