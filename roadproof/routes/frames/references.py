"""The text by which tables name a frame."""

import json
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from roadproof.errors import RoadproofError

DIGEST_LENGTH = 32


@dataclass(frozen=True, order=True)
class Place:
    """A file, relative to the home if it lies inside it, or one member of it if it is a zip."""

    file: str
    member: str = ""

    @property
    def path(self) -> PurePosixPath:
        """The file's path, continued into the zip."""
        return PurePosixPath(self.file, self.member.replace("\\", "/").lstrip("/"))

    def __str__(self) -> str:
        return str(self.path).encode(errors="replace").decode()


@dataclass(frozen=True, order=True)
class Reference:
    """Where a picture is, and the hash of the bytes from which it is decoded."""

    place: Place
    ticks: tuple[int, ...]
    """In a video, the timestamps of the key frame and of the picture. Empty for an image."""
    digest: str

    def __str__(self) -> str:
        where = [self.place.file, self.place.member, *self.ticks]
        return self.digest + json.dumps(where, separators=(",", ":"))

    @classmethod
    def parse(cls, text: str) -> Self:
        """The inverse of `str`."""
        try:
            file, member, *ticks = json.loads(text[DIGEST_LENGTH:])
            place = Place(str(file), str(member))
            return cls(place, tuple(map(int, ticks)), text[:DIGEST_LENGTH])
        except (ValueError, TypeError):
            raise RoadproofError("That is no frame. Take one from a study's tables.") from None


class Unreadable(Exception):
    """Why a file gives no picture. The text names no file, so that equal causes can be counted."""
