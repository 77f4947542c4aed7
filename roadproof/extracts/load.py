"""Files into the tables `extracted`, `rejects` and `extracts`."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from roadproof import disk
from roadproof.errors import RoadproofError
from roadproof.extracts.locate import SourceFile
from roadproof.extracts.pieces import Pieces, Placed, read_pieces
from roadproof.sql import Connection, folder_pattern, identifier, literal
from roadproof.study.columns import SQL_TYPES, Column, Source
from roadproof.tables import table_of

_UNREADABLE = "STRUCT(name VARCHAR, text VARCHAR)[]"


@dataclass(frozen=True)
class Reject:
    """A row that does not divide into the header's columns."""

    source_file: str
    source_line: int
    reason: str


@dataclass(frozen=True)
class Extract:
    """One file or archive member. `rows_read` counts its records and its rejects."""

    source_file: str
    file: str
    encoding: str | None
    delimiter: str | None
    rows_read: int
    rows_rejected: int
    lines_skipped: int
    absent_columns: list[str]


def load(
    con: Connection,
    files: Sequence[SourceFile],
    source: Source,
    columns: Mapping[str, Column],
    *,
    scratch: Path,
    progress: Callable[[str], None] = lambda message: None,
) -> None:
    """Create the three tables in the connection's current database.

    `extracted` has the declared columns (less derived ones) typed, all others as text, then
    `source_file`, `source_line` and `unreadable`. Archives are unpacked under `scratch`.
    """
    with disk.needing_room(scratch):
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch) as temporary:
            folder = Path(temporary)
            pieces = read_pieces(
                files, source, columns, folder=folder, scratch=folder, progress=progress
            )
            rows = extracted(pieces, literal(folder_pattern(folder)))
            con.execute(f"CREATE OR REPLACE TABLE extracted AS {rows}")
        write_accounts(con, pieces)


def extracted(pieces: Pieces, folder: str) -> str:
    """A query for every record, given SQL for the `folder_pattern` of the pieces' folder."""
    filled = {
        name
        for one in pieces.placed
        for at, name in enumerate(one.feeds)
        if at not in one.piece.empty
    }
    types = {
        name: SQL_TYPES[column.type]
        for name, column in pieces.names.columns.items()
        if name in filled or name not in pieces.names.unnamed
    }
    runs = groupby((one for one in pieces.placed if one.piece.rows), lambda one: one.feeds)
    queries = [_run(list(run), types, folder) for _, run in runs]
    blank = "".join(f"NULL::{kind} AS {identifier(name)}, " for name, kind in types.items())
    return " UNION ALL ".join(queries) or (
        f"""SELECT {blank} NULL::VARCHAR AS source_file, NULL::BIGINT AS source_line,
        NULL::{_UNREADABLE} AS unreadable WHERE false"""
    )


def _run(run: Sequence[Placed], types: Mapping[str, str], folder: str) -> str:
    """A query for consecutive pieces that have the same columns."""
    stored = {name: f"c{at}" for at, name in enumerate(run[0].feeds)}
    values = "".join(
        f"{stored.get(name, 'NULL')}::{kind} AS {identifier(name)}, "
        for name, kind in types.items()
    )
    names = ", ".join(literal(one.name) for one in run)
    name = names if len(run) == 1 else f"[{names}][piece.file_index::BIGINT + 1]"
    paths = ", ".join(f"{folder} || {literal(one.piece.parquet)}" for one in run)
    return f"""SELECT {values} {name} AS source_file, source_line,
        unreadable::{_UNREADABLE} AS unreadable
        FROM read_parquet([{paths}], hive_partitioning = false) AS piece"""


def write_accounts(con: Connection, pieces: Pieces) -> None:
    """Create `rejects` and `extracts`."""
    named = [name for name in pieces.names.columns if name not in pieces.names.unnamed]
    rejects = (Reject(one.name, *reject) for one in pieces.placed for reject in one.piece.rejects)
    extracts = (
        Extract(
            source_file=one.name,
            file=one.file,
            encoding=one.piece.encoding,
            delimiter=one.piece.delimiter,
            rows_read=one.piece.rows + len(one.piece.rejects),
            rows_rejected=len(one.piece.rejects),
            lines_skipped=one.piece.skipped,
            absent_columns=[name for name in named if name not in one.feeds],
        )
        for one in pieces.placed
    )
    for table, rows in {
        "rejects": table_of(Reject, rejects),
        "extracts": table_of(Extract, extracts),
    }.items():
        con.register("incoming", rows)
        con.execute(f"CREATE OR REPLACE TABLE {table} AS FROM incoming")
        con.unregister("incoming")


def check_rejects(con: Connection, source: Source) -> None:
    """Refuse a file that has more than `source.max_rejects` of its rows in `rejects`."""
    over = con.execute(
        """SELECT source_file, count(*), rows_read, min(source_line), arg_min(reason, source_line)
        FROM rejects JOIN extracts USING (source_file)
        GROUP BY ALL HAVING count(*) / rows_read > ? ORDER BY ALL LIMIT 1""",
        [source.max_rejects],
    ).fetchall()
    for name, rejected, read, line, reason in over:
        raise RoadproofError(
            f"{name}: {rejected:,} of {read:,} rows are unreadable, and `max_rejects` allows "
            f"{source.max_rejects * 100:g}%. The first is on line {line:,}: {reason}. "
            "Mend the file, or raise `max_rejects` to go on without them."
        )
