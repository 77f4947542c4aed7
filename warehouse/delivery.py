"""Copying stored results into a study's results folder."""

import shutil
from pathlib import Path

from warehouse import atomic
from warehouse.manifest import kept_files


def as_database(stored: Path, results: Path) -> None:
    """Clients get a copy, so one that holds it open, even for writing, blocks no build."""
    copy, ours = results / f"{results.name}.duckdb", stored.stat()
    if copy.exists() and (copy.stat().st_size, copy.stat().st_mtime) == (
        ours.st_size,
        ours.st_mtime,
    ):
        return
    with atomic.replacing(copy) as partial:
        shutil.copy2(stored, partial)
        # A client's log of changes to the old file would be replayed onto the new one.
        with atomic.unless_in_use(copy):
            copy.with_name(f"{copy.name}.wal").unlink(missing_ok=True)


def as_folder(stored: Path, results: Path) -> None:
    """The files that the step kept, in a folder of its name, which is replaced whole."""
    files = kept_files(stored)
    folder = results / stored.stem
    _clear_beside(folder)
    found = {
        path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()
    }
    if set(found) == set(files) and all(found[name].read_bytes() == files[name] for name in files):
        return
    fresh, old = _beside(folder)
    try:
        for name, content in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_bytes(content)
        atomic.swap(fresh, folder, old)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)


def withdraw(folder: Path) -> None:
    """Remove what `as_folder` delivered. A kill leaves all of it in its place, or none."""
    _clear_beside(folder)
    if folder.exists():
        with atomic.unless_in_use(folder):
            folder.rename(_beside(folder)[1])
        _clear_beside(folder)


def _beside(folder: Path) -> list[Path]:
    return [folder.with_name(f".{folder.name}.{state}") for state in ("partial", "old")]


def _clear_beside(folder: Path) -> None:
    """What a kill left there may hold records that have been sealed since."""
    for leftover in _beside(folder):
        shutil.rmtree(leftover, ignore_errors=True)
