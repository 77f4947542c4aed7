"""The resource through which assets store their results."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import dagster as dg

from warehouse import presence
from warehouse.home import Home
from warehouse.steps import Step
from warehouse.store import Built, Store

_PROCESS_TAG = ".dagster/roadproof_process"
_ATTENDED_SECONDS = 300  # a process names itself within moments of starting its run


@dataclass(frozen=True)
class Warehouse:
    """Runs the steps that touch no sealed row."""

    home: Home
    ended: dict[str, dict[Step, str]] = field(default_factory=dict)
    """By study, how each step that this process ran for the run has ended."""

    def build(self, study: str, step: Step, progress: Callable[[str], None]) -> Built:
        """Bring the step up to date."""
        return Store(self.home, study).build(step, progress)


def warehouse_resource(home: Home) -> dg.ResourceDefinition:
    """The home is not run config, so no run can point elsewhere and no history stores its path."""

    def start(context: dg.InitResourceContext) -> Warehouse:
        if context.instance and context.run:
            attend(home, context.instance, context.run)
        return Warehouse(home)

    return dg.ResourceDefinition(start, description="The home's DuckDB files.")


def attend(home: Home, instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """Name this process as the one in charge of the run, unless it has one."""
    if not _process_of(run):
        instance.add_run_tags(run.run_id, {_PROCESS_TAG: f"{run.run_id} {presence.announce(home)}"})


def has_died(home: Home, run: dg.DagsterRun) -> bool:
    """Whether the process in charge of the run is gone, on whichever host it was."""
    process = _process_of(run)
    return bool(process and not presence.is_alive(home, process))


def is_orphaned(home: Home, record: dg.RunRecord) -> bool:
    """Whether it `has_died`, or was killed between starting the run and naming itself."""
    run, started = record.dagster_run, record.start_time
    unattended = started and not _process_of(run) and time.time() - started > _ATTENDED_SECONDS
    return bool(unattended) or has_died(home, run)


def _process_of(run: dg.DagsterRun) -> str | None:
    run_id, _, process = run.tags.get(_PROCESS_TAG, "").partition(" ")
    return process if run_id == run.run_id else None  # a retry may inherit its parent's tags
