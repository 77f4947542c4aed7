"""Showing a run's progress in the terminal."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.status import Status

from assets.factory import PROGRESS
from orchestration.commands.terminal import console, plain

# Without a terminal to redraw, a step's messages are printed at most this many seconds apart.
_QUIET_SECONDS = 5


class Progress(logging.Handler):
    """Prints a line for each step that did work, and counts the others."""

    def __init__(self) -> None:
        super().__init__()
        self.notes = console(stderr=True)
        self.status = Status("Starting", console=self.notes)
        self.states: dict[str, str] = {}
        self._began: dict[str, float] = {}  # on workers, several steps run at once
        self._printed = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        """Take one report from `assets.factory`."""
        step, state = f"{vars(record)['study']}/{vars(record)['step']}", vars(record)["state"]
        message, now = record.getMessage(), time.monotonic()
        began = self._began.setdefault(step, now)
        self.states[step] = state
        if state == "working":
            line = plain(f"{step}: {message}" if message else step)
            self.status.update(line)
            if message and not self.notes.is_terminal and now - self._printed >= _QUIET_SECONDS:
                self.notes.print(plain("   ... ") + line)
                self._printed = now
        elif state != "reused":
            style = "red" if state == "failed" else "dim"
            self.notes.print(plain(f"{state:>6} {step} ({now - began:.1f} s)", style))
            self._printed = now

    def tally(self) -> str:
        """How many steps ended in each state."""
        ended = list(self.states.values())
        counts = {state: ended.count(state) for state in ("built", "reused", "failed")}
        return ", ".join(f"{n} {state}" for state, n in counts.items() if n or state != "failed")


@contextmanager
def showing() -> Iterator[Progress]:
    """Show the progress of the runs inside the block."""
    progress = Progress()
    PROGRESS.addHandler(progress)
    try:
        with progress.status:
            yield progress
    finally:
        PROGRESS.removeHandler(progress)
