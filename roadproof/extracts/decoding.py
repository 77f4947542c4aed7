"""A text file as a stream of UTF-8 whose every line ends in a line feed."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import chardet

from roadproof.errors import RoadproofError

_CHUNK_BYTES = 2**20
# A table can have too few accents to tell single-byte code pages apart, so only one is offered.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "gb18030", "cp949"),
)
_HOLE = bytes(512)  # space that a download has reserved and not yet filled


class Text:
    """`encoding` is settled at the first bytes that are not ASCII, which may come late."""

    def __init__(self, name: str, path: Path, encoding: str | None) -> None:
        self.name, self._path, self.encoding = name, path, encoding

    def chunks(self) -> Iterator[bytes]:
        """The whole text, in pieces that may end anywhere."""
        held = b""
        for chunk in self._decoded():
            chunk, held = held + chunk, b""
            if b"\r" in chunk:
                body = chunk.rstrip(b"\r")
                chunk, held = _line_feeds(body), chunk[len(body) :]
            yield chunk
        yield _line_feeds(held)

    def _decoded(self) -> Iterator[bytes]:
        decoder = self._decoder() if self.encoding else None
        with self._path.open("rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES) + stream.readline(_CHUNK_BYTES):
                if b"\0" in chunk and _HOLE in chunk:
                    raise self._not_text()
                if decoder is None and not (chunk.isascii() and b"\0" not in chunk):
                    self.encoding = _detect(chunk)
                    decoder = self._decoder()
                try:
                    chunk = decoder.decode(chunk).encode() if decoder else chunk
                except UnicodeError:
                    raise RoadproofError(
                        f"{self.name} is not all {self.encoding} text. Set `encoding` to the right "
                        "one, such as cp1252, or save the file again as UTF-8."
                    ) from None
                yield chunk.replace(b"\0", b"")  # the padding of fixed-width exports

    def _decoder(self) -> codecs.IncrementalDecoder:
        if self.encoding is None:
            raise self._not_text()
        try:
            "".encode(self.encoding)
        except LookupError:
            raise RoadproofError(
                f"{self.name}: `encoding` is {self.encoding!r}, which is unknown. "
                "Use a name such as utf-8, cp1252 or utf-16."
            ) from None
        self.encoding = codecs.lookup(self.encoding).name
        return codecs.getincrementaldecoder(self.encoding)()

    def _not_text(self) -> RoadproofError:
        return RoadproofError(
            f"{self.name} is not a CSV, Parquet or Excel file, or is damaged or half written. "
            "Copy it again, or save it as CSV."
        )


def decoded(content: bytes) -> str | None:
    """A small file's text, or None if it is in none of the usual encodings."""
    with suppress(UnicodeError):
        return content.decode(_detect(content) or "utf-8") if content else ""
    return None


def _detect(chunk: bytes) -> str | None:
    wide = chunk.count(0) > len(chunk) // 8 or chunk.startswith((codecs.BOM_LE, codecs.BOM_BE))
    text = chunk if wide else chunk.replace(b"\0", b"")
    return chardet.detect(text, max_bytes=len(text), include_encodings=_ENCODINGS)["encoding"]


def _line_feeds(text: bytes) -> bytes:
    # CR CR LF is what Python's csv module writes on Windows when the file is opened as text.
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
