"""The last failure of each step, kept until it next succeeds, for `roadproof status` to show."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roadproof.errors import RoadproofError
from warehouse.home import Home
from warehouse.steps import Step


@contextmanager
def recorded(home: Home, study: str, step: Step) -> Iterator[None]:
    """Keep the message of an error that ends the block. A refused holdout is no failed build."""
    path = _path(home, study, step)
    try:
        yield
    except Exception as error:
        told = (
            str(error) if isinstance(error, RoadproofError) else f"{type(error).__name__}: {error}"
        )
        with suppress(OSError):  # the disk may be what failed
            if step.stage != "holdout":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(told, encoding="utf-8")
        raise
    path.unlink(missing_ok=True)


def standing(home: Home, study: str, steps: Iterable[Step]) -> dict[str, str]:
    """The message of each of these steps whose last run failed."""
    paths = {step.name: _path(home, study, step) for step in steps}
    return {name: path.read_text(encoding="utf-8") for name, path in paths.items() if path.exists()}


def _path(home: Home, study: str, step: Step) -> Path:
    return home.derived(study) / f"{step.name}.failed"
