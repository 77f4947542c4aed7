"""Timing two ways of doing the same work in one run."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Comparison:
    """Seconds for Roadproof and, where there is one, for a peer that gave the same answer."""

    task: str
    seconds: float
    peer: str | None = None
    peer_seconds: float | None = None

    def __str__(self) -> str:
        line = f"{self.task}: {self.seconds:.3g} s"
        if self.peer_seconds is None:
            return line
        ratio = self.peer_seconds / self.seconds
        return f"{line}; {self.peer}: {self.peer_seconds:.3g} s; ratio {ratio:.1f}"


def timed(work: Callable[[], Answer], repeats: int = 1) -> tuple[float, Answer]:
    """The shortest wall time of `repeats` calls, and the last answer."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer
