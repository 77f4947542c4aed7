"""Routes and times that are listed apart from the pictures: in a table, or in a file of times."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path, PurePosixPath

from roadproof.errors import RoadproofError
from roadproof.extracts.load import check_rejects, load
from roadproof.extracts.locate import locate
from roadproof.routes.frames import images, stamps
from roadproof.routes.frames.footage import Footage
from roadproof.routes.frames.references import Place, Unreadable
from roadproof.routes.frames.settings import FrameTable
from roadproof.sql import connect, identifier
from roadproof.study.columns import Column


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
        name: Column(optional=name == "route") for name in (table.file, table.route, table.time)
    }
    with connect() as con:
        load(con, locate(table, root, scratch), table, columns, scratch=scratch)
        check_rejects(con, table)
        file, route, time = map(identifier, (table.file, table.route, table.time))
        rows = con.execute(
            f"""SELECT DISTINCT trim({file}), trim({route}), {time} FROM extracted
            WHERE {file} IS NOT NULL ORDER BY ALL"""
        ).fetchall()
    if all(stamps.in_cell(time or "", UTC) is None for _, _, time in rows):
        raise RoadproofError(
            f"{', '.join(table.files)}, column {table.time}: no row has a file and a time that can "
            "be read. Write times as seconds, or year first as in 2024-01-31 12:00:05.5."
        )
    by_ending = defaultdict(list)
    for place in places:
        parts = _parts(str(place))
        for ending in {parts[start:] for start in range(len(parts))}:
            by_ending[ending].append(place)
    said: dict[Place, set[Entry]] = defaultdict(set)
    for file, route, time in rows:
        parts = _parts(file)
        matches = by_ending.get(parts, [])
        if len(matches) > 1:
            matches = by_ending.get((route, *parts), matches)
        if len(matches) > 1:
            raise RoadproofError(
                f"The frames' table names a file that could be {matches[0]} or {matches[1]}. "
                "Give its folder too, or choose among the files with `members`."
            )
        if matches:
            said[matches[0]].add(Entry(route, time or ""))
        else:
            said[Place(file)] = {Entry(route, time, "the table lists it, but it is missing")}
    twice = Entry(problem="the table gives it several routes or times")
    unlisted = dict.fromkeys(places, Entry(problem="the table does not list it"))
    return unlisted | {place: one.pop() if len(one) == 1 else twice for place, one in said.items()}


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
        lines = _lines(nearest, footage)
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
    """Alike whether Windows or macOS wrote the path."""
    return PurePosixPath(unicodedata.normalize("NFC", path).replace("\\", "/")).parts


def _lines(place: Place, footage: Footage) -> list[str]:
    try:
        with footage.open(place) as stream:
            return images.read(stream)[0].decode("utf-8-sig").rstrip().splitlines()
    except (Unreadable, UnicodeError):
        raise RoadproofError(f"{place} cannot be read as UTF-8 text. Save it again.") from None
