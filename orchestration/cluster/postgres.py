"""Dagster's Postgres storage, with connections that are kept."""

import os
import sys
from typing import Any, Self

import sqlalchemy
from dagster_postgres import DagsterPostgresStorage

from orchestration.deployment import POSTGRES
from roadproof.errors import RoadproofError

# Without these, a query to a server that has vanished waits for hours.
_PATIENCE = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10}
_engines: dict[str, sqlalchemy.Engine] = {}


class PooledStorage(DagsterPostgresStorage):  # type: ignore[misc]
    """Dagster logs in anew for every query, which takes longer than the query does."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        """All of a process's instances share one pool, as a worker makes an instance for each step."""
        url = config_value["postgres_url"]
        storage = cls(url, should_autocreate_tables=url not in _engines, inst_data=inst_data)
        if url not in _engines:
            _engines[url] = engine = sqlalchemy.create_engine(
                url,
                isolation_level="AUTOCOMMIT",
                pool_size=2,
                pool_pre_ping=True,
                connect_args=_PATIENCE,
            )
            if sys.platform != "win32":  # which cannot fork
                os.register_at_fork(after_in_child=lambda: engine.dispose(close=False))
        for part in (storage.run_storage, storage.event_log_storage, storage.schedule_storage):
            part._engine = _engines[url]
        return storage


def check_postgres() -> None:
    """Fail at once with the cause, where Dagster would retry and then print a traceback."""
    try:
        engine = sqlalchemy.create_engine(
            os.environ[POSTGRES],
            poolclass=sqlalchemy.NullPool,
            connect_args=_PATIENCE,
        )
        engine.connect().close()
    except sqlalchemy.exc.OperationalError as error:
        cause = str(error.orig).splitlines()[0]
        raise RoadproofError(f"Postgres cannot be reached: {cause}. Check {POSTGRES}.") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError):  # its text may quote the password
        raise RoadproofError(f"{POSTGRES} is not a valid URL.") from None
