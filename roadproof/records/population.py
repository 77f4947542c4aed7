"""The records that one experiment works on, and their conversion to `Examples`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.examples import Examples
from roadproof.records.labels import Class, focus_of
from roadproof.records.weights import weight_columns, weights_of
from roadproof.sql import identifier
from roadproof.study.expressions import enclosed
from roadproof.study.schema import Study
from roadproof.study.splits import group_of


@dataclass(frozen=True)
class Population:
    """Which labelled records an experiment keeps, and what it takes from each."""

    fields: list[str]
    filter: str | None
    max_blanks: int | None
    date: str | None
    cluster: str | None
    """The column that clusters records. None means the day, or records where there is no date."""
    weight: str | None = None
    """The column of sampling weights."""

    @classmethod
    def of(cls, study: Study, experiment: str) -> Self:
        """The population that the study declares for this experiment."""
        cluster = study.cluster or group_of(study.split)
        fields, max_blanks = study.inputs(experiment)
        narrowing = study.experiments[experiment].filter
        return cls(fields, narrowing, max_blanks, study.date, cluster, study.weight)

    def condition(self) -> str:
        """SQL that is true of the records in the population, with or without a label."""
        conditions = ["true"]
        if self.filter:
            conditions.append(enclosed(self.filter))
        if self.max_blanks is not None:
            blanks = " + ".join(
                f"({name} IS NULL)::INTEGER" for name in map(identifier, self.fields)
            )
            conditions.append(f"{blanks} <= {self.max_blanks}")
        return " AND ".join(conditions)

    def query(self, records: str) -> str:
        """SQL for the labelled ones among `records`, in an order that the files do not set.

        A record that was delivered twice, unchanged, counts once.
        """
        names = [identifier(name) for name in self.fields]
        weight = f", {weight_columns(self.weight)}" if self.weight else ""
        return f"""SELECT DISTINCT record_id, part, label,
                {cluster_sql(self.cluster, self.date)} AS cluster, {_time(self.date)} AS time,
                struct_pack({", ".join(f"{name} := kept.{name}" for name in names)}) AS fields{weight}
            FROM (FROM {records} WHERE label IS NOT NULL AND {self.condition()}) AS kept ORDER BY ALL"""


def cluster_sql(column: str | None, date: str | None) -> str:
    """SQL for a record's cluster: the column, else the day. A record with neither stands alone."""
    cluster = identifier(column) if column else f"{_time(date)}::DATE"
    return f"coalesce('c' || {cluster}::VARCHAR, 'r' || record_id)"


def to_examples(rows: pa.Table, classes: Sequence[Class]) -> Examples:
    """The result of `Population.query`, as arrays."""
    labels = tuple(one.label for one in classes)
    fields = pa.Table.from_struct_array(rows["fields"].combine_chunks())
    return Examples(
        record_id=rows["record_id"].combine_chunks(),
        fields=pa.table({name: _one_spelling(fields[name]) for name in fields.column_names}),
        y=pc.index_in(rows["label"], pa.array(labels)).to_numpy().astype(np.int64),
        classes=labels,
        focus=labels.index(focus_of(classes)),
        cluster=pc.rank(rows["cluster"], tiebreaker="dense").to_numpy().astype(np.int64) - 1,
        validation=pc.equal(rows["part"], "validation").to_numpy(),
        time=None if rows["time"].null_count == len(rows) else rows["time"].to_numpy(),
        weight=weights_of(rows),
    )


def _time(date: str | None) -> str:
    return f"{identifier(date) if date else 'NULL'}::TIMESTAMP"


def _one_spelling(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Categories that differ only in letter case, all under the spelling met first."""
    if not pa.types.is_string(column.type):
        return column
    spellings = pc.unique(column)
    folded = pc.utf8_lower(spellings)
    if len(pc.unique(folded)) == len(spellings):
        return column
    return spellings.take(pc.index_in(folded, folded)).take(pc.index_in(column, spellings))
