"""DuckDB connections, and quoting that keeps users' text as text in SQL."""

import glob
import os
from pathlib import Path

import duckdb

from roadproof.models.threads import asked

Connection = duckdb.DuckDBPyConnection

_BYTES_A_THREAD = 1_400_000_000


def connect() -> Connection:
    """An in-memory database that downloads nothing and is the same in every time zone."""
    con = duckdb.connect(
        config={"autoinstall_known_extensions": False, "python_enable_replacements": False}
    )
    con.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    if threads := asked():  # a worker's share of its host
        con.execute(f"SET threads = {threads}")
    return con


def spill_early(con: Connection) -> None:
    """Hold sorts, joins and temporary tables to a laptop's memory. The rest goes to disk."""
    [(threads, allowed)] = con.execute(
        "SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    ).fetchall()
    con.execute(f"SET memory_limit = '{min(allowed, max(threads, 2) * _BYTES_A_THREAD)}B'")


def identifier(name: str) -> str:
    """A column or table name, quoted."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """A string constant, for the places where DuckDB takes no parameter."""
    return "'" + str(text).replace("'", "''") + "'"


def folder_pattern(folder: Path) -> str:
    """What to put before a file's name for DuckDB, which takes every path for a glob pattern."""
    return glob.escape(f"{folder.absolute()}{os.sep}")


def count(con: Connection, rows: str) -> int:
    """How many rows `SELECT ... FROM <rows>` has."""
    return con.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0]
