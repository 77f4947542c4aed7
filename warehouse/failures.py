"""The last failure of each step and nightly run, for `roadproof status` to show."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from roadproof.errors import RoadproofError
from warehouse import atomic
from warehouse.home import Home
from warehouse.steps import Step

NIGHTLY = "nightly"


@contextmanager
def recorded(home: Home, study: str, step: Step) -> Iterator[None]:
    """Keep the message of an error that ends the block. A refused holdout is no failed build."""
    try:
        yield
    except Exception as error:
        told = (
            str(error) if isinstance(error, RoadproofError) else f"{type(error).__name__}: {error}"
        )
        record(home, study, step, told)
        raise
    _path(home, study, step).unlink(missing_ok=True)


def record(home: Home, study: str, step: Step, message: str) -> None:
    """Keep the message until the step next succeeds."""
    path = _path(home, study, step)
    with suppress(OSError):  # the disk may be what failed
        if step.stage != "holdout":
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(message, "utf-8", "replace")


def standing(home: Home, study: str, steps: Iterable[Step]) -> dict[str, str]:
    """The message of each of these steps whose last run failed, after that of a failed `NIGHTLY`."""
    paths = {NIGHTLY: _nightly_path(home, study)}
    paths |= {step.name: _path(home, study, step) for step in steps}
    return {
        name: path.read_text("utf-8", "replace") for name, path in paths.items() if path.exists()
    }


def record_nightly(home: Home, study: str, message: str, began: datetime) -> None:
    """Keep why the nightly run failed, until a whole build that begins after it succeeds."""
    with atomic.replacing(_nightly_path(home, study)) as partial:
        partial.write_text(message, encoding="utf-8")
        os.utime(partial, (began.timestamp(), began.timestamp()))


def forget_nightly(home: Home, study: str, built: datetime) -> None:
    """A whole build, begun at this time, has succeeded."""
    path = _nightly_path(home, study)
    with suppress(FileNotFoundError):
        if path.stat().st_mtime < built.timestamp():
            path.unlink()


def _path(home: Home, study: str, step: Step) -> Path:
    return home.derived(study) / f"{step.name}.failed"


def _nightly_path(home: Home, study: str) -> Path:
    return home.dagster / "nightly" / f"{study}.failed"
