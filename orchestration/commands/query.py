"""`roadproof sql`: query a study's published tables."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import duckdb

from orchestration.commands.terminal import console, grid, plain
from roadproof.errors import RoadproofError
from roadproof.spreadsheet import write_rows
from roadproof.sql import Connection, connect, literal
from warehouse.home import Home

MOST_SHOWN = 200


def unreadable(study: str) -> str:
    """What to say when the study's database cannot be read."""
    return f"{study} has no results, or they are damaged. Run `roadproof build {study}`."


@contextmanager
def published(home: Home, study: str) -> Iterator[Connection]:
    """The study's database, read-only, on a connection that can reach no other file."""
    with connect() as con:
        try:
            con.execute(f"ATTACH {literal(home.database(study))} AS study (READ_ONLY); USE study")
        except duckdb.Error:
            raise RoadproofError(unreadable(study)) from None
        con.execute("SET enable_external_access = false; SET lock_configuration = true")
        yield con


def query(home: Home, study: str, sql: str, as_csv: bool) -> None:
    """Print the result as a table, or all of it as CSV."""
    home.study_file(study)
    with published(home, study) as con:
        try:
            result = con.execute(sql)
            header = [column[0] for column in result.description or ()]
            if as_csv:
                batches = iter(lambda: result.fetchmany(10_000), [])
                write_rows(sys.stdout, header, chain.from_iterable(batches))
                return
            rows = result.fetchmany(MOST_SHOWN + 1)
        except duckdb.PermissionException:
            raise RoadproofError("A query reads the study's tables only, and no file.") from None
        except duckdb.Error as error:
            raise RoadproofError(f"{error}\n`SHOW TABLES` lists the tables.") from None
    out = console()
    out.print(grid(header, rows[:MOST_SHOWN]))
    if len(rows) > MOST_SHOWN:
        out.print(plain(f"These are the first {MOST_SHOWN} rows. --csv prints them all.", "dim"))
