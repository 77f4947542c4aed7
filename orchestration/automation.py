"""Builds that nobody launches: every night, and after a change to a source file or a decision."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
import psutil

from assets.source_files import source_files
from assets.studies import Plan
from orchestration.settings import Settings
from roadproof import digests
from roadproof.errors import RoadproofError
from warehouse.decisions import Decisions
from warehouse.home import Home
from warehouse.store import Store

STUDY_TAG = "study"
WHOLE_TAG = "whole_build"
"""On a run from the command line that builds every step of its study."""
_DECIDING_SECONDS = 3
Keys = Mapping[str, Sequence[dg.AssetKey]]


def nightly(job: Any, keys: Keys, settings: Settings) -> dg.ScheduleDefinition:
    """A run for each study, so one that fails takes no other with it."""

    def every_study() -> Iterator[dg.RunRequest]:
        for study, selection in keys.items():
            yield dg.RunRequest(study, asset_selection=selection, tags={STUDY_TAG: study})

    return dg.schedule(
        name="nightly",
        job=job,
        cron_schedule=f"{settings.nightly_at.minute} {settings.nightly_at.hour} * * *",
        execution_timezone=settings.time_zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Rebuilds whatever has changed. Set its time in the home's settings.yaml.",
    )(every_study)


def source_changed(
    home: Home, job: Any, plans: Mapping[str, Plan], keys: Keys, settings: Settings
) -> dg.SensorDefinition:
    """Builds a study once its local files have changed, gone quiet and been closed."""

    @dg.sensor(
        name="source_changed",
        job=job,
        minimum_interval_seconds=max(1, settings.settle_seconds // 2),
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Builds a study when one of its files has changed and is completely written.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        watched, requests = json.loads(context.cursor or "{}"), []
        for name, plan in plans.items():
            try:
                files = source_files(plan.study, home.root)
                found = {ascii(str(path)): path.stat() for path in files}
            except (RoadproofError, OSError):  # being replaced, or gone: the nightly run reports it
                continue
            # A copy can keep a file's size and modification time, but not its change time.
            stamps = {at: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for at, s in found.items()}
            touched = max((status.st_ctime for status in found.values()), default=0)
            now, stamp = time.time(), digests.of_data(stamps)
            if name not in watched:
                raw = Store(home, name).path(plan.steps[0])
                changed_unseen = raw.exists() and raw.stat().st_mtime < touched
                watched[name] = {"built": None if changed_unseen else stamp}
            state = watched[name]
            if state.get("seen") != stamp:
                state |= {"seen": stamp, "since": now}
            quiet = now - state["since"] >= settings.settle_seconds
            if state["built"] != stamp and quiet and not _being_written(files):
                state["built"] = stamp
                requests.append(dg.RunRequest(asset_selection=keys[name], tags={STUDY_TAG: name}))
        return dg.SensorResult(run_requests=requests, cursor=json.dumps(watched))

    return sensor


def review_decided(
    home: Home, job: Any, plans: Mapping[str, Plan], keys: Keys
) -> dg.SensorDefinition:
    """Builds a study once its reviewers have paused, so that the report shows their decisions."""

    @dg.sensor(
        name="review_decided",
        job=job,
        minimum_interval_seconds=_DECIDING_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Builds a study a few seconds after its review decisions stop changing.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        requested, requests = json.loads(context.cursor or "{}"), []
        for name, plan in plans.items():
            try:
                latest = Decisions(home, name).latest()
                if not latest or requested.get(name) == (mark := digests.of_data(latest)):
                    continue
                files = source_files(plan.study, home.root)
            except (RoadproofError, OSError):  # the nightly run reports it
                continue
            quiet = time.time() - latest.at.timestamp() > _DECIDING_SECONDS
            waiting = dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED], tags={STUDY_TAG: name})
            # A long review must not pile up runs, nor start one on a half-written source file.
            if quiet and not context.instance.get_runs_count(waiting) and not _being_written(files):
                requested[name] = mark
                requests.append(dg.RunRequest(asset_selection=keys[name], tags={STUDY_TAG: name}))
        return dg.SensorResult(run_requests=requests, cursor=json.dumps(requested))

    return sensor


def _being_written(files: Sequence[Path]) -> bool:
    """Whether a process that this one can see has any of them open for writing."""
    paths = {str(path.resolve()) for path in files}
    return any(
        held.path in paths and getattr(held, "mode", "w") != "r"
        for process in psutil.process_iter(["open_files"])
        for held in process.info["open_files"] or ()
    )
