"""The Dagster instance of a home, which the CLI and the service share."""

import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import sqlalchemy
import yaml
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.event_log import SqliteEventLogStorage
from filelock import FileLock

from orchestration.deployment import dagster_home, uses_postgres
from resources.warehouse import is_orphaned
from roadproof import disk
from roadproof.errors import RoadproofError
from warehouse.home import Home

_BUSY_SECONDS = 30
_SQLITE_FOLDERS = ("history", "schedules")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def instance_ref(folder: Path) -> InstanceRef:
    """Dagster takes its settings' path for a glob pattern, so brackets in it would hide them."""
    settings = yaml.safe_load((folder / "dagster.yaml").read_bytes())
    return InstanceRef.from_dir(str(folder), overrides=settings)


def open_instance(home: Home) -> dg.DagsterInstance:
    """The deployment's instance, made if need be, with no run left hanging."""
    with using_history(home):
        folder = dagster_home(home)
        if uses_postgres():
            from orchestration.cluster.postgres import check_postgres

            check_postgres()
        with _creating_once(home):
            instance = dg.DagsterInstance.from_ref(instance_ref(folder))
        fail_dead_runs(home, instance)
    return instance


@contextmanager
def using_history(home: Home) -> Iterator[None]:
    """Explain a run history that has no room, or is damaged."""
    try:
        with disk.needing_room(home.root):
            yield
    except sqlalchemy.exc.DatabaseError as error:
        if getattr(error.orig, "sqlite_errorname", None) not in _DAMAGED:
            raise
        raise RoadproofError(
            f"The run history in {home.dagster} is damaged. Stop the service, and delete its "
            f"folders {' and '.join(_SQLITE_FOLDERS)}. No result or ledger depends on them."
        ) from None


@contextmanager
def _creating_once(home: Home) -> Iterator[None]:
    """Dagster creates its tables one by one, and cannot carry on if it is stopped among them."""
    folders, unfinished = [home.dagster / f for f in _SQLITE_FOLDERS], home.dagster / ".creating"
    with FileLock(home.dagster / ".lock"):  # two first starts would both create them
        if unfinished.exists():
            for folder in filter(Path.exists, folders):
                shutil.rmtree(folder)
        elif not any(map(Path.exists, folders)):
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)


@contextmanager
def new_run(instance: dg.DagsterInstance) -> Iterator[str]:
    """A run's id, with its SQLite event logs held open meanwhile.

    For each event Dagster makes an engine, compiles its statement and connects, and SQLite then
    checkpoints as the connection closes. That is most of a build in which nothing has changed.
    """
    run_id, storage = str(uuid.uuid4()), instance.event_log_storage
    if not isinstance(storage, SqliteEventLogStorage):
        yield run_id
        return
    instance.all_logs(run_id)  # creates the run's file
    engines = {
        shard: sqlalchemy.create_engine(
            storage.conn_string_for_shard(shard), connect_args={"timeout": _BUSY_SECONDS}
        )
        for shard in ("index", run_id)
    }
    for engine in engines.values():
        sqlalchemy.event.listen(engine, "connect", _flush_at_checkpoints)
    anew = storage._connect
    vars(storage)["_connect"] = lambda s: engines[s].begin() if s in engines else anew(s)
    try:
        yield run_id
    finally:
        del vars(storage)["_connect"]
        for engine in engines.values():
            engine.dispose()


def _flush_at_checkpoints(connection: sqlite3.Connection, _record: object) -> None:
    """With a write-ahead log, a power cut can then lose the last events but damage nothing."""
    connection.execute("PRAGMA synchronous = NORMAL")


def fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """Close the runs whose processes were killed before they could say so."""
    running = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for record in instance.get_run_records(dg.RunsFilter(statuses=running)):
        run = record.dagster_run
        # Asked again, since its process may have finished it and left in the meantime.
        if is_orphaned(home, record) and instance.get_runs_count(
            dg.RunsFilter(run_ids=[run.run_id], statuses=running)
        ):
            instance.report_run_failed(run, "Its process was killed. Earlier results are whole.")
