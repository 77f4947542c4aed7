"""The tables inside a file: itself, or what its gzip, zip or tar wrapping holds."""

import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from roadproof.errors import RoadproofError
from roadproof.extracts import limits
from roadproof.extracts.locate import SourceFile, is_clutter, is_note, is_table
from roadproof.words import listed

Format = Literal["text", "parquet", "workbook"]

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_MAX_NESTING = 3
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile),
    *(zlib.error, lzma.LZMAError, EOFError, ValueError),
)


@dataclass(frozen=True)
class Member:
    """One table, unpacked at `path`. `file` names the source file that it came from."""

    name: str
    file: str
    path: Path
    format: Format


def members_of(
    file: SourceFile, pattern: str | None, scratch: Path, suffixes: Sequence[str] = ()
) -> list[Member]:
    """Formats are told by content. Members are unpacked under made-up names, never their own.

    Without a pattern, an archive gives its tables and its members that end in one of `suffixes`.
    Whatever is neither Parquet nor a workbook has the format `text`.
    """
    try:
        found = list(_Unpacker(file, pattern, scratch, suffixes).tables(file.name, file.path, 0))
    except _DAMAGE:
        raise RoadproofError(
            f"{file.name} is a damaged or incomplete archive. Download or copy it again."
        ) from None
    except (RuntimeError, NotImplementedError):
        raise RoadproofError(
            f"{file.name} needs a password or an unsupported kind of compression. "
            "Unpack it and name the files in it."
        ) from None
    if len({member.name for member in found}) < len(found):
        raise RoadproofError(f"{file.name} holds two members of one name. Pack it again.")
    return sorted(found, key=lambda member: member.name)


class _Unpacker:
    def __init__(
        self, file: SourceFile, pattern: str | None, scratch: Path, suffixes: Sequence[str]
    ) -> None:
        self._suffixes = suffixes
        self._file, self._pattern, self._scratch = file.name, pattern, scratch
        self._packed = file.path.stat().st_size
        self._unpacked = 0

    def tables(self, name: str, path: Path, depth: int) -> Iterator[Member]:
        if depth > _MAX_NESTING:
            raise RoadproofError(f"{name} lies inside too many archives. Unpack it first.")
        with path.open("rb") as stream:
            start = stream.read(512)
        if start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as inner:
                is_tar = _is_tar(inner.read(512))
                inner.seek(0)
                if is_tar:
                    yield from self._tar(name, inner, depth)  # type: ignore[arg-type]
                else:
                    yield from self.tables(name, self._copy(inner), depth + 1)  # type: ignore[arg-type]
        elif _is_tar(start):
            with path.open("rb") as stream:
                yield from self._tar(name, stream, depth)
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self._zip(name, path, depth)
        elif start.startswith(b"\xd0\xcf\x11\xe0"):
            yield Member(name, self._file, path, "workbook")
        else:
            yield Member(name, self._file, path, "parquet" if start[:5] == b"PAR1\x15" else "text")

    def _zip(self, name: str, path: Path, depth: int) -> Iterator[Member]:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                size = sum(entry.file_size for entry in entries)
                limits.check_size(f"{name}, unpacked,", size, limits.WORKBOOK_BYTES)
                limits.check_expansion(name, self._packed, size)
                yield Member(name, self._file, path, "workbook")
                return
            names: list[str] = []
            chosen = [entry for entry in entries if self._choose(entry.filename, names)]
            self._require(name, bool(chosen), names)
            limits.check_expansion(name, self._packed, sum(entry.file_size for entry in chosen))
            for entry in chosen:
                with archive.open(entry) as inner:
                    yield from self.tables(f"{name}/{entry.filename}", self._copy(inner), depth + 1)

    def _tar(self, name: str, stream: IO[bytes], depth: int) -> Iterator[Member]:
        names: list[str] = []
        found = False
        with tarfile.open(fileobj=stream, mode="r:", errors="replace") as archive:
            for entry in archive:
                limits.check_expansion(name, self._packed, entry.offset_data + entry.size)
                inside = entry.name.removeprefix("./")
                chosen = entry.isfile() and self._choose(inside, names)
                if chosen and (inner := archive.extractfile(entry)):
                    found = True
                    yield from self.tables(f"{name}/{inside}", self._copy(inner), depth + 1)
            # tarfile takes a cut between members for the end; a whole archive has a block more.
            if not stream.read(2**20):
                raise EOFError
        self._require(name, found, names)

    def _choose(self, inside: str, names: list[str]) -> bool:
        names.append(inside)
        if len(names) > limits.MEMBERS:
            raise RoadproofError(
                f"{self._file} has over {limits.MEMBERS:,} members, which is the limit. "
                "Unpack it and name the files that you need."
            )
        path = PurePosixPath(inside.replace("\\", "/").lower())
        if self._pattern is None:
            return is_table(path, self._suffixes)
        pattern = self._pattern.lower()
        spellings = (str(path), path.name, f"/{path}")
        matches = any(fnmatchcase(one, pattern) for one in spellings) and not is_note(path)
        return (matches or pattern in spellings) and not is_clutter(path)

    def _require(self, name: str, found: bool, names: list[str]) -> None:
        if not found:
            wanted = f"member that matches {self._pattern!r}" if self._pattern else "table"
            raise RoadproofError(
                f"{name} has no {wanted}. It holds: {listed(names, most=10) or 'nothing'}. "
                "Choose among them with `members`."
            )

    def _copy(self, stream: IO[bytes]) -> Path:
        with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as out:
            while chunk := stream.read(2**20):
                self._unpacked += out.write(chunk)
                limits.check_expansion(self._file, self._packed, self._unpacked)
        return Path(out.name)


def _is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in start[:257]
