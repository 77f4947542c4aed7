"""From the rows of files to named routes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.errors import RoadproofError
from roadproof.routes.reading.files import Logs
from roadproof.routes.reading.screening import Screened, screen
from roadproof.routes.reading.settings import Track
from roadproof.routes.tracks import Indices, Tracks

_CONTINUES_SECONDS = 600
_UNSORTED_SHARE = 0.25


@dataclass(frozen=True)
class Routes:
    """The routes, in order of name."""

    tracks: Tracks
    rows: pa.Table
    """For each fix, its row of `Logs.rows`."""
    labels: list[str]
    """What the files call each route. Unlike its name, this may be another's too."""
    paths: list[str]
    """Each route's first file, as in `Logs.paths`."""
    reordered: list[bool]
    """Whether a route's rows were not as logged, and were sorted or rid of exact repeats."""
    extracts: pa.Table
    """The files' counts, with the rows that are `fixes`, and those with `no_position`, `no_time`
    or `no_route`."""


@dataclass(frozen=True)
class _Piece:
    """What one file has of one route."""

    label: str
    file: str
    rows: Indices
    reordered: bool
    may_continue: bool


def assemble(logs: Logs, track: Track) -> Routes:
    """Pieces with one value in the route column are one route if each starts within ten minutes
    after the last. Otherwise the value was used again, and the later ones are named `value (file)`.
    """
    files = list(logs.stems)
    read = screen(logs.rows, files, track)
    nameless = np.array([bool(track.route) and name not in logs.gpx for name in files])[read.file]
    nameless &= logs.rows["piece"].is_null().to_numpy()
    counted = {"no_position": read.no_position, "no_time": read.no_time, "no_route": nameless}
    counted = {"fixes": ~(read.no_position | read.no_time | nameless)} | counted
    if not counted["fixes"].any():
        raise RoadproofError(
            f"No track file has a fix. Of {len(read.t):,} rows, {read.no_position.sum():,} have no "
            f"position, {read.no_time.sum():,} no time and {nameless.sum():,} no route. Check "
            "`track` against the files. GPX must have recorded track points, each with its time."
        )
    pieces = list(_pieces(logs, read, np.flatnonzero(counted["fixes"])))
    if track.route:
        pieces.sort(key=lambda piece: read.t[piece.rows[0]])
    named: dict[str, list[_Piece]] = {}
    latest: dict[str, list[_Piece]] = {}
    for piece in pieces:
        before = latest.get(piece.label) if piece.may_continue else None
        since = read.t[piece.rows[0]] - read.t[before[-1].rows[-1]] if before else -1
        if before and 0 <= since <= _CONTINUES_SECONDS:
            before.append(piece)
            continue
        name = piece.label
        while name in named:
            name += f" ({piece.file})"
        named[name] = latest[piece.label] = [piece]
    routes = [named[name] for name in sorted(named)]
    rows = np.concatenate([piece.rows for route in routes for piece in route])
    starts = np.cumsum([0, *(sum(len(piece.rows) for piece in route) for route in routes)])
    values = read.t[rows], read.x[rows], read.y[rows]
    extracts = logs.extracts
    order = pc.index_in(extracts["source_file"], pa.array(files)).to_numpy()
    for name, chosen in counted.items():
        counts = np.bincount(read.file[chosen], minlength=len(files))
        extracts = extracts.append_column(name, pa.array(counts[order]))
    return Routes(
        Tracks(tuple(sorted(named)), starts, *values, track.geographic, track.dated),
        logs.rows.drop_columns(["piece", "x", "y", "t", "stamp"]).take(rows),
        [route[0].label for route in routes],
        [logs.paths[route[0].file] for route in routes],
        [any(piece.reordered for piece in route) for route in routes],
        extracts,
    )


def _pieces(logs: Logs, read: Screened, usable: Indices) -> Iterator[_Piece]:
    files = list(logs.stems)
    encoded = logs.rows["piece"].combine_chunks().dictionary_encode()
    values = [None, *encoded.dictionary.to_pylist()]
    keys = read.file * len(values) + encoded.indices.fill_null(-1).to_numpy() + 1
    usable = usable[np.lexsort((logs.rows["source_line"].to_numpy()[usable], keys[usable]))]
    for rows in np.split(usable, np.flatnonzero(np.diff(keys[usable])) + 1):
        file, value = files[read.file[rows[0]]], values[keys[rows[0]] % len(values)]
        by_column = value is not None and file not in logs.gpx
        label = value if by_column else "#".join(filter(None, (logs.stems[file], value)))
        logged = _as_logged(rows, read)
        yield _Piece(str(label), file, logged, not np.array_equal(rows, logged), by_column)


def _as_logged(rows: Indices, read: Screened) -> Indices:
    """A few backward steps are a logger's faults, and stay. Many mean an export in another order,
    such as newest first. Where time does step back, a row that came before is a second delivery."""
    if not (np.diff(read.t[rows]) < 0).any():
        return rows
    values = np.column_stack([read.t[rows], read.x[rows], read.y[rows]])
    rows = rows[np.sort(np.unique(values, axis=0, return_index=True)[1])]
    steps = np.diff(read.t[rows])
    if (steps < 0).sum() > _UNSORTED_SHARE * np.count_nonzero(steps):
        return rows[np.argsort(read.t[rows], kind="stable")]
    return rows
