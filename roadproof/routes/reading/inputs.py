"""The files that a routes study reads, and whether any has changed."""

from dataclasses import dataclass, field
from pathlib import Path

from roadproof.errors import RoadproofError
from roadproof.extracts.locate import SourceFile, local_files, locate
from roadproof.routes.frames.settings import Frames
from roadproof.routes.reading.settings import Attribute, Track
from roadproof.study.columns import Source

SUFFIXES = (".gpx", ".track", ".trk")
"""What is read from folders and archives, beside tables."""


@dataclass(frozen=True)
class Located:
    """The files as they stood at one moment."""

    root: Path
    """What relative paths start from."""
    tracks: list[SourceFile]
    tables: dict[str, list[SourceFile]]
    """The files of each side table."""
    frames: str | None
    """A signature of the frames' files."""

    def state(self) -> object:
        """Changes when any file does. It holds no path of this machine."""
        listed = [self.tracks, *self.tables.values()]
        return [[(file.name, file.sha256) for file in files] for files in listed], self.frames


@dataclass(frozen=True)
class Inputs:
    """The sections of a study that say what to read."""

    source: Source
    track: Track = field(default_factory=Track)
    attributes: dict[str, Attribute] = field(default_factory=dict)
    frames: Frames | None = None

    def locate(self, root: Path, downloads: Path) -> Located:
        """Side tables and zips of frames may lie among the tracks, and are not taken for any."""
        named = dict.fromkeys(one.table for one in self.attributes.values() if one.table)
        tables = {one: locate(Source(files=[one]), root, downloads) for one in named}
        others = [file.path for files in tables.values() for file in files]
        signed = None
        if self.frames:
            from roadproof.routes.frames.index import signature

            signed = signature(self.frames, root)
            others += local_files(self.frames.table, root) if self.frames.table else []
            others += [root / one for one in self.frames.files if one not in self.source.files]
        apart = {path.resolve() for path in others}
        found = locate(self.source, root, downloads, SUFFIXES)
        if not (tracks := [file for file in found if file.path.resolve() not in apart]):
            raise RoadproofError(
                f"{found[0].name} is named both for tracks and as a side table. An attribute that "
                "is a column of the track files needs `column` alone."
            )
        return Located(root, tracks, tables, signed)
