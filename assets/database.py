"""All of a study's unsealed tables as one file."""

from collections.abc import Iterable
from functools import partial

from roadproof.sql import identifier
from warehouse import delivery
from warehouse.home import DATABASE
from warehouse.steps import Step, publishable
from warehouse.work import Work

# Every study has these, even before the steps that fill them have run.
_ALWAYS = {
    "split_summary": "part VARCHAR, rows BIGINT",
    "findings": "code VARCHAR, severity VARCHAR, subject VARCHAR, message VARCHAR, remedy VARCHAR, "
    "experiment VARCHAR",
    "scores": "experiment VARCHAR, model VARCHAR, part VARCHAR, metric VARCHAR, value DOUBLE, "
    "low DOUBLE, high DOUBLE, baseline DOUBLE, valid BOOLEAN, reason VARCHAR, rows BIGINT, "
    "clusters BIGINT, optimistic BOOLEAN, round BIGINT, opening BIGINT, seen BOOLEAN, weighted BOOLEAN",
    "bounds": "experiment VARCHAR, quantity VARCHAR, value DOUBLE, population VARCHAR, "
    "valid BOOLEAN, reason VARCHAR",
    "review_queue": "record_id VARCHAR, reason VARCHAR, status VARCHAR",
}


def database_step(steps: Iterable[Step]) -> Step:
    """Publishes whichever of these steps are up to date, so it never mixes old results with new."""
    return Step(
        DATABASE,
        "publishing",
        "Every unsealed table of the study, in `results/<study>/<study>.duckdb`.",
        partial(_database),
        publishable(steps),
        partial_parents=True,
        deliver=delivery.as_database,
    )


def _database(work: Work) -> None:
    published = [table for parent in work.parents for table in work.published(parent)]
    published = [table for table in published if table != "doubts"]  # `review_queue` holds them
    for table in sorted(dict.fromkeys([*published, *_ALWAYS]), key=lambda name: name != "records"):
        queries = work.union(table)
        if table in _ALWAYS:
            work.con.execute(f"CREATE TEMP TABLE empty_{table} ({_ALWAYS[table]})")
            queries.insert(0, f"FROM empty_{table}")
        rows = " UNION ALL BY NAME ".join(queries)
        columns = ", ".join(
            _portable(name, kind)
            for name, kind, *_ in work.con.execute(f"DESCRIBE {rows}").fetchall()
        )
        work.con.execute(f"CREATE TABLE {table} AS SELECT {columns} FROM ({rows})")


def _portable(column: str, kind: str) -> str:
    """Lists of text go as JSON: DuckDB 1.0 cannot read such a column when every list is empty."""
    name = identifier(column)
    return f"to_json({name})::VARCHAR AS {name}" if kind == "VARCHAR[]" else name
