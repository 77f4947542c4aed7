"""Rows that are no fixes, and files that are not what the study says. No message quotes a value."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.routes.reading.clocks import seconds_of
from roadproof.routes.reading.settings import Track
from roadproof.routes.tracks import Floats, Indices, Tracks

UNIX_SECONDS = (631_152_000, 4_102_444_800)
"""1990 to 2100. A receiver that has not found the time yet says 1970 or 1980."""
TINY_STEP = 0.002
"""In degrees this is 200 m, and in metres it is far below any receiver's scatter."""

_MOST_METRES = 4e7  # once round the Earth
_MOST_SECONDS = 1e11
_FEWEST_STEPS = 20

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Screened:
    """For each row of the files: its file, its values, and what it lacks."""

    file: Indices
    t: Floats
    x: Floats
    y: Floats
    no_position: Mask
    """Blank, unreadable, off the Earth, or 0°N 0°E, which receivers write until they have a fix."""
    no_time: Mask


def screen(rows: pa.Table, files: Sequence[str], track: Track) -> Screened:
    """A few bad rows are marked. A file that is mostly wrong in one way is refused."""
    file = pc.index_in(rows["source_file"], pa.array(files, pa.string())).to_numpy()
    x, y, t = (rows[name].to_numpy() for name in "xyt")

    def place(row: int) -> str:
        return f"{files[file[row]]}, line {rows['source_line'][row].as_py():,}"

    def refuse(wrong: Mask, among: Mask, cause: str, fewest: int = 1) -> None:
        counts, totals = (np.bincount(file[m], minlength=len(files)) for m in (wrong, among))
        for one in np.flatnonzero((2 * counts > totals) & (counts >= fewest))[:1]:
            first = place(int((wrong & (file == one)).argmax()))
            raise RoadproofError(f"{first}: like most of the file's rows, it has {cause}.")

    placed = np.isfinite(x) & np.isfinite(y)
    if track.geographic:
        placed &= (x != 0) | (y != 0)
        off = placed & ((np.abs(y) > 90) | (np.abs(x) > 360))
        refuse(
            off & (np.abs(y) <= 180) & (np.abs(x) <= 90),
            placed,
            "a latitude beyond 90°, so latitude and longitude look swapped. Exchange their names "
            "in `track`, in `source.header` or in the file",
        )
        refuse(off, placed, "no degrees. If they are metres, name the columns as `track.x` and `y`")
    else:
        off = placed & (np.maximum(np.abs(x), np.abs(y)) > _MOST_METRES)
        step = np.r_[0, np.hypot(np.diff(x), np.diff(y))][: len(x)]
        refuse(
            (step > 0) & (step < TINY_STEP) & (np.maximum(np.abs(x), np.abs(y)) <= 180),
            step > 0,
            "a position that looks like degrees, not metres. Name the columns as "
            "`track.latitude` and `track.longitude`",
            _FEWEST_STEPS,
        )

    stamped = rows["stamp"].is_valid().to_numpy()
    counted = np.isfinite(t)
    t = np.where(stamped, seconds_of(rows["stamp"], track, place), t)
    refuse(
        stamped & np.isnan(t),
        stamped,
        "a time that is no date and time. For numbers, set `track.clock` to unix, unix_ms or "
        "undated. If the day has a column of its own, name it as `track.date`",
    )
    first, last = UNIX_SECONDS if track.dated else (-_MOST_SECONDS, _MOST_SECONDS)
    timed = (first <= t) & (t < last)
    counted &= placed & (t != 0)
    refuse(
        counted & ~timed,
        counted,
        f"a time that does not fit `clock: {track.clock}`. All files need one clock: unix for "
        "seconds since 1970, unix_ms for milliseconds, or undated for seconds from any start",
    )
    return Screened(file.astype(np.int64), t, x, y, ~placed | off, ~timed)


def swapped_routes(tracks: Tracks) -> Mask:
    """The routes that lie far from the rest, and would lie among them with their degrees exchanged.

    It cannot tell if all are swapped, unless a latitude is then impossible.
    """
    if not tracks.geographic:
        return np.zeros(len(tracks.names), bool)
    middle = (tracks.starts[:-1] + tracks.starts[1:]) // 2
    cells = np.floor(np.column_stack([tracks.x[middle], tracks.y[middle]])).astype(int).tolist()
    near = Counter(
        (x + east, y + north) for x, y in cells for east in (-1, 0, 1) for north in (-1, 0, 1)
    )
    return np.array([abs(x - y) > 2 and near[y, x] >= near[x, y] for x, y in cells])
