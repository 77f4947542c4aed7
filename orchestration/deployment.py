"""Where Dagster keeps its history and who runs the steps, as the environment chooses.

The addresses hold passwords, so they are never settings of the home, run config or log text.
"""

import os
from importlib import resources
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from roadproof.errors import RoadproofError
from warehouse import atomic
from warehouse.home import Home

POSTGRES = "ROADPROOF_POSTGRES_URL"
REDIS = "ROADPROOF_REDIS_URL"
HOST = "127.0.0.1"
PORT_OFFSETS = {"ui": 0, "reports": 1, "code": 2}
"""Where each part listens when it runs alone, counted from the port that all are given."""

_STORAGE = f"""
storage:
  custom:
    module: orchestration.cluster.postgres
    class: PooledStorage
    config:
      postgres_url: {{env: {POSTGRES}}}
"""
_RUNS_ON_WORKERS = 8


def uses_postgres() -> bool:
    """Whether run history is in Postgres, rather than in SQLite files in the home."""
    if address := _address(POSTGRES, "postgresql", "postgres", "postgresql+psycopg2"):
        # Dagster reads the variable itself, and SQLAlchemy's default driver is not the one it needs.
        os.environ[POSTGRES] = f"postgresql+psycopg2://{address.partition('://')[2]}"
    return bool(address)


def uses_workers() -> bool:
    """Whether steps go to Celery workers, rather than running in the run's own process."""
    if (address := _address(REDIS, "redis", "rediss")) and not uses_postgres():
        raise RoadproofError(f"Workers share their run history through Postgres. Set {POSTGRES}.")
    return bool(address)


def dagster_home(home: Home) -> Path:
    """The folder with this deployment's `dagster.yaml`, which is written if it is missing."""
    name = "workers" if uses_workers() else "postgres" if uses_postgres() else ""
    path = home.dagster / name / "dagster.yaml"
    if not path.exists():
        text = (resources.files(__package__) / "dagster.yaml").read_text("utf-8")
        text += _STORAGE * bool(name)
        if name == "workers":
            text = text.replace("concurrent_runs: 1", f"concurrent_runs: {_RUNS_ON_WORKERS}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(home.dagster / ".lock"):
            atomic.write(path, text.encode())
    return path.parent


def _address(variable: str, *schemes: str) -> str:
    address = os.environ.get(variable, "")
    if address and address.partition("://")[0] not in schemes:
        raise RoadproofError(f"{variable} should begin with {schemes[0]}://.")
    # A client would take the rest of the password for the host, and quote it in its error.
    if set(address.partition("://")[2].rpartition("@")[0]) & set("@/?#"):
        raise RoadproofError(
            f"{variable} is not a valid URL. In its user and password, write @ / ? # as "
            "%40 %2F %3F %23."
        )
    if address and not (find_spec("dagster_postgres") and find_spec("dagster_celery")):
        raise RoadproofError(f"{variable} is set, so install Roadproof with its extra `cluster`.")
    return address
