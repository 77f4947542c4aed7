"""Every frame's route, time and content, or why it has none."""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from roadproof import disk
from roadproof.digests import of_data
from roadproof.errors import RoadproofError
from roadproof.extracts.locate import local_files
from roadproof.models import threads
from roadproof.routes.frames import images, stamps, videos
from roadproof.routes.frames.footage import SUFFIXES, Footage, files_of
from roadproof.routes.frames.listings import Entry, from_table, from_times
from roadproof.routes.frames.references import Place, Reference, Unreadable
from roadproof.routes.frames.settings import Frames
from roadproof.tables import table_of

Spans = Mapping[str, tuple[float, float]]

_SHOTS_PER_SPACING = 4
_FILES_A_TASK = 16
_SHOWN = (960, 720)


@dataclass(frozen=True)
class Frame:
    """A row of the index. One without a `problem` has a route, a time and a picture."""

    route: str | None
    t: float | None
    """Seconds on the track's clock."""
    frame: str | None
    problem: str | None
    file: str


def index_frames(frames: Frames, root: Path, routes: Spans, scratch: Path) -> pa.Table:
    """A `Frame` for each image, and for a video's pictures, four to each `spacing`.

    `routes` gives the first and last time of each route, by name. A frame's route is the table's,
    else the one that its file or a folder is named after. If no frame has either, it is the only
    route that was under way at the time.
    """
    with Footage(root) as footage, ThreadPoolExecutor(threads.allowed()) as pool:
        listed = list(_entries(frames, root, footage, scratch).items())
        tasks = (listed[at : at + _FILES_A_TASK] for at in range(0, len(listed), _FILES_A_TASK))
        read = pool.map(lambda task: [_read(p, e, frames, routes, footage) for p, e in task], tasks)
        found = [row for task in read for rows in task for row in rows]
        if not any(row.route in routes for row in found):
            if frames.timezone is None:
                _require_zone(listed, found, frames, footage)
            found = _placed_by_time(found, routes)
    return table_of(Frame, _checked(found, routes, frames.max_age))


def signature(frames: Frames, root: Path) -> str:
    """Changes when a file is added, removed or written. It reads no file's content."""
    tables = local_files(frames.table, root) if frames.table else []
    named = [(one, root / one) for one in files_of(frames, root)] + [(p.name, p) for p in tables]
    stats = ((ascii(name), path.stat()) for name, path in named)
    # A copy can keep a file's size and modification time, but not its change time.
    return of_data([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])


def picture(reference: str, root: Path) -> bytes:
    """The frame as a JPEG that fits a screen, without its metadata."""
    wanted = Reference.parse(reference)
    try:
        version = disk.stamp((root / wanted.place.file).stat())
    except OSError:
        version = None  # reading it will say why
    footage = _kept_open(root, wanted.place.file, version) if wanted.place.member else Footage(root)
    ((_, image),) = footage.pictures([wanted], _SHOWN)
    image.thumbnail(_SHOWN)
    image.info.clear()
    image.save(shown := io.BytesIO(), "JPEG", quality=90)
    return shown.getvalue()


@lru_cache(maxsize=4)
def _kept_open(root: Path, file: str, version: object) -> Footage:
    """Listing a zip's members takes far longer than reading one, so it is done once a version."""
    return Footage(root)


def _entries(frames: Frames, root: Path, footage: Footage, scratch: Path) -> dict[Place, Entry]:
    everything = list(footage.places(files_of(frames, root)))
    pattern = f"*/{(frames.members or '*').lower()}"
    places = [
        place
        for place in everything
        if (name := f"/{place}".lower()).endswith(SUFFIXES) and fnmatchcase(name, pattern)
    ]
    if not places:
        raise RoadproofError(
            f"{', '.join(frames.files)} holds no image or video. Correct `files` or `members` under "
            f"`frames`. These endings are read, loose or in a zip: {' '.join(SUFFIXES)}."
        )
    if frames.table:
        return from_table(frames.table, places, root, scratch)
    if frames.times:
        return from_times(frames.times, places, everything, footage)
    return dict.fromkeys(places, Entry())


def _read(
    place: Place, entry: Entry, frames: Frames, routes: Spans, footage: Footage
) -> list[Frame]:
    zone, path = ZoneInfo(frames.timezone or "UTC"), place.path
    is_video = path.suffix.lower() in videos.SUFFIXES
    start, prefix = stamps.in_name(path.stem, zone)
    if entry.time is not None:
        start = stamps.in_cell(entry.time, zone)
    # An image's whole name is not tried, since image 7 has nothing to do with route 7.
    own = [path.stem] * is_video + [prefix.strip("-_ .")] * (prefix != path.stem)
    route = entry.route or _named_after(own, path.parent.parts, routes)
    if entry.problem:
        return [Frame(route, None, None, entry.problem, str(place))]
    try:
        with footage.open(place) as stream:
            if is_video:
                shots = videos.shots(stream, frames.spacing / _SHOTS_PER_SPACING)
                pictures = [(s.seconds, Reference(place, s.ticks, s.digest)) for s in shots]
            else:
                content, digest = images.read(stream)
                image = images.decode(content, (1, 1))
                if start is None and entry.time is None:
                    start = stamps.in_cell(images.taken(image), zone)
                pictures = [(0, Reference(place, (), digest))]
        if start is None:
            raise Unreadable("it has no time, or none that can be read without doubt")
    except Unreadable as why:
        when = None if start is None else start + frames.offset
        return [Frame(route, when, None, str(why), str(place))]
    start += frames.offset
    return [Frame(route, start + after, str(one), None, str(place)) for after, one in pictures]


def _named_after(own: list[str], folders: tuple[str, ...], routes: Spans) -> str | None:
    """The route with one of a file's `own` names, else its nearest folder's, as `1` or `bus/1`."""
    parts = [folder.removesuffix(".zip") for folder in folders]
    paths = [[*parts, name] for name in own] + [parts[:end] for end in range(len(parts), 0, -1)]
    endings = ("/".join(path[start:]) for path in paths for start in range(len(path)))
    return next((name for name in endings if name in routes), None)


def _require_zone(
    listed: list[tuple[Place, Entry]], found: list[Frame], frames: Frames, footage: Footage
) -> None:
    """Hours out, a frame falls outside the route that it names, but may fall within another."""
    for row in islice((row for row in found if not row.problem and not row.route), 1):
        place, entry = next(one for one in listed if str(one[0]) == row.file)
        elsewhere = frames.model_copy(update={"timezone": "Asia/Tokyo"})
        if _read(place, entry, elsewhere, {}, footage)[0].t != row.t:
            raise RoadproofError(
                "The frames name no route, so they are placed by time, and their times give no "
                "zone. Set the camera's `timezone` under `frames`, such as America/Chicago or UTC."
            )


def _placed_by_time(found: list[Frame], routes: Spans) -> list[Frame]:
    times = np.array([row.t for row in found], np.float64)
    order = np.argsort(times)
    rising, counts, owners = times[order], np.zeros(len(found), int), np.empty(len(found), object)
    for name, (first, last) in routes.items():
        within = order[np.searchsorted(rising, first) : np.searchsorted(rising, last, "right")]
        counts[within] += 1
        owners[within] = name
    reasons = ["no route was under way at its time", None, "several routes were under way then"]
    return [
        row
        if row.route
        else replace(
            row, route=owner if count == 1 else None, problem=row.problem or reasons[min(count, 2)]
        )
        for row, count, owner in zip(found, counts, owners, strict=True)
    ]


def _checked(found: list[Frame], routes: Spans, max_age: float) -> list[Frame]:
    rows, filled = [], set()
    for row in sorted(found, key=lambda row: (row.route or "", row.t or 0, row.file)):
        if row.problem or row.t is None:
            problem = row.problem
        elif row.route is None or row.route not in routes:
            problem = "its name, folder or row names no route that has a track"
        elif not routes[row.route][0] - max_age <= row.t <= routes[row.route][1]:
            problem = "its time lies outside its route's"
        elif (row.route, row.t) in filled:
            problem = "another frame of its route has the same time"
        else:
            problem = None
            filled.add((row.route, row.t))
        rows.append(replace(row, problem=problem) if problem else row)
    return rows
