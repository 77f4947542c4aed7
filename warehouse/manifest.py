"""What a stored result says about itself. It lives inside the file, so the two never disagree."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

import duckdb
from pydantic import BaseModel, ValidationError

from roadproof import disk
from roadproof.findings import Finding
from roadproof.sql import Connection, connect, identifier, literal

PREVIEW_ROWS = 12

_reader = cache(connect)  # connecting takes longer than reading a manifest
_READING = threading.Lock()


class TableSummary(BaseModel, frozen=True):
    """A table's shape, and its first rows as text unless it is sealed."""

    name: str
    published: bool
    rows: int
    columns: dict[str, str]
    preview: list[tuple[str | None, ...]]


class Manifest(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    """How a result was made, and what it holds."""

    recipe: str
    parents: dict[str, str]
    """The content hash of each parent that it read."""
    watched: str
    content: str
    """The hash of its tables."""
    content_and_plots: str
    tables: list[TableSummary]
    findings: list[Finding]
    plots: dict[str, bytes]
    notes: dict[str, str]
    pieces: dict[str, str]
    """The hash of each file in its folder of pieces, by name."""

    def store(self, con: Connection) -> None:
        """Write it into the current database, as a macro, which no listing of tables shows."""
        con.execute(f"CREATE MACRO manifest() AS {literal(self.model_dump_json())}")


def attached_manifest(con: Connection, database: str) -> Manifest:
    """The manifest of an attached result."""
    query = f"SELECT {identifier(database)}.main.manifest()"
    return Manifest.model_validate_json(con.execute(query).fetchall()[0][0])


def read_manifest(path: Path) -> Manifest | None:
    """The manifest of a stored result. None if it is missing or damaged, so it is built again."""
    try:
        return _read(path, disk.stamp(path.stat()))
    except FileNotFoundError:
        return None


def kept_files(path: Path) -> dict[str, bytes]:
    """The files inside a stored result, by name."""
    with _attached(path) as con:
        return dict(con.execute("FROM stored.kept.files").fetchall())


@lru_cache(maxsize=512)
def _read(path: Path, stamp: str) -> Manifest | None:
    try:
        with _attached(path) as con:
            return attached_manifest(con, "stored")
    except (duckdb.Error, UnicodeError, ValidationError):
        return None


@contextmanager
def _attached(path: Path) -> Iterator[Connection]:
    with _READING:
        _reader().execute(f"ATTACH {literal(path)} AS stored (READ_ONLY)")
        try:
            yield _reader()
        finally:
            _reader().execute("DETACH stored")
