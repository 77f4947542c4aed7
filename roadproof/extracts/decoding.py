"""Users' text files as UTF-8 whose every line ends in a line feed."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import chardet

from roadproof.errors import RoadproofError

_CHUNK = 2**20
# A table can have too few accents to tell single-byte code pages apart, so only one is offered.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "gb18030", "cp949"),
)
_HOLE = bytes(512)  # space that a download has reserved and not yet filled


class Text:
    """A file of any size, in the declared `encoding` or that of its first accents."""

    def __init__(self, name: str, path: Path, encoding: str | None) -> None:
        self.name, self._path = name, path
        if not (encoding := encoding or _detect(_first_accents(path))):
            raise self._not_text()
        try:
            "".encode(encoding)
        except LookupError:
            raise RoadproofError(
                f"{name}: `encoding` is {encoding!r}, which is unknown. "
                "Use a name such as utf-8, cp1252 or utf-16."
            ) from None
        self.encoding = codecs.lookup(encoding).name

    def chunks(self) -> Iterator[bytes]:
        """The whole text, in pieces that may end anywhere."""
        try:
            with self._path.open(encoding=self.encoding) as stream:
                while chunk := stream.read(_CHUNK).encode():
                    if b"\0" in chunk:
                        if _HOLE in chunk:
                            raise self._not_text()
                        chunk = chunk.replace(b"\0", b"")  # the padding of fixed-width exports
                    yield chunk
        except UnicodeError:
            raise RoadproofError(
                f"{self.name} is not all {self.encoding} text, or was cut short. Set `encoding` to "
                "the right one, such as cp1252, or save the file again as UTF-8."
            ) from None

    def _not_text(self) -> RoadproofError:
        return RoadproofError(
            f"{self.name} is not a CSV, Parquet or Excel file, or is damaged or half written. "
            "Copy it again, or save it as CSV. If it is text padded with NULs, set `encoding`."
        )


def decoded(content: bytes) -> str | None:
    """A small file's text, or None if it is in none of the usual encodings."""
    with suppress(UnicodeError):
        return content.decode(_detect(content) or "utf-8")
    return None


def _detect(content: bytes) -> str | None:
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    return found["encoding"]


def _first_accents(path: Path) -> bytes:
    """The first stretch that is not ASCII, which may lie far down the file, or be UTF-16."""
    with path.open("rb") as stream:
        while (chunk := stream.read(_CHUNK)) and chunk.isascii() and b"\0" not in chunk[:2]:
            pass
        return chunk + stream.readline(_CHUNK)
