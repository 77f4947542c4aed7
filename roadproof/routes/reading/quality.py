"""Findings about tracks and frames. Sealed routes are counted, and never named or described.

They read the tables of a `Dataset` in the database `raw`, the table `routes` of unsealed routes,
and `placed`, which has each anchor's `part` and `time`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from roadproof.findings import Finding, Severity
from roadproof.routes.frames.settings import SLOTS
from roadproof.routes.reading.screening import UNIX_SECONDS
from roadproof.sql import Connection, count, identifier

_NAMED = 3
_FEWEST_ROUTES = 5
_MOST_OVERLAP = 0.1
_USUAL_SURPLUS = 0.1  # of frames: a camera may run before the first fix and after the last


@dataclass(frozen=True)
class _Fault:
    code: str
    severity: Severity
    measure: str
    """SQL for how much of it a route has."""
    told: str
    remedy: str


_FAULTS = (
    _Fault(
        "equal_times",
        "note",
        "equal_times",
        "have fixes with the time of the fix before, which are dropped",
        "If the logger is faster than its timestamps, export them with fractions of a second.",
    ),
    _Fault(
        "backward_times",
        "warning",
        "backward_times",
        "have fixes timed before an earlier one, which are dropped",
        "Check the logger's clock. If a file holds several routes, name their column as `track.route`.",
    ),
    _Fault(
        "gps_jumps",
        "warning",
        "jumps",
        "have fixes that no vehicle could have reached in time, which are dropped",
        "A few are usual. With many, check `track.clock`, the units, and `track.route`.",
    ),
    _Fault(
        "track_gaps",
        "note",
        "gaps",
        "have gaps, which no input or label spans",
        "If the logger is merely slow, raise `labels.gap_s`.",
    ),
    _Fault(
        "logger_pauses",
        "note",
        "pauses",
        "fall silent at a standstill. Such a pause is taken for a stop, but has no anchors of its own",
        "With a `device` attribute, the loggers are compared. `labels.pause_within_m` sets the rule.",
    ),
    _Fault(
        "reordered_fixes",
        "note",
        "reordered",
        "had rows out of order or delivered twice, and were put in order",
        "Nothing, if the export is not meant to be in order of time.",
    ),
    _Fault(
        "swapped_coordinates",
        "warning",
        "looks_swapped",
        "would lie among the others if latitude and longitude were exchanged",
        "Correct their files: as they stand, their left and right turns are exchanged.",
    ),
)

CLAIMS = {
    "duplicate_tracks": "no_track_is_a_copy",
    "equal_times": "no_time_repeats",
    "backward_times": "time_runs_forward",
    "gps_jumps": "no_fix_jumps",
    "track_gaps": "tracks_are_unbroken",
    "logger_pauses": "loggers_do_not_pause",
    "device_pauses": "devices_pause_alike",
    "reordered_fixes": "fixes_are_in_order",
    "swapped_coordinates": "no_route_is_mirrored",
    "unusable_fixes": "every_row_is_a_fix",
    "short_routes": "every_route_has_anchors",
    "missing_attribute": "every_route_has_its_attributes",
    "unusable_frames": "every_frame_is_usable",
    "missing_frames": "every_anchor_has_frames",
    "undated_split": "routes_are_dated",
    "split_not_forward": "holdout_comes_after_training",
}
"""The check that each finding fails."""


def about_routes(con: Connection, attributes: Sequence[str]) -> Iterator[Finding]:
    """Copies, faults of the loggers, and what was left out."""
    yield from _copies(con)
    absent = (
        _Fault(
            "missing_attribute",
            "warning",
            f"{identifier(name)} IS NULL",
            f"have no {name}",
            f"Check `attributes.{name}` against the routes' names and files.",
        )
        for name in attributes
    )
    subjects = ["tracks"] * len(_FAULTS) + list(attributes)
    for subject, fault in zip(subjects, (*_FAULTS, *absent), strict=True):
        if told := _affected(con, fault):
            yield Finding(fault.code, fault.severity, subject, told, fault.remedy)
    yield from _unusable(con)
    if short := count(con, "raw.routes WHERE anchors = 0"):
        told = f"{_of_routes(con, short)} are too short or too broken to have an anchor."
        remedy = "If their fixes are merely far apart, raise `labels.gap_s`."
        yield Finding("short_routes", "note", "tracks", told, remedy)


def about_devices(con: Connection, device: str) -> Iterator[Finding]:
    """Devices that pause on most of their unsealed routes, where another seldom does.

    It takes far fewer routes to see this than to see its effect on the labels.
    """
    devices = con.execute(
        f"""SELECT {identifier(device)}, count(*) FILTER (pauses > 0), count(*) FROM routes
        WHERE {identifier(device)} IS NOT NULL GROUP BY ALL HAVING count(*) >= {_FEWEST_ROUTES}
        ORDER BY count(*) FILTER (pauses > 0) / count(*) DESC, 1"""
    ).fetchall()
    if devices and 2 * devices[0][1] > devices[0][2] and 4 * devices[-1][1] < devices[-1][2]:
        most, least = (
            f"{a:,} of {b:,} routes of {name}" for name, a, b in (devices[0], devices[-1])
        )
        told = (
            f"The logger falls silent at a standstill on {most}, but on {least}. Its stops have no "
            "anchors, so its labels have other shares."
        )
        remedy = f"Read the scores by {device}, or keep to one with an experiment's `filter`."
        yield Finding("device_pauses", "warning", device, told, remedy)


def about_frames(con: Connection) -> Iterator[Finding]:
    """Frames that cannot be used, by cause, and anchors that have none."""
    [(total,)] = con.execute("SELECT count(*) FROM raw.frames").fetchall()
    for problem, number, readable, example in con.execute(
        """SELECT problem, count(*), count(frame) = count(*),
            min(file) FILTER (route IN (SELECT route FROM routes))
        FROM raw.frames WHERE problem IS NOT NULL GROUP BY ALL ORDER BY ALL"""
    ).fetchall():
        told = f"{number:,} of {total:,} frames are not used. For each, {problem}."
        remedy = (
            "Mend or remove the files, or correct `frames`: its `timezone`, `offset` or `table`."
        )
        severity: Severity = "note" if readable and number < _USUAL_SURPLUS * total else "warning"
        if severity == "note":
            remedy = "A few are usual, as where a camera runs for longer than its logger."
        yield Finding("unusable_frames", severity, "frames", told + _such_as([example]), remedy)
    [(anchors, bare, routes)] = con.execute(
        f"""SELECT sum(anchors), sum(bare), count(*) FILTER (bare = anchors) FROM (
            SELECT count(*) AS anchors, count(*) - count({SLOTS[-1]}) AS bare
            FROM raw.extracted WHERE duplicate_of IS NULL GROUP BY route)"""
    ).fetchall()
    if bare:
        told = (
            f"{bare:,} of {anchors:,} anchors have no recent frame, and {_of_routes(con, routes)} "
            "have none at all."
        )
        remedy = (
            "Add the footage, or check `frames.timezone`, `frames.offset` and `frames.max_age`."
        )
        yield Finding("missing_frames", "warning", "frames", told, remedy)


def about_split(con: Connection, dated: bool) -> Iterator[Finding]:
    """Whether the holdout lies in the future of what is trained on."""
    if not dated:
        told = "The routes have no dates, so the split is in a seeded order, not forward in time."
        remedy = "Say so beside the scores: they do not show how a model fares on later driving."
        first, last = UNIX_SECONDS
        if not count(con, f"raw.fixes WHERE t NOT BETWEEN {first} AND {last}"):
            remedy = "The times look like seconds since 1970. If so, set `track.clock: unix`."
        yield Finding("undated_split", "warning", "split", told, remedy)
        return
    [(late, total)] = con.execute(
        """SELECT count(*) FILTER (time > (SELECT min(time) FROM placed WHERE part = 'holdout')),
            count(*) FROM placed WHERE part = 'train'"""
    ).fetchall()
    if late > _MOST_OVERLAP * total:
        told = f"{late:,} of {total:,} training anchors are later than the start of the holdout."
        remedy = "Keep the default split, and let `track.route` name trips, not vehicles."
        yield Finding("split_not_forward", "warning", "split", told, remedy)


def _of_routes(con: Connection, number: int) -> str:
    return f"{number:,} of {count(con, 'raw.routes'):,} routes"


def _such_as(examples: Sequence[str | None]) -> str:
    named = ", ".join(one for one in examples[:_NAMED] if one)
    return f" Among the unsealed: {named}." if named else ""


def _affected(con: Connection, fault: _Fault) -> str | None:
    amount = f"({fault.measure})::BIGINT"
    if not (number := count(con, f"raw.routes WHERE {amount} > 0")):
        return None
    worst = con.execute(
        f"SELECT route, {amount} FROM routes WHERE {amount} > 0 ORDER BY 2 DESC, 1 LIMIT {_NAMED}"
    ).fetchall()
    examples = [f"{route} ({times:,} times)" if times > 1 else route for route, times in worst]
    return f"{_of_routes(con, number)} {fault.told}.{_such_as(examples)}"


def _copies(con: Connection) -> Iterator[Finding]:
    if number := count(con, "raw.routes WHERE duplicate_of IS NOT NULL"):
        pairs = con.execute(
            """SELECT route || ' repeats ' || duplicate_of FROM routes
            WHERE duplicate_of IN (SELECT route FROM routes) ORDER BY 1"""
        ).fetchall()
        told = (
            f"{_of_routes(con, number)} repeat all or part of another. Each shares its original's "
            f"part of the split, and what it repeats counts once.{_such_as([p for (p,) in pairs])}"
        )
        remedy = "Nothing need be done. `routes.duplicate_of` names each original."
        yield Finding("duplicate_tracks", "warning", "tracks", told, remedy)


def _unusable(con: Connection) -> Iterator[Finding]:
    causes = {
        "no_position": "rows have no position: it is blank, zero or impossible",
        "no_time": "rows have no time: it is blank, unreadable or not on the study's clock",
        "no_route": "rows name no route",
        "(fixes = 0)::BIGINT": "files hold no fix at all",
    }
    for measure, cause in causes.items():
        [(number, file)] = con.execute(
            f"""SELECT sum({measure}), min(source_file)
                FILTER (fixes = 0 OR source_file IN (SELECT source_file FROM routes))
            FROM raw.extracts WHERE {measure} > 0"""
        ).fetchall()
        if number:
            told = f"{number:,} {cause}. They are left out.{_such_as([file])}"
            remedy = (
                "The table `extracts` counts them by file. A few, as a logger starts, are usual."
            )
            yield Finding("unusable_fixes", "warning", "tracks", told, remedy)
