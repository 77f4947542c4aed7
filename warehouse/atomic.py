"""Writing files so that a kill or a power cut leaves the old content or the new, never a part."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roadproof.errors import RoadproofError


def commit(finished: Path, path: Path) -> None:
    """Flush a finished file to disk, then give it its name."""
    with finished.open("rb+") as stream:
        os.fsync(stream.fileno())
    with unless_in_use(path):
        finished.replace(path)
    if os.name == "posix":  # elsewhere a folder cannot be opened, and need not be
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`, committed if the block succeeds. The caller holds a lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        commit(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: bytes) -> None:
    """Replace the file's content."""
    with replacing(path) as partial:
        partial.write_bytes(content)


def swap(finished: Path, folder: Path, aside: Path) -> None:
    """Put a finished folder in another's place.

    No portable call does that in one step. A kill between the two renames leaves the old folder
    whole under the name `aside`, and never a mix of the two.
    """
    with unless_in_use(folder):
        if folder.exists():
            folder.rename(aside)
        finished.rename(folder)
    shutil.rmtree(aside, ignore_errors=True)


@contextmanager
def unless_in_use(path: Path) -> Iterator[None]:
    """Explain a refusal to replace the path: Windows renames nothing that a program has open."""
    try:
        yield
    except PermissionError:
        raise RoadproofError(
            f"{path} cannot be replaced: another program has it open, or you may not write there. "
            "Close it, then run this again. Nothing was lost."
        ) from None
