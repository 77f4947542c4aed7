"""A source as a folder of pieces, so that a file is read once however often others change.

Each file has an index of its pieces, found by the file's content and the way it is read. The name
of every file in the folder holds the hash of its content, so a damaged one is never used.
"""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from roadproof import digests, disk
from roadproof.errors import RoadproofError
from roadproof.extracts.archives import members_of
from roadproof.extracts.headers import Names
from roadproof.extracts.locate import SourceFile, check_unchanged
from roadproof.extracts.reading import Piece, Reading
from roadproof.study.columns import Column, Source

_INDEX = TypeAdapter(list[Piece])
_NAMED_FILES = 20
_NAMED_EVERY = 200


@dataclass(frozen=True)
class Placed:
    """A piece in its source: its file's name, and the column that each of its own feeds."""

    file: str
    piece: Piece
    feeds: tuple[str, ...]

    @property
    def name(self) -> str:
        """The member's name, which is its rows' `source_file`."""
        return self.file + self.piece.inside


@dataclass(frozen=True)
class Pieces:
    """A whole source, in file order."""

    placed: list[Placed]
    names: Names
    files: dict[str, str]
    """The hash of each file of the folder that it uses, by name."""


def read_pieces(
    files: Sequence[SourceFile],
    source: Source,
    columns: Mapping[str, Column],
    *,
    folder: Path,
    scratch: Path,
    progress: Callable[[str], None],
    suffixes: Sequence[str] = (),
    code: str = "",
) -> Pieces:
    """Read into `folder` the files whose pieces are not there yet, or were made by other `code`.

    The caller is the folder's only writer. Archives are unpacked under `scratch`, on the same disk.
    """
    names = Names(columns)
    manner = digests.of_data([source.model_dump(exclude={"files"}), columns, suffixes, code])
    keys = {file.name: digests.of_data([file.sha256, manner])[:32] for file in files}
    try:
        with disk.needing_room(folder), tempfile.TemporaryDirectory(dir=scratch) as temporary:
            shelf, unpacked = _Shelf(folder), Path(temporary)
            pieces = {file.name: shelf.find(keys[file.name]) for file in files}
            readings: dict[str, list[Reading]] = {}
            feeds: dict[str, list[str]] = {}
            # Every header comes first, so that a misnamed column is refused before a long read.
            for file in files:
                for piece in pieces[file.name]:
                    name = file.name + piece.inside
                    feeds[name] = names.match(name, piece.header)
                if not pieces[file.name]:
                    for member in members_of(file, source.members, unpacked, suffixes):
                        reading = Reading(member, source, names)
                        readings.setdefault(file.name, []).append(reading)
                        feeds[member.name] = reading.feeds
            names.require(feeds)
            for number, file in enumerate([file for file in files if file.name in readings]):
                if number < _NAMED_FILES or number % _NAMED_EVERY == 0:
                    progress(f"Reading {file.name}")
                try:
                    read = [
                        one.write(folder, unpacked, progress) for one in readings.pop(file.name)
                    ]
                finally:
                    check_unchanged(file)  # which is then the cause of any other error
                shelf.add(keys[file.name], read)
                pieces[file.name] = read
    except OSError as error:
        raise RoadproofError(f"The source's files cannot be read: {error}.") from None
    placed = [
        Placed(file, piece, tuple(feeds[file + piece.inside]))
        for file, its in pieces.items()
        for piece in its
    ]
    return Pieces(placed, names, shelf.used)


class _Shelf:
    """Indexes are named `<key>.<hash>.json`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._indexes = {path.name.partition(".")[0]: path for path in folder.glob("*.json")}
        self.used: dict[str, str] = {}

    def find(self, key: str) -> list[Piece]:
        """The pieces of a file, or none if any is missing or damaged."""
        path = self._indexes.get(key)
        content = path.read_bytes() if path else b""
        if not path or path.name != f"{key}.{digests.of_bytes(content)}.json":
            return []
        pieces = _INDEX.validate_json(content)
        if any(
            p.digest and disk.stored_digest(self._folder / p.parquet) != p.digest for p in pieces
        ):
            return []
        self._use(key, content, pieces)
        return pieces

    def add(self, key: str, pieces: list[Piece]) -> None:
        content = _INDEX.dump_json(pieces)
        self._use(key, content, pieces).write_bytes(content)

    def _use(self, key: str, index: bytes, pieces: list[Piece]) -> Path:
        digest = digests.of_bytes(index)
        self.used[f"{key}.{digest}.json"] = digest
        self.used |= {piece.parquet: piece.digest for piece in pieces if piece.digest}
        return self._folder / f"{key}.{digest}.json"
