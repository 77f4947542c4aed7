"""Drafting a routes study. No manoeuvre is worked out, so no outcome is seen."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from roadproof.drafting.bench import Bench, portable
from roadproof.drafting.draft import Draft
from roadproof.drafting.track_columns import guess_track, named, plain_name
from roadproof.errors import RoadproofError
from roadproof.extracts.archives import Member
from roadproof.extracts.delimited import open_text
from roadproof.extracts.headers import PROVENANCE
from roadproof.extracts.load import load
from roadproof.routes.frames.footage import files_of
from roadproof.routes.frames.settings import Frames
from roadproof.routes.reading.assembly import assemble
from roadproof.routes.reading.attributes import read_attributes
from roadproof.routes.reading.files import as_files, read_logs, unpack
from roadproof.routes.reading.gpx import is_gpx
from roadproof.routes.reading.inputs import Inputs
from roadproof.sql import count
from roadproof.study.columns import Source
from roadproof.study.routes import RouteStudy, may_name_an_attribute

_SAMPLED_FILES = 16
_SAMPLED_LINES = 20_000
_WIDTHS = range(3, 21)
_COORDINATE = re.compile(r"\d[.,]\d|\d{6}")  # in a header, it shows that a fix was taken for one
_FEWEST_TO_TRAIN = 3  # one to fit, one to calibrate and one to validate
_FEWEST_TO_QUOTE = 31  # 15% of them round to the five that an interval needs
_ATTRIBUTES = ("device", "city", "daylight", "weather", "vehicle", "driver")


def from_tracks(bench: Bench, downloads: Path, frames: Sequence[str] = ()) -> Draft:
    """A study of GPX or delimited tracks, and of the frames in these files or folders.

    `downloads` is where the files of URLs are kept.
    """
    draft = Draft({"kind": "routes", "source": bench.source_keys()}, "routes")
    inputs = Inputs(bench.source, frames=Frames(files=list(frames)) if frames else None)
    if inputs.frames:
        _propose_frames(bench, draft, inputs.frames)
    files = inputs.locate(bench.base, downloads).tracks
    members = unpack(files, bench.source, bench.scratch)
    members = [one for one in members if one.path.stat().st_size]
    tables = [one for one in members if not is_gpx(one.name, one.path)]
    attributes: dict[str, Any] = {"device": {"gpx": "creator"}} if members != tables else {}
    loose = {file.path for file in files}
    sides = {one: found for one in tables if one.path in loose and (found := _side(bench, one))}
    if tables := [one for one in tables if one not in sides or len(sides) == len(members)]:
        attributes |= _propose_track(bench, draft, tables)
    for found in sides.values():
        attributes |= found
    if attributes:
        draft.keys["attributes"] = attributes
        draft.remark(("attributes",), "Scores are given by each, and labels compared by `device`.")
    _try_out(bench, draft, downloads)
    return draft


def _propose_frames(bench: Bench, draft: Draft, frames: Frames) -> None:
    if not files_of(frames, bench.base):
        raise RoadproofError(f"--frames: {frames.files[0]} holds no image, video or zip of them.")
    draft.keys["frames"] = {"files": frames.files, "timezone": frames.timezone}
    told = (
        "A frame's time is read from its file's name, else from EXIF, in this zone (null is UTC). "
        "Its route is the one that its folder is named after, else the one under way. For other "
        "layouts, add `table` or `times`."
    )
    draft.remark(("frames", "timezone"), told, confirm=True)


def _side(bench: Bench, member: Member) -> dict[str, Any]:
    """The attributes in a table that names routes, and has no positions."""
    try:
        header = open_text(member.name, member.path, bench.source, ()).header
    except RoadproofError:
        return {}
    if named("east", header) or named("north", header) or not (keys := named("route", header)):
        return {}
    table = {"table": portable(bench.base, member.path)}
    table |= {"key": keys[0]} if keys[0] != "route" else {}
    return {
        plain_name(name): table | ({"column": name} if name != plain_name(name) else {})
        for name in header
        if name != keys[0] and may_name_an_attribute(plain_name(name))
    }


def _propose_track(bench: Bench, draft: Draft, tables: Sequence[Member]) -> dict[str, Any]:
    """Write `track`, and return the attributes among the files' other columns."""
    source, rows = _sample(bench, tables[:: -(-len(tables) // _SAMPLED_FILES)])
    guess = guess_track(rows)
    roles = {column: key for key, column in guess.keys.items() if key != "clock"}
    draft.keys["source"] = source.model_dump(exclude_defaults=True)
    draft.keys["track"] = guess.keys
    if source.header:
        draft.keys["source"]["header"] = [roles.get(name, name) for name in source.header]
        draft.keys["track"] = guess.keys | {key: key for key in roles.values()}
        draft.remark(("source", "header"), "The files have no header, so this names their columns.")
    for key, doubt in guess.doubts.items():
        in_header = source.header and key in ("x", "longitude")
        draft.remark(("source", "header") if in_header else ("track", key), doubt, confirm=True)
    others = {plain_name(name): name for name in rows.column_names if name not in roles}
    return {name: {"column": others[name]} for name in _ATTRIBUTES if name in others}


def _sample(bench: Bench, members: Sequence[Member]) -> tuple[Source, pa.Table]:
    """The first way of reading these files that gives a fix's columns, and their first rows."""
    ways: list[dict[str, Any]] = [{}, {"delimiter": " "}]
    ways += [{"header": [f"column_{n + 1}" for n in range(width)]} for width in _WIDTHS]
    files, refusals = as_files(members), []
    for way in ways:
        source = bench.source.model_copy(update=way)
        try:
            load(bench.con, files, source, {}, scratch=bench.scratch)
        except RoadproofError as error:
            refusals.append(error)
            continue
        rows = bench.con.sql(
            f"FROM extracted WHERE source_line <= {_SAMPLED_LINES} ORDER BY source_file, source_line"
        ).to_arrow_table()
        wide = rows.num_columns - len(PROVENANCE) >= _WIDTHS[0]
        headed = not any(map(_COORDINATE.search, rows.column_names))
        if wide and headed and count(bench.con, "extracted") > count(bench.con, "rejects"):
            return source, rows
        refusals.append(
            RoadproofError(
                f"{members[0].name} has no rows of a position and a time. Name the track files "
                "alone, with --from or --members."
            )
        )
    raise refusals[0]


def _try_out(bench: Bench, draft: Draft, downloads: Path) -> None:
    """Read every track. What a key of `track` would mend is left to the person, in the file."""
    study = RouteStudy.model_validate(draft.keys)
    inputs = Inputs(study.completed().source, study.track, study.attributes, study.frames)
    draft.keys["split"] = {"validation": 0.15, "holdout": 0.15}
    located = inputs.locate(bench.base, downloads)
    logs = read_logs(located, inputs, bench.scratch, bench.progress)
    try:
        assembled = assemble(logs, study.track)
    except RoadproofError as error:  # the files are read, and do not fit what `track` says of them
        draft.keys.setdefault("track", {"clock": "timestamp"})
        draft.remark(("track",), f"It will not build until this is settled. {error}", confirm=True)
        return
    read_attributes(assembled, study.attributes, located.tables, bench.scratch)
    routes = len(assembled.labels)
    chosen = "The newest" if study.track.dated else "A random"
    told = (
        f"{chosen} 15% of the {routes:,} routes are sealed. Change it now if at all: the first "
        "build fixes it, and a change that unseals routes is then refused."
    )
    if routes < _FEWEST_TO_QUOTE:
        told += f" A score is quoted only from five routes or more, so it takes {_FEWEST_TO_QUOTE} in all."
    if routes <= _FEWEST_TO_TRAIN:
        draft.keys["split"] = {"strategy": "none"}
        told = (
            f"The files hold {routes} of the {_FEWEST_TO_TRAIN + 1} routes that a split needs, so "
            "nothing is sealed, and these routes never can be. With more, remove this key."
        )
    if routes < _FEWEST_TO_TRAIN:
        told += f" A model needs {_FEWEST_TO_TRAIN}: until then, build with `--until audits`."
    draft.remark(("split",), told, confirm=True)
