"""Removing old runs, and derived files that no study uses.

It works in `derived/`, `vault/` and `.dagster/` alone. In a study that exists it removes only what it
knows for a step's result or scratch, so the caches beside them stay.
"""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from assets.studies import Plan, plans
from orchestration.automation import STUDY_TAG
from warehouse import presence
from warehouse.home import Home

_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


@dataclass(frozen=True)
class Pruned:
    """What was removed."""

    runs: int
    sizes: dict[Path, int]
    """The bytes of each file or folder."""


def prune(home: Home, instance: dg.DagsterInstance, days: int, dry_run: bool = False) -> Pruned:
    """Remove what is unused and older than this. It is safe beside a running build."""
    before = datetime.now(UTC) - timedelta(days)
    sizes = {}
    for path in _unused(home, before.timestamp()):
        sizes[path] = sum(one.lstat().st_size for one in _within(path) if not one.is_dir())
        if not dry_run:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    runs = _old_runs(home, instance, before)
    for run_id in () if dry_run else runs:
        instance.delete_run(run_id)
        for emptied in (home.dagster / "history" / "runs").glob(f"{run_id}.db*"):
            emptied.unlink()
    presence.alive(home)  # which forgets the dead
    return Pruned(len(runs), sizes)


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


def _unused(home: Home, before: float) -> Iterator[Path]:
    studies = plans(home)
    for folder_of in (home.derived, home.vault):
        for folder in sorted(folder_of("").glob("[!.]*/")):
            plan = studies.get(folder.name)
            if isinstance(plan, Plan):  # of a study that does not load, nothing is known
                yield from _unused_by(plan, folder, before)
            elif plan is None and not folder.is_symlink() and _is_older(folder, before):
                yield folder


def _unused_by(plan: Plan, folder: Path, before: float) -> Iterator[Path]:
    """Each is given while its step's lock is held."""
    live = {folder / step.name for step in plan.steps}
    for step in sorted(_steps_in(folder)):
        lock = step.with_name(f".{step.name}.lock")
        with suppress(Timeout), FileLock(lock, timeout=0):
            own = [
                path
                for path in sorted(step.parent.iterdir())
                if path.name.removeprefix(".").startswith(f"{step.name}.") and path != lock
            ]
            abandoned = step not in live and all(_is_older(path, before) for path in own)
            for path in own:
                stale = path.suffix == ".resume" and _is_older(path, before)
                if abandoned or stale or path.suffix == ".work":
                    yield path


def _steps_in(folder: Path) -> set[Path]:
    """The path, less any suffix, of each step that has left something here."""
    found = [
        path for end in ("failed", "sums", "work", "resume") for path in folder.rglob(f"*.{end}")
    ]
    steps = {path.with_name(path.stem.removeprefix(".")) for path in found}
    return {s for s in steps if not any(p.startswith(".") for p in s.relative_to(folder).parts)}


def _is_older(path: Path, before: float) -> bool:
    return all(one.lstat().st_mtime < before for one in _within(path))


def _within(path: Path) -> list[Path]:
    return [path, *path.rglob("*")]
