"""Routes and times that are listed apart from the pictures: in a table, or in a file of times."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path, PurePosixPath

import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.extracts.decoding import decoded
from roadproof.extracts.load import check_rejects, load
from roadproof.extracts.locate import locate
from roadproof.extracts.spelling import fold, plain
from roadproof.routes.frames import images, stamps
from roadproof.routes.frames.footage import Footage
from roadproof.routes.frames.references import Place, Unreadable
from roadproof.routes.frames.settings import FrameTable
from roadproof.routes.reading.clocks import read_stamps
from roadproof.sql import connect, identifier
from roadproof.study.columns import BLANKS, Column

_TO_THE_SECOND = re.compile(
    r"(?i)(.+\d:\d\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?)( ?(?:z|utc|[-+][\d:]+)?)"
)


@dataclass(frozen=True)
class Entry:
    """What a listing says of one file, as written, or why it says nothing."""

    route: str | None = None
    time: str | None = None
    problem: str | None = None


def from_table(
    table: FrameTable, places: Sequence[Place], root: Path, scratch: Path
) -> dict[Place, Entry]:
    """Each picture's row, and a problem for each row whose file is not among the pictures."""
    columns = {
        table.file: Column(),
        table.route: Column(type="category", optional=table.route == "route"),
        table.time: Column(),
    }
    with connect() as con:
        load(con, locate(table, root, scratch), table, columns, scratch=scratch)
        check_rejects(con, table)
        file, route, time = map(identifier, (table.file, table.route, table.time))
        rows = con.execute(
            f"""SELECT DISTINCT {file}, {route}, coalesce({time}, '') FROM extracted
            WHERE {file} IS NOT NULL ORDER BY ALL"""
        ).fetchall()
    times = _year_first([time for _, _, time in rows], table)
    if all(stamps.in_cell(time, UTC) is None for time in times):
        raise RoadproofError(
            f"{', '.join(table.files)}, column {table.time}: no row has a file and a time that can "
            "be read. Write times to the second: as seconds, or as in 2024-01-31 12:00:05.5."
        )
    by_ending = defaultdict(list)
    for place in places:
        parts = _parts(str(place))
        for ending in {parts[start:] for start in range(len(parts))}:
            by_ending[ending].append(place)
    said: dict[Place, set[Entry]] = defaultdict(set)
    for (file, route, _), time in zip(rows, times, strict=True):
        parts = _parts(file)
        matches = by_ending.get(parts, [])
        if len(matches) > 1:
            matches = by_ending.get(_parts(f"{route}/{file}"), matches)
        if len(matches) > 1:
            matches = [one for one in matches if str(one).endswith(file)] or matches
        if len(matches) > 1:
            raise RoadproofError(
                f"The frames' table names a file that could be {matches[0]} or {matches[1]}. "
                "Give its folder too, or choose among the files with `members`."
            )
        if matches:
            said[matches[0]].add(Entry(route, time))
        else:
            said[Place(file)] = {Entry(route, time, "the table lists it, but it is missing")}
    twice = Entry(problem="the table gives it several routes or times")
    unlisted = dict.fromkeys(places, Entry(problem="the table does not list it"))
    return unlisted | {place: one.pop() if len(one) == 1 else twice for place, one in said.items()}


def _year_first(times: list[str], table: FrameTable) -> list[str]:
    """The times, with those in other spellings of a date rewritten as `in_cell` reads them."""
    spelt = {
        time: found
        for time in times
        if stamps.in_cell(time, UTC) is None and (found := _TO_THE_SECOND.fullmatch(plain(time)))
    }
    if not spelt:
        return times
    moments, doubt = read_stamps(pa.array([found[1] for found in spelt.values()]), table.order)
    if doubt is not None:
        raise RoadproofError(
            f"{', '.join(table.files)}, column {table.time}: its dates could be day-first or "
            "month-first. Set `order: day-first` or `order: month-first` under `frames.table`."
        )
    pairs = zip(spelt.items(), moments.to_pylist(), strict=True)
    read = {time: f"{moment}{found[2]}" for (time, found), moment in pairs if moment}
    return [read.get(time, time) for time in times]


def from_times(
    name: str, places: Sequence[Place], beside: Sequence[Place], footage: Footage
) -> dict[Place, Entry]:
    """Image `n` has line `n` of the nearest file called `name`, among those `beside` the images.

    Lines count from 0, or from 1 where a folder's images run from 1 to the number of lines.
    """
    lists = {place.path.parent: place for place in beside if place.path.name == name}
    folders: dict[PurePosixPath, dict[Place, int]] = defaultdict(dict)
    entries = dict.fromkeys(places, Entry(problem=f"{name} has no line for it"))
    for place in places:
        if number := re.search(r"\d{1,18}(?=\D*$)", place.path.stem):
            folders[place.path.parent][place] = int(number[0])
    for folder, numbers in folders.items():
        nearest = next((lists[one] for one in (folder, *folder.parents) if one in lists), None)
        if nearest is None:
            raise RoadproofError(
                f"No {name} lies in {Place(str(folder))} or above it. Correct `times`, or give a "
                "folder or zip that holds both the images and that file under `files`."
            )
        lines = _times(nearest, footage, numbers.values())
        first = int(min(numbers.values()) > 0 and max(numbers.values()) == len(lines))
        if not first and min(numbers.values()) == 1:
            raise RoadproofError(
                f"The images in {Place(str(folder))} start at 1 and do not end with {nearest}, so "
                "it is unclear which line is whose. List them in a `table`, in place of `times`."
            )
        listed = {place: n - first for place, n in numbers.items() if n - first < len(lines)}
        entries |= {place: Entry(time=lines[line]) for place, line in listed.items()}
    return entries


def _parts(path: str) -> tuple[str, ...]:
    """Alike whether Windows or macOS wrote the path, to neither of which its case matters."""
    return PurePosixPath(unicodedata.normalize("NFC", path).lower().replace("\\", "/")).parts


def _times(place: Place, footage: Footage, numbers: Collection[int]) -> list[str]:
    """The lines that stand for images. A title or an empty line must not shift those after it."""
    try:
        with footage.open(place) as stream:
            text = decoded(images.read(stream)[0])
    except Unreadable:
        text = None
    if text is None:
        raise RoadproofError(f"{place} cannot be read as text. Save it again.")
    lines = {
        number: line
        for number, line in enumerate(text.splitlines(), 1)
        if stamps.in_cell(line, UTC) is not None or (line.strip() and fold(line) in BLANKS)
    }
    gap = next((at for at, number in enumerate(lines, 1) if at != number), None)
    if gap and len(lines) != max(numbers) + (0 in numbers):
        raise RoadproofError(
            f"{place}, line {gap:,} is no time, so it is unclear which line is whose. Remove it, or "
            "write NA there for an image whose time is unknown."
        )
    return list(lines.values())
