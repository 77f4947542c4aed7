"""Running the `roadproof` command as a user does, start-up included."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import yaml

from benchmarks.timing import Seconds, launched


@dataclass(frozen=True)
class Build:
    """A run from start to exit, and the seconds of each step that it reported."""

    seconds: Seconds
    steps: dict[str, float]

    @classmethod
    def of(cls, seconds: Seconds, printed: str) -> Self:
        found = re.findall(r"built (?:[\w-]+/)?(\S+) \(([\d.]+) s\)", printed)
        return cls(seconds, {name: float(took) for name, took in found})

    def __str__(self) -> str:
        slow = {name: took for name, took in self.steps.items() if took >= 0.5}
        slow["the rest, with start-up"] = self.seconds - sum(slow.values())
        return "; ".join(f"{name} {took:.1f} s" for name, took in slow.items())


def real_data() -> Path | None:
    """The folder of real extracts, if there is one."""
    folder = os.environ.get("ROADPROOF_REAL_DATA")
    return Path(folder).resolve() if folder else None


def roadproof(home: Path, *arguments: object) -> Seconds:
    """The command's wall time and peak memory."""
    return _launched(home, *arguments)[0]


def build(home: Path) -> Build:
    """`roadproof build`, which is one Dagster run for each study."""
    return Build.of(*_launched(home, "build"))


def amend(home: Path, study: str, **keys: object) -> None:
    """Set keys of a study file, which is made if there is none."""
    path = home / "studies" / f"{study}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    before = yaml.safe_load(path.read_text()) if path.exists() else {}
    path.write_text(yaml.safe_dump(before | keys, sort_keys=False))


def _launched(home: Path, *arguments: object) -> tuple[Seconds, str]:
    return launched([sys.executable, "-m", "orchestration", "--home", home, *arguments])
