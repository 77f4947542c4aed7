"""The resource through which assets store their results."""

import socket
from collections.abc import Callable
from dataclasses import dataclass

import dagster as dg
import psutil

from warehouse.home import Home
from warehouse.steps import Step
from warehouse.store import Built, Store

PROCESS_TAG = ".dagster/roadproof_process"


@dataclass(frozen=True)
class Warehouse:
    """Runs the steps that touch no sealed row."""

    home: Home

    def build(self, study: str, step: Step, progress: Callable[[str], None]) -> Built:
        """Bring the step up to date."""
        return Store(self.home, study).build(step, progress)


def warehouse_resource(home: Home) -> dg.ResourceDefinition:
    """The home is not run config, so no run can point elsewhere and no history stores its path."""

    def start(context: dg.InitResourceContext) -> Warehouse:
        if context.instance and context.run:
            context.instance.add_run_tags(
                context.run.run_id, {PROCESS_TAG: _name(psutil.Process())}
            )
        return Warehouse(home)

    return dg.ResourceDefinition(start, description="The home's DuckDB files.")


def has_died(run: dg.DagsterRun) -> bool:
    """Whether the run's process was on this machine, and is gone."""
    host, _, rest = run.tags.get(PROCESS_TAG, "").partition(" ")
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(rest.split()[0]))
        return process.status() == psutil.STATUS_ZOMBIE or _name(process) != run.tags[PROCESS_TAG]
    except psutil.NoSuchProcess:
        return True


def _name(process: psutil.Process) -> str:
    # A process id is reused, so its start time goes with it, counted from boot as clocks get reset.
    started = round(process.create_time() - psutil.boot_time(), 1)
    return f"{socket.gethostname()} {process.pid} {started}"
