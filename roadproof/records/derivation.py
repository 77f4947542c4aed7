"""Derived columns, record ids and cleaned coordinates, as a view over the rows that were read."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import duckdb

from roadproof.errors import RoadproofError
from roadproof.records.coordinates import Region, fault_sql, region_of
from roadproof.records.matching import exact_sql
from roadproof.sql import Connection, identifier, literal
from roadproof.study.columns import SQL_TYPES, Column
from roadproof.study.expressions import enclosed
from roadproof.study.place import Place
from roadproof.study.schema import RESERVED, Study


@dataclass(frozen=True)
class Derivation:
    """How a row gets its derived columns and its id."""

    expressions: dict[str, str]
    """The SQL of each derived column, cast to its type, in order."""
    id: list[str]
    outcomes: list[str]
    """The columns left out of a row's identity, so revising them moves no record: without an id
    the outcomes, and with one the aggregates of related tables."""
    dated: bool
    place: Place | None = None
    region: Region | None = None
    """What stands in for the place's bounds. Default: the region of the rows at hand."""
    section: str = ""
    """Where the columns are declared, if not at the top of the study file."""

    @classmethod
    def of(cls, study: Study, needed: Iterable[str] | None = None) -> Self:
        """The derivation of all the study's columns, or only of the id and those `needed`."""
        names = study.columns if needed is None else study.needs([*needed, *study.id])
        later = [name for name, column in study.columns.items() if column.known == "later"]
        return cls(
            expressions_of({name: study.columns[name] for name in names}),
            study.id,
            list(study.aggregates()) if study.id else sorted({*study.target_columns(), *later}),
            bool(study.date),
            study.place if study.place and study.place.axes[0] in names else None,
        )

    @contextmanager
    def view(
        self, con: Connection, rows: str, others: Mapping[str, str | None] | None = None
    ) -> Iterator[str]:
        """A view of `rows` with the derived columns and `record_id`.

        DuckDB's errors quote the value that failed, which may be sealed. Within this block, a
        failure of a derived column, or of one of `others` (SQL by its key in the study file),
        is reported by key, file and line alone.
        """
        read = con.table(rows).columns
        stages: list[tuple[str, str, str]] = []
        # The id comes as early as it can, so that blanking a coordinate never changes it.
        named, placed = (
            self._last_of(names) for names in (self.id, self.place.axes if self.place else ())
        )
        relation = rows
        for name, sql in [(None, ""), *self.expressions.items()]:
            if name and name.lower() in map(str.lower, read):
                raise RoadproofError(
                    f"{self.section}columns.{name}: the files have a column of this name too. "
                    "Give the derived column another name."
                )
            if name:
                stages.append((f"{self.section}columns.{name}.sql", sql, relation))
                relation = f"(SELECT *, {sql} AS {identifier(name)} FROM {relation})"
            if name == named:
                relation = f"(SELECT {self._record_id(read)} AS record_id, * FROM {relation})"
            if self.place and name == placed:
                with explaining(con, stages):
                    relation = self._cleaned(con, self.place, relation)
        stages += [(key, enclosed(sql), relation) for key, sql in (others or {}).items() if sql]
        con.execute(f"CREATE OR REPLACE TEMP VIEW derived AS FROM {relation}")
        with explaining(con, stages):
            yield "temp.derived"

    def _last_of(self, names: Iterable[str]) -> str | None:
        return next((name for name in reversed(self.expressions) if name in names), None)

    def _cleaned(self, con: Connection, place: Place, rows: str) -> str:
        """The rows with wrong points blanked. The temporary view `misplaced` has those as they
        came, and `located` all rows, for `region_of`."""
        con.execute(f"CREATE OR REPLACE TEMP VIEW located AS FROM {rows}")
        x, y = map(identifier, place.axes)
        region = None if place.bounds else self.region or region_of(con, place, "located")
        fault = fault_sql(place, region)
        con.execute(
            f"""CREATE OR REPLACE TEMP VIEW misplaced AS FROM (
                SELECT {fault} AS fault, {y} AS y, {x} AS x, source_file, source_line FROM {rows}
            ) WHERE fault IS NOT NULL"""
        )
        kept = ", ".join(f"if({fault} IS NULL, {axis}, NULL) AS {axis}" for axis in (x, y))
        return f"(SELECT * REPLACE ({kept}) FROM {rows})"

    def _record_id(self, read: list[str]) -> str:
        if self.id:
            return exact_sql(self.id)
        # Blank values drop out, so a column that a later file adds changes no earlier id.
        values = ", ".join(
            f"{literal(name.lower() + '=')} || lower({identifier(name)}::VARCHAR)"
            for name in sorted(read, key=str.lower)
            if name not in (*RESERVED, *self.outcomes)
        )
        content = f"md5(concat_ws(chr(31), '', {values}))[:20]"
        # Equal dated rows in two files are one record delivered twice. Undated, they may be lookalikes.
        among = f"{content}, source_file" if self.dated else content
        # By outcome first, so that sorting a file swaps only rows that nothing tells apart.
        order = "".join(f"{identifier(name)}, " for name in self.outcomes if name in read)
        copy = f"row_number() OVER (PARTITION BY {among} ORDER BY {order}source_file, source_line)"
        return f"'row-' || {content} || '-' || {copy}"


@contextmanager
def explaining(con: Connection, stages: Iterable[tuple[str, str, str]]) -> Iterator[None]:
    """Blame an error in the block on the first expression that fails: its key, SQL and rows."""
    try:
        yield
    except (duckdb.DataError, duckdb.InvalidInputException):
        for key, sql, rows in stages:
            _refuse_if_it_fails(con, key, sql, rows)
        raise


def expressions_of(columns: Mapping[str, Column]) -> dict[str, str]:
    """The SQL of each derived one among these columns, cast to its type."""
    return {
        name: f"CAST({enclosed(column.sql)} AS {SQL_TYPES[column.type]})"
        for name, column in columns.items()
        if column.sql
    }


def _refuse_if_it_fails(con: Connection, key: str, sql: str, rows: str) -> None:
    # A list is never NULL, so NULL from TRY means that the expression raised an error.
    failing = con.execute(
        f"SELECT source_file, source_line FROM {rows} WHERE TRY([{sql}]) IS NULL ORDER BY ALL LIMIT 1"
    ).fetchall()
    for file, line in failing:
        raise RoadproofError(
            f"{key} cannot be computed for {file}, line {line}. Correct the expression or its "
            "`type`, or write TRY(...) around it to leave such rows blank."
        ) from None
