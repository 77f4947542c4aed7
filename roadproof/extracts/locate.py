"""From the paths, patterns and URLs of a source to named files with their content hashes."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from roadproof import digests, disk
from roadproof.errors import RoadproofError
from roadproof.extracts import limits
from roadproof.study.columns import Source

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".parquet", ".pq"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".gz", ".tgz", ".zip", ".tar"),
)
_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".filepart", ".tmp", ".lock", "~")
_WRITTEN = ("derived", "results", "state", "vault")  # by Roadproof, in a home that is also a source
_NOTES = re.compile(r"readme.*|(licen[cs]e|changelog)([-.].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class SourceFile:
    """A file on this machine. `name` is unique in its source and holds no absolute path."""

    name: str
    path: Path
    sha256: str
    """Its `digests.of_file`."""
    stamp: str = field(default="", compare=False)


def is_url(entry: str) -> bool:
    """Whether an entry of `files` is fetched rather than found on disk."""
    return entry.lower().startswith(("http://", "https://"))


def is_clutter(path: PurePath) -> bool:
    """Whether a relative path is a hidden file, an editor's lock or an unfinished download."""
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts if part != "..")
    return hidden or path.name.lower().endswith(_UNFINISHED)


def is_note(path: PurePath) -> bool:
    """Whether it is a README, a licence or a change log."""
    return bool(_NOTES.fullmatch(path.name))


def is_table(path: PurePath, suffixes: Sequence[str] = ()) -> bool:
    """Whether a file in a folder or an archive is read when no pattern chooses among them."""
    wanted = path.name.lower().endswith((*TABLE_SUFFIXES, *suffixes))
    return wanted and not is_note(path) and not is_clutter(path)


def local_files(source: Source, base: Path, suffixes: Sequence[str] = ()) -> list[Path]:
    """The source's files on this machine, sorted, each once. URLs are left out."""
    entries = (entry for entry in source.files if not is_url(entry))
    found = [path for entry in entries for path in _expand(entry, base, suffixes)]
    return list({path.resolve(): path for path in sorted(found)}.values())


def locate(
    source: Source, base: Path, downloads: Path, suffixes: Sequence[str] = ()
) -> list[SourceFile]:
    """Every file of the source: local ones, then URLs, which are fetched if they have changed.

    A folder gives its tables, and its files that end in one of the lower-case `suffixes`.
    """
    paths = local_files(source, base, suffixes)
    places = [path.parts[1:] for path in paths]
    for url in dict.fromkeys(filter(is_url, source.files)):
        from roadproof.extracts.download import fetch, place_of  # httpx is slow to import

        paths.append(fetch(url, downloads))
        places.append(place_of(url))
    return [
        _identify(name, path, downloads / "hashes")
        for name, path in zip(_shortest_names(places), paths, strict=True)
    ]


def _expand(entry: str, base: Path, suffixes: Sequence[str]) -> list[Path]:
    pattern = os.path.expanduser(entry)  # noqa: PTH111 - Path.expanduser raises on "~$lock.xlsx"
    if os.path.exists(base / pattern):  # noqa: PTH110 - Path.exists raises on an overlong name
        matches = [base / pattern]
    else:
        # Path.glob takes no absolute pattern, and descends into hidden folders.
        hits = glob.glob(pattern, root_dir=base, recursive=True)  # noqa: PTH207
        matches = [base / hit for hit in hits if not is_clutter(PurePath(PurePath(hit).name))]
    files = [path for path in matches if path.is_file()]
    for folder in filter(Path.is_dir, matches):
        inside = filter(Path.is_file, folder.rglob("*"))
        tables = (path for path in inside if is_table(path.relative_to(folder), suffixes))
        own = [base / name for name in _WRITTEN] if base.is_relative_to(folder) else []
        files += [path for path in tables if not any(map(path.is_relative_to, own))]
    if not files:
        raise RoadproofError(
            f"No file of data matches {entry!r}. Correct it under `files`; "
            f"a relative path starts from {base}."
        )
    return [path.absolute() for path in files]


def _shortest_names(places: Sequence[tuple[str, ...]]) -> list[str]:
    endings = Counter(place[start:] for place in set(places) for start in range(len(place)))
    names, seen = [], Counter[str]()
    for place in places:
        tails = (place[start:] for start in reversed(range(len(place))))
        name = "/".join(next((tail for tail in tails if endings[tail] == 1), place))
        name = name.encode(errors="replace").decode()
        seen[name] += 1  # URLs may differ in their queries alone, which are never shown
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def check_unchanged(file: SourceFile) -> None:
    """Refuse a file that has been written to, replaced or removed since it was located."""
    if not file.path.exists() or disk.stamp(file.path.stat()) != file.stamp:
        raise RoadproofError(
            f"{file.name} changed or vanished while it was read. Build again once it is whole."
        )


def _identify(name: str, path: Path, memos: Path) -> SourceFile:
    try:
        status = path.stat()
        limits.check_size(name, status.st_size)
        digest = disk.digest(path, memos / digests.of_bytes(os.fsencode(path))[:32])
    except OSError as error:
        raise RoadproofError(f"{name} cannot be read: {error}.") from None
    if digest is None:
        raise RoadproofError(f"{name} is still being written. Build again when it is whole.")
    return SourceFile(name, path, digest, disk.stamp(status))
