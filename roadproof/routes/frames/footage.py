"""A home's images and videos, loose or in zips, which are read in place."""

import lzma
import os
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import IO

from PIL import Image

from roadproof.errors import RoadproofError
from roadproof.extracts import limits
from roadproof.extracts.locate import is_clutter, is_url, local_files
from roadproof.routes.frames import images, videos
from roadproof.routes.frames.references import Place, Reference, Unreadable
from roadproof.routes.frames.settings import Frames
from roadproof.study.columns import Source

SUFFIXES = (*images.SUFFIXES, *videos.SUFFIXES)

_MOST_MEMBER_BYTES = 64 * 2**20  # each seek in a zipped video reads it from the start
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


def files_of(frames: Frames, root: Path) -> list[str]:
    """The pictures, zips and files of times under `files`, relative to `root` if inside it."""
    if any(map(is_url, frames.files)):
        raise RoadproofError("Frames are read in place. Download them, and give their folder.")
    endings = (*SUFFIXES, ".zip", *([frames.times.lower()] if frames.times else []))
    home = f"{root.absolute()}{os.sep}"
    found = map(str, local_files(Source(files=frames.files), root, endings))
    return [one.removeprefix(home) for one in found if one.lower().endswith(endings)]


class Footage(ExitStack):
    """Keeps zips open until it is closed. Threads may share it."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root
        self._zips: dict[str, zipfile.ZipFile] = {}
        self._lock = threading.Lock()

    def places(self, files: Iterable[str]) -> Iterator[Place]:
        """The files, with each zip's members in its place."""
        for file in files:
            if not file.lower().endswith(".zip"):
                yield Place(file)
                continue
            names = sorted(self._zip(file).namelist())
            yield from (Place(file, one) for one in names if not is_clutter(PurePosixPath(one)))

    @contextmanager
    def open(self, place: Place) -> Iterator[IO[bytes]]:
        """The file or member. Faults in reading it are raised as `Unreadable`."""
        try:
            if place.member:
                archive = self._zip(place.file)
                if archive.getinfo(place.member).file_size > _MOST_MEMBER_BYTES:
                    raise Unreadable(f"it is over {_MOST_MEMBER_BYTES >> 20} MiB: unpack its zip")
                stream = archive.open(place.member)
            else:
                stream = (self._root / place.file).open("rb")
            with stream:
                yield stream
        except (FileNotFoundError, KeyError):
            raise Unreadable("it is missing") from None
        except OSError as error:
            raise Unreadable(f"it cannot be read: {error.strerror or 'it is damaged'}") from None
        except _DAMAGE:
            raise Unreadable("its zip is damaged, or needs a password") from None

    def pictures(
        self, references: Iterable[Reference], least: images.Size
    ) -> Iterator[tuple[Reference, Image.Image]]:
        """Each picture, in any order, refusing one whose content is not what was indexed."""
        for place, group in groupby(sorted(references), lambda one: one.place):
            wanted = list(group)
            try:
                with self.open(place) as stream:
                    if wanted[0].ticks:
                        yield from videos.pictures(stream, wanted)
                        continue
                    content, digest = images.read(stream)
                if any(one.digest != digest for one in wanted):
                    raise Unreadable(videos.CHANGED)
                yield wanted[0], images.decode(content, least)
            except Unreadable as why:
                raise RoadproofError(
                    f"{place} gives no frame: {why}. Restore or remove it, and build again."
                ) from None

    def _zip(self, file: str) -> zipfile.ZipFile:
        with self._lock:
            if file not in self._zips:
                path = self._root / file
                try:
                    archive = self.enter_context(zipfile.ZipFile(path))
                except (*_DAMAGE, OSError, ValueError):
                    raise RoadproofError(
                        f"{Place(file)} is a missing, damaged or incomplete zip. Copy it again."
                    ) from None
                unpacked = sum(entry.file_size for entry in archive.infolist())
                if unpacked > 2 * (packed := path.stat().st_size):  # pictures hardly pack at all
                    limits.check_expansion(str(Place(file)), packed, unpacked)
                self._zips[file] = archive
            return self._zips[file]
