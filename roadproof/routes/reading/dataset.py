"""A study's tracks, side tables and frames, as tables of anchors, routes and fixes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.routes import cleaning
from roadproof.routes.anchors import anchors, faults
from roadproof.routes.frames.align import frames_at
from roadproof.routes.frames.index import Frame, index_frames
from roadproof.routes.frames.references import DIGEST_LENGTH
from roadproof.routes.frames.settings import SLOTS, Frames
from roadproof.routes.reading.assembly import Routes, assemble
from roadproof.routes.reading.attributes import read_attributes
from roadproof.routes.reading.duplicates import Copy, find_copies, group_names
from roadproof.routes.reading.files import read_logs
from roadproof.routes.reading.inputs import Inputs, Located
from roadproof.routes.reading.screening import swapped_routes
from roadproof.routes.settings import GROUP, Labelling
from roadproof.routes.tracks import Floats, Indices, Tracks
from roadproof.tables import table_of


@dataclass(frozen=True)
class Dataset:
    """Everything that was read. Any of it may be sealed."""

    anchors: pa.Table
    """A study's columns for each anchor, with its `fix` (a row of `fixes`), file and line."""
    routes: pa.Table
    fixes: pa.Table
    frames: pa.Table
    extracts: pa.Table
    """Here `rows_read` counts a file's anchors and rejects, and `fixes` its usable rows."""
    rejects: pa.Table
    manifest: str
    """SHA-256 of the labelling rules, and of each route's name, fixes and frames' contents."""

    def extracted(self) -> pa.Table:
        """The anchors as any kind of study's extracted rows. None has an unreadable cell."""
        cells = pa.list_(pa.struct({"name": pa.string(), "text": pa.string()}))
        rows = self.anchors.drop_columns("fix")
        return rows.append_column("unreadable", pa.nulls(len(rows), cells))


def read_dataset(
    inputs: Inputs,
    located: Located,
    labelling: Labelling,
    scratch: Path,
    progress: Callable[[str], None] = lambda message: None,
) -> Dataset:
    """Read the files, find the copies, and label the anchors."""
    logs = read_logs(located, inputs, scratch, progress)
    routes = assemble(logs, inputs.track)
    tracks = routes.tracks
    attributes = read_attributes(routes, inputs.attributes, located.tables, scratch)
    frames = table_of(Frame, [])
    if inputs.frames:
        progress("Reading the frames")
        frames = _index(inputs.frames, located.root, tracks, (), scratch)
    ranks = _ranks(tracks, list(attributes.values()), frames)
    copies = find_copies(tracks, ranks)
    if inputs.frames and copies and frames["route"].null_count:
        # A frame that is placed by its time alone would fall between a route and its copy.
        again = _index(inputs.frames, located.root, tracks, copies, scratch)
        frames = max(frames, again, key=lambda index: index["problem"].null_count)

    progress(f"Labelling {len(tracks.t):,} fixes of {len(tracks.names):,} routes")
    rows = anchors(tracks, labelling)
    if not len(rows):
        raise RoadproofError(
            f"No route has {labelling.window_s:g} s of fixes without a gap, so there is nothing to "
            "forecast from. Check `track.time` and `track.clock`, and that routes whose fixes are "
            f"mixed in one file have `track.route`. If fixes are over {labelling.gap_s:g} s apart, "
            "raise `labels.gap_s`."
        )
    names, fix = pa.array(tracks.names, pa.string()), rows["fix"].to_numpy()
    route, t = tracks.route[fix], tracks.t[fix]
    groups = pa.array(group_names(tracks, ranks, copies))
    provenance = {name: routes.rows[name] for name in ("source_file", "source_line")}
    columns = {
        "anchor": _ids(names.take(route), t),
        "route": names.take(route),
        GROUP: groups.take(route),
        "duplicate_of": _originals(names, route, t, copies),
        "time": _moments(t, tracks.dated),
    }
    columns |= {name: rows[name] for name in rows.column_names}
    if inputs.frames:
        seen = frames_at(frames, columns["route"], t, inputs.frames)
        columns |= {slot: seen[slot] for slot in SLOTS}
    columns |= {name: values.take(route) for name, values in attributes.items()}
    columns |= {name: values.take(fix) for name, values in provenance.items()}
    about = {"route": names, GROUP: groups} | _summary(routes, route, copies, labelling)
    fixes = {"route": names.take(tracks.route), "t": tracks.t, "x": tracks.x, "y": tracks.y}
    return Dataset(
        pa.table(columns),
        pa.table(about | attributes),
        pa.table(fixes | provenance),
        frames,
        _counting_anchors(routes.extracts, columns["source_file"]),
        logs.rejects,
        _manifest(tracks, labelling, frames),
    )


def tracks_of(fixes: pa.Table, geographic: bool, dated: bool) -> Tracks:
    """The tracks in a table like `Dataset.fixes`, whose routes follow one another."""
    runs = pc.run_end_encode(fixes["route"].combine_chunks(), run_end_type=pa.int64())
    t, x, y = (fixes[name].to_numpy() for name in "txy")
    starts = np.r_[0, runs.run_ends.to_numpy()]
    return Tracks(tuple(runs.values.to_pylist()), starts, t, x, y, geographic, dated)


def _index(
    frames: Frames, root: Path, tracks: Tracks, left_out: Sequence[Copy], scratch: Path
) -> pa.Table:
    """A folder of frames goes by a route's last name, if that is its own. A table may use either."""
    first, final = (
        extreme.reduceat(tracks.t, tracks.starts[:-1]) for extreme in (np.minimum, np.maximum)
    )
    routes = sorted(set(range(len(tracks.names))) - {one.copy for one in left_out})
    whole = [tracks.names[route] for route in routes]
    last = [name.rpartition("/")[2] for name in whole]
    uses = Counter(last)
    short = [one if uses[one] == 1 else name for one, name in zip(last, whole, strict=True)]

    def known_as(names: list[str]) -> pa.Table:
        spans = {name: (first[r], final[r]) for name, r in zip(names, routes, strict=True)}
        index = index_frames(frames, root, spans, scratch)
        route = pa.array(whole).take(pc.index_in(index["route"], pa.array(names)))
        return index.set_column(index.column_names.index("route"), "route", route)

    index = known_as(short)
    unplaced = not index["problem"].null_count
    return known_as(whole) if frames.table and unplaced and short != whole else index


def _ranks(tracks: Tracks, attributes: Sequence[pa.Array], frames: pa.Table) -> list[int]:
    """Of copies, the original has frames, then the most fixes and attributes, then the shortest
    name, since copying a file lengthens its name."""
    filmed = set(pc.unique(frames.filter(pc.field("problem").is_null())["route"]).to_pylist())
    fixes = np.diff(tracks.starts)
    known = sum((np.asarray(values.is_valid()) for values in attributes), np.zeros_like(fixes))
    unfilmed = [name not in filmed for name in tracks.names]
    order = np.lexsort(np.array([[len(name) for name in tracks.names], -known, -fixes, unfilmed]))
    return np.argsort(order).tolist()


def _ids(routes: pa.Array, t: Floats) -> pa.Array:
    """`route@seconds`. A route's anchors rise in time, by a tenth of a millisecond at the least."""
    seconds = pa.array(t.round(5)).cast(pa.decimal128(18, 5)).cast(pa.string())
    return pc.binary_join_element_wise(routes, pc.utf8_rtrim(pc.utf8_rtrim(seconds, "0"), "."), "@")


def _originals(names: pa.Array, route: Indices, t: Floats, copies: Sequence[Copy]) -> pa.Array:
    """Only the repeated stretch is marked: what a route has beyond it is its own."""
    original = np.full(len(t), -1)
    for one in reversed(copies):
        span = slice(*np.searchsorted(route, [one.copy, one.copy + 1]))
        original[span][(one.first <= t[span]) & (t[span] <= one.last)] = one.original
    return names.take(pa.array(original, mask=original < 0))


def _moments(t: Floats, dated: bool) -> pa.Array:
    if not dated:
        return pa.nulls(len(t), pa.timestamp("us"))
    return pa.array(np.rint(t * 1e6).astype(np.int64), pa.timestamp("us"))


def _summary(
    routes: Routes, anchored: Indices, copies: Sequence[Copy], labelling: Labelling
) -> dict[str, object]:
    """`seconds` and `metres` are those of the kept fixes, and leave gaps out."""
    tracks, count = routes.tracks, len(routes.tracks.names)
    path = cleaning.clean(tracks, labelling)
    within = path.first[1:] == path.first[:-1]
    steps = np.diff(path.t), np.hypot(np.diff(path.east), np.diff(path.north))
    seconds, metres = (np.bincount(path.route[1:][within], one[within], count) for one in steps)
    originals = {one.copy: tracks.names[one.original] for one in reversed(copies)}
    counted = faults(tracks, labelling).drop_columns("route")
    return {
        "duplicate_of": pa.array(map(originals.get, range(count)), pa.string()),
        "source_file": routes.rows["source_file"].take(tracks.starts[:-1]),
        "start": _moments(tracks.t[tracks.starts[:-1]], tracks.dated),
        "seconds": seconds.round(3),
        "metres": metres.round(1),
        "fixes": np.diff(tracks.starts),
        "anchors": np.bincount(anchored, minlength=count),
        **{name: counted[name] for name in counted.column_names},
        "reordered": routes.reordered,
        "looks_swapped": swapped_routes(tracks),
    }


def _counting_anchors(extracts: pa.Table, files: pa.ChunkedArray) -> pa.Table:
    """The split checks that every row read has a part or is a reject, and its rows are anchors."""
    counts = np.bincount(pc.index_in(files, extracts["source_file"]), minlength=len(extracts))
    read = pc.add(extracts["rows_rejected"], counts)
    return extracts.set_column(extracts.column_names.index("rows_read"), "rows_read", read)


def _manifest(tracks: Tracks, labelling: Labelling, frames: pa.Table) -> str:
    usable = frames.filter(pc.field("problem").is_null())
    pictures = pc.utf8_slice_codeunits(usable["frame"], 0, DIGEST_LENGTH)
    filmed = [column.to_pylist() for column in (usable["route"], usable["t"], pictures)]
    arrays = (tracks.starts, tracks.t, tracks.x, tracks.y)
    content = [digests.of_bytes(values.tobytes()) for values in arrays]
    return digests.of_data([labelling, tracks.names, content, filmed])
