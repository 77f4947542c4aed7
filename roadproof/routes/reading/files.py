"""The rows of track files, whether GPX or delimited, as one table."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from roadproof import digests, disk
from roadproof.errors import RoadproofError
from roadproof.extracts.archives import Member, members_of
from roadproof.extracts.headers import key
from roadproof.extracts.load import Extract, Reject, check_rejects, load
from roadproof.extracts.locate import SourceFile
from roadproof.routes.reading.gpx import is_gpx, read_gpx
from roadproof.routes.reading.inputs import SUFFIXES, Inputs, Located
from roadproof.routes.reading.naming import stems_and_paths
from roadproof.routes.reading.settings import Attribute, Track
from roadproof.sql import connect, identifier, literal
from roadproof.study.columns import Column, Source
from roadproof.tables import table_of
from roadproof.words import counted

_ALIASES = {"latitude": ["lat"], "longitude": ["lon", "lng", "long"]}
_ROWS = pa.schema(
    [
        *(("source_file", pa.string()), ("source_line", pa.int64()), ("piece", pa.string())),
        *(("x", pa.float64()), ("y", pa.float64()), ("t", pa.float64()), ("stamp", pa.string())),
    ]
)


@dataclass(frozen=True)
class Logs:
    """What the files hold, faults and all."""

    rows: pa.Table
    """`source_file`, `source_line`, `x`, `y`, seconds `t` or a timestamp `stamp`, and `piece`, which
    tells a file's routes apart. An attribute read from the files is `attribute_<name>`."""
    extracts: pa.Table
    rejects: pa.Table
    stems: dict[str, str]
    """For each `source_file`, in the order of the source's entries, the name of its one route."""
    paths: dict[str, str]
    """For each, its path below the entry that found it, and then within its archive."""
    gpx: frozenset[str]
    """The `source_file`s that are GPX, where `piece` numbers the tracks after the first."""


def unpack(files: Sequence[SourceFile], source: Source, folder: Path) -> list[Member]:
    """Every track file, with those in archives unpacked into `folder`."""
    try:
        return [m for file in files for m in members_of(file, source.members, folder, SUFFIXES)]
    except OSError as error:
        raise RoadproofError(f"The source's files cannot be read: {error}.") from None


def as_files(members: Sequence[Member]) -> list[SourceFile]:
    """Unpacked members, in the form that `load` takes."""
    return [
        SourceFile(one.name, one.path, digests.of_file(one.path), stamp=disk.stamp(one.path.stat()))
        for one in members
    ]


def read_logs(
    located: Located, inputs: Inputs, scratch: Path, progress: Callable[[str], None]
) -> Logs:
    """Read every track file."""
    files, source, track, attributes = (
        located.tracks,
        inputs.source,
        inputs.track,
        inputs.attributes,
    )
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        members = unpack(files, source, Path(folder))
        progress(f"Reading {counted(len(members), 'track file')}")
        gpx = frozenset(one.name for one in members if is_gpx(one.name, one.path))
        empty = {one for one in members if not one.path.stat().st_size}
        tables = [one for one in members if one.name not in gpx and one not in empty]
        read = [_tables(tables, source, track, attributes, Path(folder))] if tables else []
        read += [
            _nothing(one) if one in empty else _points(one, track, attributes)
            for one in members
            if one in empty or one.name in gpx
        ]
    rows, extracts, rejects = (
        pa.concat_tables(parts, promote_options="default") for parts in zip(*read, strict=True)
    )
    file_of = {one.name: one.file for one in members}
    packed = pa.array([file_of[name] for name in extracts["source_file"].to_pylist()], pa.string())
    extracts = extracts.set_column(extracts.column_names.index("file"), "file", packed)
    return Logs(
        rows, extracts, rejects, *stems_and_paths(files, members, source, located.root), gpx
    )


def _tables(
    members: Sequence[Member],
    source: Source,
    track: Track,
    attributes: Mapping[str, Attribute],
    scratch: Path,
) -> tuple[pa.Table, pa.Table, pa.Table]:
    number = Column(type="number", decimal=track.decimal)
    columns = {
        name: number.model_copy(update={"aliases": _ALIASES.get(name, [])})
        for name in track.position
    }
    columns |= {track.time: Column() if track.clock == "timestamp" else number}
    columns |= {track.date: Column()} if track.date else {}
    columns |= {track.route: Column(type="category")} if track.route else {}
    required = set(columns)  # checked below, where the remedy can name the keys of `track`
    columns = {name: one.model_copy(update={"optional": True}) for name, one in columns.items()}
    stamp = " || ' ' || ".join(identifier(name) for name in (track.date, track.time) if name)
    unit = 1000 if track.clock == "unix_ms" else 1
    selected = dict(zip("xy", map(identifier, track.position), strict=True))
    selected |= {"stamp": stamp} if track.clock == "timestamp" else {"t": f"{stamp} / {unit}"}
    selected |= {"piece": identifier(track.route)} if track.route else {}
    for name, attribute in attributes.items():
        if attribute.column and not attribute.table:
            read = next((c for c in columns if key(c) == key(attribute.column)), attribute.column)
            columns.setdefault(read, Column(type="category"))
            selected[f"attribute_{name}"] = f"{identifier(read)}::VARCHAR"
    with connect() as con:
        con.execute(f"SET temp_directory = {literal(scratch / 'spill')}")
        try:
            load(con, as_files(members), source, columns, scratch=scratch)
        except RoadproofError as error:
            raise RoadproofError(
                f"{error} A routes study describes columns under `track`."
            ) from None
        check_rejects(con, source)
        for name, absent in con.execute(
            "SELECT source_file, absent_columns FROM extracts"
        ).fetchall():
            if lacking := sorted(required.intersection(absent)):
                raise RoadproofError(
                    f"{name} has no column {lacking[0]}. Name the files' columns under `track`, or "
                    "leave this one out of `files` or `members`."
                )
        listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in selected.items())
        rows = con.sql(f"SELECT source_file, source_line, {listed} FROM extracted").to_arrow_table()
        return (
            pa.concat_tables([_ROWS.empty_table(), rows], promote_options="default"),
            con.sql("FROM extracts").to_arrow_table().cast(table_of(Extract, []).schema),
            con.sql("FROM rejects").to_arrow_table(),
        )


def _nothing(member: Member) -> tuple[pa.Table, pa.Table, pa.Table]:
    """A logger that never found a fix leaves an empty file, which must not stop the others."""
    extract = Extract(member.name, member.file, None, None, 0, 0, 0, [])
    return _ROWS.empty_table(), table_of(Extract, [extract]), table_of(Reject, [])


def _points(
    member: Member, track: Track, attributes: Mapping[str, Attribute]
) -> tuple[pa.Table, pa.Table, pa.Table]:
    if not (track.geographic and track.dated):
        raise RoadproofError(
            f"{member.name} is GPX, which has degrees and dates, but `track` declares "
            f"{'undated seconds' if track.geographic else 'metres'}. Put it in a study of its own."
        )
    gpx = read_gpx(member.name, member.path)
    count, of_track = len(gpx.track), pa.array(gpx.track, pa.int64())
    numbers = [str(number + 1) if number else None for number in range(len(gpx.facts))]
    values = {
        "source_file": pa.repeat(member.name, count),
        # A whole file may be on one line, so a point goes by its number.
        "source_line": pa.arange(1, count + 1),
        "piece": pa.array(numbers, pa.string()).take(of_track),
        "x": gpx.longitude,
        "y": gpx.latitude,
        "t": pa.nulls(count, pa.float64()),
        "stamp": gpx.time,
    }
    rows = pa.table(values, _ROWS)
    for name, attribute in attributes.items():
        if attribute.gpx:
            facts = pa.array([one.get(attribute.gpx) for one in gpx.facts], pa.string())
            rows = rows.append_column(f"attribute_{name}", pc.take(facts, of_track))
    rejects = [Reject(member.name, count + 1, "the file ends early")] * gpx.cut_short
    extract = Extract(
        member.name, member.file, None, None, count + len(rejects), len(rejects), 0, []
    )
    return rows, table_of(Extract, [extract]), table_of(Reject, rejects)
