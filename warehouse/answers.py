"""Paid answers, kept for good in `state/.answers/`: a file of JSON lines for each prompt.

A line counts once its newline is written, so a kill in the middle of one loses only that one.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from roadproof.errors import RoadproofError
from roadproof.narratives.claude.journal import Append, Entry
from warehouse import atomic
from warehouse.home import Home

FORMAT = 1

_HEADER = b'{"format":%d}' % FORMAT
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


@dataclass(frozen=True)
class AnswerStore:
    """The answers of all the studies in a home."""

    home: Home

    def entries(self, prompt: str) -> list[Entry]:
        """A damaged file is refused, since to skip a line would be to pay for it again."""
        path = self._path(prompt)
        if not path.exists():
            return []
        header, *lines = path.read_bytes().split(b"\n")
        if header.strip() != _HEADER:
            raise RoadproofError(
                f"{path} is not in format {FORMAT}. If a newer Roadproof wrote it, upgrade. "
                "Otherwise restore it from a backup."
            )
        entries = []
        for number, line in enumerate(lines[:-1], 2):
            try:
                entries.append(_ENTRY.validate_json(line))
            except ValidationError:
                raise RoadproofError(
                    f"Line {number:,} of {path} is damaged. Restore the file from a backup, "
                    "or delete that line to pay for its answer again."
                ) from None
        return entries

    @contextmanager
    def appending(self, prompt: str) -> Iterator[Append]:
        """The lock is the operating system's, so it ends with the process that holds it."""
        path = self._path(prompt)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            content = path.read_bytes() if path.exists() else _HEADER + b"\n"
            if not path.exists() or not content.endswith(b"\n"):
                atomic.write(path, content[: content.rfind(b"\n") + 1])
            with path.open("ab") as stream:

                def append(entries: Sequence[Entry]) -> None:
                    stream.write(b"".join(_ENTRY.dump_json(entry) + b"\n" for entry in entries))
                    stream.flush()
                    os.fsync(stream.fileno())

                yield append

    def _path(self, prompt: str) -> Path:
        return self.home.state / ".answers" / f"{prompt}.jsonl"
