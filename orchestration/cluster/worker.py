"""A Celery worker that runs one step at a time, on its share of its machine's CPUs."""

import logging
import os
import socket
from typing import Any

import celery
import dagster as dg
from celery.exceptions import Ignore
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import unpack_value
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

import orchestration.service  # noqa: F401  (loaded once, for every process that this one forks)
from assets.factory import PROGRESS
from orchestration.cluster.broker import Broker, celery_options
from orchestration.cluster.staff import role, share
from orchestration.instance import open_instance
from resources.warehouse import has_died
from roadproof.errors import RoadproofError
from roadproof.models import threads
from warehouse import code, presence
from warehouse.home import VARIABLE, Home

_MOST_KIB = 2 * 1024 * 1024
"""After a step that took more memory than this, the process is replaced, to give it back."""


def work(home: Home) -> int:
    """Take steps until Ctrl-C, or SIGTERM, which lets the current one finish. Gives the exit code."""
    os.environ[VARIABLE] = str(home.root)
    broker = Broker.connect()
    # Hashed now, so that after an upgrade on disk the old code's results never pass for the new's.
    code.digest(code.closure(["assets.studies"]))
    app = make_app(celery_options())
    create_task(app, base=_once(home, broker, open_instance(home)), shared=False)
    name = presence.announce(home, role())
    worker = app.Worker(
        hostname=f"{name[-6:]}@{socket.gethostname()}",
        concurrency=1,
        max_memory_per_child=_MOST_KIB,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        loglevel="WARNING",
    )
    worker.start()
    return worker.exitcode or 0


def _once(home: Home, broker: Broker, instance: dg.DagsterInstance) -> type:
    asked = threads.asked()

    class Once(celery.Task):  # type: ignore[misc]
        """Runs a step only for a run that still waits for it, and on its first delivery only."""

        def before_start(self, task_id: str, args: Any, kwargs: Any) -> None:
            if not broker.claim(task_id, presence.announce(home, "step")):
                raise Ignore
            run = instance.get_run_by_id(_run_id(kwargs))
            if not run or run.status != dg.DagsterRunStatus.STARTED or has_died(home, run):
                raise RoadproofError("its run has ended, or is of another home than the worker's.")
            threads.limit(asked or share(home))
            PROGRESS.handlers = [_Relay(broker, run.run_id)]

        def after_return(self, status: str, retval: Any, task_id: str, *given: Any) -> None:
            broker.tell(_run_id(given[1]))

    return Once


def _run_id(arguments: Any) -> str:
    return unpack_value(arguments["execute_step_args_packed"], ExecuteStepArgs).run_id


class _Relay(logging.Handler):
    """Sends a step's progress to the run's own process, which may have a terminal."""

    def __init__(self, broker: Broker, run_id: str) -> None:
        super().__init__()
        self._broker, self._run_id = broker, run_id

    def emit(self, record: logging.LogRecord) -> None:
        facts = {name: vars(record)[name] for name in ("study", "step", "state")}
        self._broker.tell(self._run_id, message=record.getMessage(), **facts)
