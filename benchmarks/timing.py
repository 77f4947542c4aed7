"""Timing two ways of doing the same work in one run, each with its peak memory."""

import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

Answer = TypeVar("Answer")

_PROCESS = Path("/proc/self")
# A new process starts with its parent's peak, so a small one stands between them.
_LAUNCHER = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss}", end="")
sys.exit(os.waitstatus_to_exitcode(status))"""


class Seconds(float):
    """A wall time that also knows the most memory that its process held meanwhile."""

    megabytes: float | None = None

    @classmethod
    def of(cls, seconds: float, megabytes: float | None) -> Self:
        measured = cls(seconds)
        measured.megabytes = megabytes
        return measured


@dataclass(frozen=True)
class Comparison:
    """Seconds for Roadproof and, where there is one, for a peer that gave the same answer."""

    task: str
    seconds: float
    peer: str | None = None
    peer_seconds: float | None = None

    def __str__(self) -> str:
        line = f"{self.task}: {cost(self.seconds)}"
        if self.peer_seconds is None:
            return line
        ratio = self.peer_seconds / self.seconds
        return f"{line}; {self.peer}: {cost(self.peer_seconds)}; ratio {ratio:.1f}"


def cost(seconds: float) -> str:
    """The time and, if it was measured, the peak memory."""
    megabytes = seconds.megabytes if isinstance(seconds, Seconds) else None
    figure = f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"
    return figure if megabytes is None else f"{figure}, peak {megabytes:,.0f} MB"


def timed(work: Callable[[], Answer], repeats: int = 1) -> tuple[Seconds, Answer]:
    """The shortest wall time of `repeats` calls, and the last answer.

    The peak is this whole process's, so it includes the inputs. There is none off Linux, or for
    work that ran another process, which `launched` measures.
    """
    times, children = [], resource.getrusage(resource.RUSAGE_CHILDREN)
    if _PROCESS.exists():
        (_PROCESS / "clear_refs").write_text("5")  # the peak starts again from the present
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    alone = resource.getrusage(resource.RUSAGE_CHILDREN) == children
    return Seconds.of(min(times), peak_megabytes() if alone else None), answer


def peak_megabytes(process: Path = _PROCESS) -> float | None:
    """The peak resident memory of the process with this folder under `/proc`."""
    found = process.exists() and re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else None


def launched(command: Sequence[object]) -> tuple[Seconds, str]:
    """A command from start to exit, with the peak of its largest process, and all that it printed."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    printed, _, usage = done.stdout.rpartition("\n")
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{printed[-3000:]}")
    seconds, peak = map(float, usage.split())
    return Seconds.of(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6), printed


def total(*parts: Seconds) -> Seconds:
    """Work done in turn: the sum of its times, and the highest of its peaks."""
    peaks = [part.megabytes for part in parts if part.megabytes is not None]
    return Seconds.of(sum(parts), max(peaks, default=None))
