"""Removing old runs, and derived files that no study uses.

It works in `derived/`, `vault/` and `.dagster/` alone, and removes only what it knows by its name for
a step's result or scratch. So caches stay, and so does anything that a person keeps there.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from assets.studies import Plan, plans
from orchestration.automation import STUDY_TAG
from warehouse import atomic, presence, witness
from warehouse.home import DOWNLOADS, Home

_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
_MARK = re.compile(r"\.(.+)\.(?:sums|work|resume)|([^.].*)\.failed")
_VISIBLE = ("duckdb", "duckdb.memo", "failed")
_HIDDEN = ("sums", "work", "resume", "pieces", "readers")


def prune_files(home: Home, days: int, dry_run: bool = False) -> dict[Path, int]:
    """Remove what has been unused for this long, and give the bytes of each file or folder.

    It is safe beside a running build.
    """
    now, noted, sizes = datetime.now(UTC), home.dagster / "unused.json", {}
    before = now - timedelta(days)
    with FileLock(home.dagster / ".prune.lock"):
        search = _Search(home, now.timestamp(), before.timestamp(), _read(noted))
        for path in search.unused():
            sizes[path] = sum(one.lstat().st_size for one in _within(path) if not one.is_dir())
            if not dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not dry_run:
            atomic.write(noted, json.dumps(search.unwanted).encode())
    presence.alive(home)  # which forgets the dead
    return sizes


def prune_runs(home: Home, instance: dg.DagsterInstance, days: int, dry_run: bool = False) -> int:
    """Remove the finished runs that are this old, and give their number.

    Each study's last good run stays, since the UI shows its assets from that run's events.
    """
    before = datetime.now(UTC) - timedelta(days)
    good = (
        dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], tags={STUDY_TAG: study})
        for study in home.study_files()
    )
    with FileLock(home.dagster / ".prune.lock"):
        kept = {run_id for runs in good for run_id in instance.get_run_ids(runs, limit=1)}
        old = {*instance.get_run_ids(dg.RunsFilter(statuses=_ENDED, created_before=before))} - kept
        for run_id in () if dry_run else old:
            instance.delete_run(run_id)
            for emptied in (home.dagster / "history" / "runs").glob(f"{run_id}.db*"):
                emptied.unlink()
    return len(old)


def _read(noted: Path) -> dict[str, float]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(noted.read_bytes())
    return {}


@dataclass
class _Search:
    """A result in use may be months old, so its age cannot tell whether its study or experiment was
    deleted long ago or is only missing for a moment. The time counts from when pruning first saw that."""

    home: Home
    now: float
    before: float
    earlier: dict[str, float]
    """The `unwanted` of the last search."""
    unwanted: dict[str, float] = field(default_factory=dict)
    """Since when each study's folder or step has had no place in a study file."""

    def unused(self) -> Iterator[Path]:
        """What may go, each before the search goes on. A step's files come while its lock is held."""
        studies = plans(self.home)
        for folder_of in (self.home.derived, self.home.vault):
            for folder in sorted(folder_of("").glob("[!.]*/")):
                plan = studies.get(folder.name)
                if isinstance(plan, Plan):  # of a study that does not load, nothing is known
                    yield from self._unused_in(folder, {folder / step.name for step in plan.steps})
                elif plan is None and not folder.is_symlink():
                    yield from self._unused_in(folder, ())
                    if self._is_abandoned(folder, []) and _is_bare(folder):
                        yield folder

    def _unused_in(self, folder: Path, live: Collection[Path]) -> Iterator[Path]:
        for step in sorted(_steps_in(folder)):
            spill = f".{'.'.join(step.relative_to(folder).parts)}.spill"
            names = [f"{step.name}.{end}" for end in _VISIBLE]
            names += [f".{step.name}.{end}" for end in _HIDDEN]
            with suppress(Timeout), FileLock(step.with_name(f".{step.name}.lock"), timeout=0):
                own = [path for path in map(step.with_name, names) if path.exists()]
                # A sealed step has its lock and scratch in the vault, but its failure outside.
                if any(path.suffix == ".work" for path in own):
                    yield from filter(Path.exists, [self.home.vault(folder.name) / spill])
                abandoned = step not in live and self._is_abandoned(step, own)
                for path in own:
                    stale = path.suffix == ".resume" and self._is_old(path)
                    if abandoned or stale or path.suffix == ".work":
                        yield path
        for place in (folder, folder / DOWNLOADS):  # left by a killed draft or download
            yield from filter(self._is_old, sorted(place.glob("tmp*.part/")))

    def _is_abandoned(self, place: Path, own: list[Path]) -> bool:
        name = place.relative_to(self.home.root).as_posix()
        since = self.unwanted[name] = self.earlier.get(name, self.now)
        return since <= self.before and all(map(self._is_old, own))

    def _is_old(self, path: Path) -> bool:
        return all(one.lstat().st_mtime < self.before for one in _within(path))


def _steps_in(folder: Path) -> set[Path]:
    """The path, less any suffix, of each step that has left something here."""
    steps = set()
    for parent, folders, files in os.walk(folder):
        marks = filter(None, map(_MARK.fullmatch, (*folders, *files)))
        steps |= {Path(parent, mark[1] or mark[2]) for mark in marks}
        folders[:] = [name for name in folders if name[0] != "." and name != DOWNLOADS]
    return steps


def _is_bare(folder: Path) -> bool:
    """Whether a study's folder holds nothing any more but its locks and its witness."""
    files = [path for path in _within(folder) if not path.is_dir()]
    return bool(files) and all(
        path.parent.name == witness.FOLDER or path.match(".*.lock") for path in files
    )


def _within(path: Path) -> list[Path]:
    return [path, *path.rglob("*")]
