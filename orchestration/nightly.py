"""How each study's nightly run ended, and telling someone if it failed."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import httpx

from orchestration.automation import STUDY_TAG, WHOLE_TAG
from orchestration.settings import Settings

_SCHEDULED = {"dagster/schedule_name": "nightly"}
_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]
_UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTED]
_LATE = timedelta(minutes=15)


@dataclass(frozen=True)
class Failure:
    """A nightly run that failed. It names steps, but quotes no error, which might show a record."""

    study: str
    at: datetime
    cause: str
    run_id: str | None = None
    steps: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """One line."""
        return f"The nightly run of {self.study} on {self.at:%Y-%m-%d} {self.cause}."


def last_due(settings: Settings, now: datetime) -> datetime:
    """The last nightly time whose runs should have been launched by now."""
    zone = ZoneInfo(settings.time_zone)
    latest = now - _LATE
    day = latest.astimezone(zone).date()
    # Where the clocks skip or repeat that time, the later reading of it is the safe one.
    times = [
        max(
            datetime.combine(day - timedelta(back), settings.nightly_at, zone)
            .replace(fold=fold)
            .astimezone(UTC)
            for fold in (0, 1)
        )
        for back in (0, 1, 2)
    ]
    return next(time for time in times if time <= latest).astimezone(zone)


def failure_of(
    instance: dg.DagsterInstance, study: str, due: datetime, expected: bool
) -> Failure | None:
    """How the study's last nightly run failed. If one was `expected` at `due`, to be absent is to fail."""
    tags = _SCHEDULED | {STUDY_TAG: study}
    since = due.astimezone(UTC) - timedelta(hours=2)  # it may have run at a repeated hour's first
    if expected and not instance.get_runs_count(dg.RunsFilter(tags=tags, created_after=since)):
        return Failure(
            study, due, "never started: the studies did not load, or the daemon is stuck"
        )
    hanging = dg.RunsFilter(tags=tags, statuses=_UNFINISHED, created_before=since)
    for run_id in instance.get_run_ids(hanging, limit=1):
        return Failure(study, due, "is held up: an earlier night's has still not ended", run_id)
    for record in instance.get_run_records(dg.RunsFilter(tags=tags, statuses=_ENDED), limit=1):
        run = record.dagster_run
        if run.is_failure:
            steps = tuple(
                sorted(
                    stats.step_key.partition("__")[2].replace("__", "/")
                    for stats in instance.get_run_step_stats(run.run_id)
                    if stats.status and stats.status.value == "FAILURE"
                )
            )
            cause = f"failed at {', '.join(steps)}" if steps else "was killed, or could not start"
            at = record.create_timestamp.astimezone(due.tzinfo)
            return Failure(study, at, cause, run.run_id, steps)
    return None


def last_success(instance: dg.DagsterInstance, study: str) -> datetime | None:
    """When the last good build of every step began. An automatic one always selects them all."""
    good = dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], tags={STUDY_TAG: study})
    whole = {"dagster/schedule_name", "dagster/sensor_name", WHOLE_TAG}
    records = instance.get_run_records(good, limit=5)
    return next((r.create_timestamp for r in records if whole & {*r.dagster_run.tags}), None)


def call(webhook: str, failure: Failure) -> str | None:
    """Post the failure. Gives what went wrong, without the address, which is often a secret."""
    message = {
        "event": "nightly_failed",
        "text": f"Roadproof: {failure.text} See `roadproof status {failure.study}`.",
        "study": failure.study,
        "at": failure.at.isoformat(timespec="seconds"),
        "run_id": failure.run_id,
        "steps": failure.steps,
    }
    try:
        answer = httpx.post(webhook, json=message, timeout=10)
    except httpx.HTTPError as error:
        return type(error).__name__
    return None if answer.is_success else f"HTTP {answer.status_code}"
