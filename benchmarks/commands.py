"""Running the `roadproof` command as a user does, start-up included."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from benchmarks.timing import timed


def real_data() -> Path | None:
    """The folder of real extracts, if there is one."""
    folder = os.environ.get("ROADPROOF_REAL_DATA")
    return Path(folder).resolve() if folder else None


def roadproof(home: Path, *arguments: object) -> float:
    """The command's wall time in seconds."""
    command = [sys.executable, "-m", "orchestration", "--home", home, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]


def amend(home: Path, study: str, **keys: object) -> None:
    """Set keys of a study file."""
    path = home / "studies" / f"{study}.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys, sort_keys=False))
