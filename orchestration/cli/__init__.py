"""The `roadproof` command: its options alone. The work is in `commands`."""

from orchestration.cli import drafting, results, running, sealing  # noqa: F401  (they register)
from orchestration.cli.group import main

__all__ = ["main"]
