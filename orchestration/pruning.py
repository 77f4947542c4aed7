"""Removing old runs, and derived files that no study uses.

It works in `derived/`, `vault/` and `.dagster/` alone. In a study that exists it removes only what it
knows for a step's result or scratch, so the caches beside them stay.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from assets.studies import Plan, plans
from orchestration.automation import STUDY_TAG
from warehouse import atomic, presence
from warehouse.home import DOWNLOADS, Home

_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
_MARKS = (".failed", ".sums", ".work", ".resume")


@dataclass(frozen=True)
class Pruned:
    """What was removed."""

    runs: int
    sizes: dict[Path, int]
    """The bytes of each file or folder."""


def prune(home: Home, instance: dg.DagsterInstance, days: int, dry_run: bool = False) -> Pruned:
    """Remove what has been unused for this long. It is safe beside a running build."""
    now, noted = datetime.now(UTC), home.dagster / "unused.json"
    before, sizes = now - timedelta(days), {}
    with FileLock(home.dagster / ".prune.lock"):
        search = _Search(home, now.timestamp(), before.timestamp(), _read(noted))
        for path in search.unused():
            sizes[path] = sum(one.lstat().st_size for one in _within(path) if not one.is_dir())
            if not dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        runs = _old_runs(home, instance, before)
        if not dry_run:
            atomic.write(noted, json.dumps(search.unwanted).encode())
            for run_id in runs:
                instance.delete_run(run_id)
                for emptied in (home.dagster / "history" / "runs").glob(f"{run_id}.db*"):
                    emptied.unlink()
    presence.alive(home)  # which forgets the dead
    return Pruned(len(runs), sizes)


def _read(noted: Path) -> dict[str, float]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(noted.read_bytes())
    return {}


def _old_runs(home: Home, instance: dg.DagsterInstance, before: datetime) -> list[str]:
    """Each study's last good run stays, since the UI shows its assets from that run's events."""
    kept = {
        run.run_id
        for study in home.study_files()
        for run in instance.get_runs(
            dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], tags={STUDY_TAG: study}), limit=1
        )
    }
    old = instance.get_run_ids(dg.RunsFilter(statuses=_ENDED, created_before=before))
    return [run_id for run_id in old if run_id not in kept]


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
        """What may go. A step's files are given while its lock is held."""
        studies = plans(self.home)
        for folder_of in (self.home.derived, self.home.vault):
            for folder in sorted(folder_of("").glob("[!.]*/")):
                plan = studies.get(folder.name)
                if isinstance(plan, Plan):  # of a study that does not load, nothing is known
                    yield from self._unused_by(plan, folder)
                elif plan is None and not folder.is_symlink():
                    # Its address may no longer give what was downloaded from it.
                    own = [path for path in sorted(folder.iterdir()) if path.name != DOWNLOADS]
                    if self._is_abandoned(folder, own):
                        yield from own if (folder / DOWNLOADS).exists() else [folder]

    def _unused_by(self, plan: Plan, folder: Path) -> Iterator[Path]:
        live = {folder / step.name for step in plan.steps}
        for step in sorted(_steps_in(folder)):
            lock = step.with_name(f".{step.name}.lock")
            spill = f".{'.'.join(step.relative_to(folder).parts)}.spill"
            with suppress(Timeout), FileLock(lock, timeout=0):
                own = [
                    path
                    for path in sorted(step.parent.iterdir())
                    if path.name.removeprefix(".").startswith(f"{step.name}.")
                    and path.suffix not in (".lock", ".spill")
                ]
                abandoned = step not in live and self._is_abandoned(step, own)
                for path in own:
                    stale = path.suffix == ".resume" and self._is_old(path)
                    if abandoned or stale or path.suffix == ".work":
                        yield path
                yield from filter(Path.exists, [self.home.vault(plan.name) / spill])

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
        marks = (Path(name) for name in (*folders, *files) if name.endswith(_MARKS))
        steps |= {Path(parent, mark.stem.removeprefix(".")) for mark in marks}
        folders[:] = [name for name in folders if name[0] != "." and name != DOWNLOADS]
    return steps


def _within(path: Path) -> list[Path]:
    return [path, *path.rglob("*")]
