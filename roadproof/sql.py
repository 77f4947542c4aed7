"""DuckDB connections, and quoting that keeps users' text as text in SQL."""

import glob
import os
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


def connect() -> Connection:
    """An in-memory database that downloads nothing and is the same in every time zone."""
    con = duckdb.connect(
        config={"autoinstall_known_extensions": False, "python_enable_replacements": False}
    )
    con.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return con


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
