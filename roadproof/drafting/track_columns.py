"""Guessing which columns of a track file hold what, from their names and how they are written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.errors import RoadproofError
from roadproof.extracts.cells import Caster
from roadproof.extracts.headers import PROVENANCE
from roadproof.routes.reading.screening import TINY_STEP, UNIX_SECONDS
from roadproof.routes.tracks import Floats
from roadproof.study.columns import Column, ColumnType

# Patterns for a header in lower case with underscores, the likeliest first.
NAMES = {
    "east": (r"(\w+_)?(longitude|lon|lng|long)(_\w+)?", r"(\w+_)?(x|east|easting)(_m)?"),
    "north": (r"(\w+_)?(latitude|lat)(_\w+)?", r"(\w+_)?(y|north|northing)(_m)?"),
    "time": (r"(\w+_)?(time|timestamp|datetime|t|ts|utc|epoch|unix|seconds|date)(_\w+)?",),
    "route": (
        r"(trip|journey|drive|ride|trajectory|traj|track|trace|session)_?(id|name|no|number)?",
        r"route_?(id|name|no|number)?",
        r"((vehicle|taxi|device|unit|car|bus)_?(id|name|no|number)?|id|file|filename|name)",
    ),
}
_MOST = 0.9
_FIXES_A_ROUTE = 10
_TRIED = 200
_LAG = 2


@dataclass
class Guess:
    """The `track` section, and for some of its keys what a person should confirm."""

    keys: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)


def plain_name(header: str) -> str:
    """`tripId` and `Trip ID` as `trip_id`."""
    return "_".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def named(role: str, headers: Iterable[str]) -> list[str]:
    """The headers that suggest this role, the likeliest first."""
    ordered = sorted(headers, key=len)
    return [h for pattern in NAMES[role] for h in ordered if re.fullmatch(pattern, plain_name(h))]


def guess_track(rows: pa.Table) -> Guess:
    """`rows` are some files' first rows, as text. Nothing that it says quotes one."""
    texts = {
        n: rows[n].fill_null("").combine_chunks() for n in rows.column_names if n not in PROVENANCE
    }
    numbers = {n: v for n, cells in texts.items() if (v := _read(cells, "number")) is not None}
    guess = Guess()
    position = [next(iter(named(role, numbers)), None) for role in ("east", "north")]
    t = _guess_time(guess, {n: v for n, v in texts.items() if n not in position}, numbers)
    free = [name for name in texts if name not in (*position, *guess.keys.values())]
    route = _guess_route(guess, rows, free, t)
    if None in position:
        fine = [n for n in free if n in numbers and n != guess.keys.get("route")]
        fine.sort(key=lambda name: not (numbers[name] % 1 > 0).any())
        if len(fine) < 2:
            raise RoadproofError(
                f"No two columns look like a position, among {', '.join(texts)}. "
                "Head them `latitude` and `longitude`, or `x` and `y` for metres."
            )
        first, second = fine[:2]
    else:
        first, second = map(str, position)
    order = np.lexsort((t, route))
    a, b = numbers[first][order], numbers[second][order]
    steps = np.hypot(np.diff(a), np.diff(b))
    small = np.mean(np.fmax(np.abs(a), np.abs(b)) > 360) < 1 - _MOST
    degrees = small and (steps[steps > 0] < 10 * TINY_STEP).sum() >= (steps > 0).sum() / 2
    keys = ("longitude", "latitude") if degrees else ("x", "y")
    if None in position:
        if _north_first(a, b, t[order], bool(degrees)):
            first, second = second, first
        guess.doubts[keys[0]] = (
            f"Which column is {keys[0]} and which {keys[1]} is a guess. If they are the other way "
            "round, left and right turns are exchanged."
        )
    guess.keys = dict(zip(keys, (first, second), strict=True)) | guess.keys
    return guess


def _read(cells: pa.Array, kind: ColumnType) -> Floats | None:
    """The cells as numbers or seconds, if most of those that are filled are of this kind."""
    caster, lines = Caster(Column(type=kind)), np.arange(len(cells))
    if caster.cast(cells[:_TRIED], lines[:_TRIED])[0].null_count == _TRIED and caster.failed:
        return None  # failing is slow
    caster = Caster(Column(type=kind))
    values = caster.cast(cells, lines)[0]
    if caster.failed >= (1 - _MOST) * caster.filled:
        return None
    if kind == "number":
        return np.asarray(values.to_numpy(zero_copy_only=False))
    return np.asarray(values.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6)


def _guess_time(guess: Guess, texts: dict[str, pa.Array], numbers: dict[str, Floats]) -> Floats:
    """Timestamps come first, then seconds since 1970, and then a count that rises steadily."""
    likely = named("time", texts)
    day = hour = None
    for name in (one for one in (*likely, *texts) if one not in numbers):
        if (seconds := _read(texts[name], "datetime")) is not None:
            if (seconds % 86_400 > 0).any():
                guess.keys |= {"time": name, "clock": "timestamp"}
                return seconds
            day = day or name
        elif (seconds := _read(texts[name], "time")) is not None:
            hour = hour or (name, seconds)
    if day and hour:
        guess.keys |= {"date": day, "time": hour[0], "clock": "timestamp"}
        return hour[1]
    counts = [name for name in likely if name in numbers] or [n for n in texts if n in numbers]
    name = max(counts, key=lambda one: _merit(numbers[one]), default="")
    if not counts or not (name in likely or _merit(numbers[name])[0]):
        raise RoadproofError(
            f"No column looks like a time, among {', '.join(texts)}. A fix needs a date and time, "
            "or a number of seconds, under the header `time`."
        )
    guess.keys |= {"time": name, "clock": _clock(numbers[name])}
    if guess.keys["clock"] == "undated":
        guess.doubts["clock"] = (
            "Times are taken for seconds on each route's own clock. Without dates, the split "
            "cannot run forward in time."
        )
    return numbers[name] / (1000 if guess.keys["clock"] == "unix_ms" else 1)


def _clock(values: Floats) -> str:
    first, last = UNIX_SECONDS
    units = {"unix": 1, "unix_ms": 1000}
    middle = np.nanmedian(values)
    return next((c for c, unit in units.items() if first <= middle / unit < last), "undated")


def _merit(values: Floats) -> tuple[bool, bool, float]:
    """Whether it rises, whether it counts from 1970, and the share of its commonest step."""
    steps = np.diff(values).round(3)
    rises = (steps > 0).sum() > _MOST * max(int(np.count_nonzero(steps)), len(steps) / 20)
    commonest = np.unique(steps[steps > 0], return_counts=True)[1].max(initial=0)
    return bool(rises), _clock(values) != "undated", commonest / max(len(steps), 1)


def _guess_route(guess: Guess, rows: pa.Table, free: list[str], t: Floats) -> Floats:
    """Each row's route as a number. Unless its name says so, a column names routes only if time
    runs forward within each of its values and not across them, or each value is one run of rows."""

    def codes(name: str) -> Floats:
        return np.asarray(pc.rank(rows[name], tiebreaker="dense"), np.float64)

    def backward(route: Floats) -> int:
        order = np.argsort(route, kind="stable")
        return int(((np.diff(t[order]) <= 0) & (np.diff(route[order]) == 0)).sum())

    files, likely = codes("source_file"), named("route", free)
    for name in (*likely, *free):
        route = files * len(rows) + codes(name)
        routes = len(np.unique(route))
        in_runs = files.max() < routes == np.count_nonzero(np.diff(route)) + 1
        fits = name in likely or 2 * backward(route) < backward(files)
        fits |= in_runs and plain_name(name).startswith("column_")
        if fits and routes <= len(rows) / _FIXES_A_ROUTE:
            guess.keys["route"] = name
            guess.doubts["route"] = (
                "Each value of this column is taken for one trip. Without the key, each file is."
            )
            return route
    return files


def _north_first(a: Floats, b: Floats, t: Floats, degrees: bool) -> bool:
    """A degree of longitude is shorter than one of latitude. With the two confused, a vehicle seems
    to change speed whenever it turns, so the order that gives the steadier speed is taken."""
    size_a, size_b = np.nanmedian(np.abs(a)), np.nanmedian(np.abs(b))
    if not degrees:
        return bool(size_a > 1e6 > size_b > 1e5)  # as in UTM, away from the equator
    if max(size_a, size_b) > 90:
        return bool(size_b > 90)
    seconds = np.diff(t)
    seconds[~(seconds > 0)] = np.nan

    def unsteadiness(east: Floats, north: Floats) -> float:
        speed = np.hypot(np.diff(east) * np.cos(np.radians(north[1:])), np.diff(north)) / seconds
        earlier, later = speed[:-_LAG], speed[_LAG:]
        moving = (earlier > 0) & (later > 0)
        return float(np.minimum(np.abs(np.log(later[moving] / earlier[moving])), 0.5).sum())

    return unsteadiness(b, a) <= unsteadiness(a, b)
