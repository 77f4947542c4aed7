"""The commands from start to exit, on the real SAAQ file with every default."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import real_data, roadproof
from benchmarks.timing import Comparison


def run() -> Iterator[object]:
    if not (data := real_data()):
        yield "skipped: set ROADPROOF_REAL_DATA"
        return
    file = next((data / "saaq").glob("*.csv"))
    commands = {
        "--help": ["--help"],
        "new": ["new", "saaq", "--from", file, "--preset", "saaq"],
        "build: three experiments, eight families": ["build"],
        "build with nothing changed": ["build"],
        "status": ["status"],
        "sql": ["sql", "saaq", "FROM scores"],
        "score, with reasons": ["score", "saaq", file],
        "open-holdout": ["open-holdout", "saaq", "--i-have-finished-tuning"],
        "verify": ["verify", "saaq"],
    }
    with tempfile.TemporaryDirectory() as home:
        for task, arguments in commands.items():
            yield Comparison(task, roadproof(Path(home), *arguments))
