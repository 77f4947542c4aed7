"""The Dagster instance of a home, which the CLI and the service share."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import dagster as dg
from filelock import FileLock

from orchestration.deployment import dagster_home, uses_postgres
from resources.warehouse import has_died
from warehouse.home import Home


def open_instance(home: Home) -> dg.DagsterInstance:
    """The deployment's instance, made if need be, with no run left hanging."""
    folder = dagster_home(home)
    if uses_postgres():
        from orchestration.cluster.postgres import check_postgres

        check_postgres()
    with FileLock(home.dagster / ".lock"):  # two first starts would both create its tables
        instance = dg.DagsterInstance.from_config(str(folder))
    fail_dead_runs(home, instance)
    return instance


@contextmanager
def new_run(home: Home, instance: dg.DagsterInstance) -> Iterator[str]:
    """A run's id, with its SQLite event logs held open meanwhile.

    Dagster connects anew for each event, and SQLite checkpoints whenever its last connection
    closes. Holding one takes about a third off a build in which nothing has changed.
    """
    run_id = str(uuid.uuid4())
    instance.all_logs(run_id)  # creates the run's file
    with ExitStack() as stack:
        for name in ("index", run_id):
            if (path := home.dagster / "history" / "runs" / f"{name}.db").exists():
                held = stack.enter_context(closing(sqlite3.connect(path)))
                held.execute("PRAGMA schema_version").fetchall()
        yield run_id


def fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """Close the runs whose processes were killed before they could say so."""
    running = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=running)):
        # Asked again, since its process may have finished it and left in the meantime.
        if has_died(home, run) and instance.get_runs_count(
            dg.RunsFilter(run_ids=[run.run_id], statuses=running)
        ):
            instance.report_run_failed(run, "Its process was killed. Earlier results are whole.")
