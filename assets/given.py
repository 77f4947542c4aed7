"""Reading the files that are given to `roadproof score`, as a build reads the study's own.

Each reader creates `extracted`, `rejects`, `extracts` and `origins`, and returns its remarks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roadproof.errors import RoadproofError
from roadproof.records.new_records import files_by_table, read_new_records
from roadproof.sql import Connection
from roadproof.study.routes import RouteStudy
from roadproof.study.schema import Study


@dataclass(frozen=True)
class Given:
    """The files to score."""

    file: Path
    related: Sequence[str]
    frames: Sequence[Path]


@dataclass(frozen=True)
class Destination:
    """Where the files are read to, and which of their columns."""

    con: Connection
    root: Path
    scratch: Path
    needed: list[str]
    """The columns that the files must give."""
    used: list[str]
    """Those, and the ones that they may lack."""


def read_rows(study: Study, given: Given, into: Destination) -> list[str]:
    """One record a row, with its related tables."""
    tables = files_by_table(study, given.related)
    if given.frames:
        raise RoadproofError("--frames is for routes studies.")
    return read_new_records(
        into.con, study, into.needed, into.used, given.file, tables, into.scratch
    )


def read_tracks(study: RouteStudy, given: Given, into: Destination) -> list[str]:
    """One record an anchor, with its frames."""
    from roadproof.routes.reading.new_routes import read_new_routes

    files_by_table(study, given.related)  # refuses any, as routes have no related tables
    return read_new_routes(into.con, study, into.root, given.file, given.frames, into.scratch)
