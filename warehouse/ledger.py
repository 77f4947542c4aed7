"""A study's ledger: an append-only chain of events that no rebuild or clean-up touches.

Each entry is a JSON file, named by its number, that holds the hash of the one before. The files
that it refers to are stored under their own hashes.
"""

import getpass
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from roadproof import digests
from roadproof.errors import RoadproofError
from warehouse import atomic
from warehouse.home import Home
from warehouse.witness import Witness

FORMAT = 1


class Entry(BaseModel, frozen=True):
    """One event."""

    format: int = FORMAT
    number: int
    event: str
    at: datetime
    by: str
    facts: dict[str, Any]
    files: dict[str, str]
    """The hash of each attached file, by name."""
    previous: str | None
    digest: str = ""

    def computed_digest(self) -> str:
        """The hash of everything else in the entry."""
        return digests.of_data(self.model_dump(mode="json", exclude={"digest"}))


@dataclass(frozen=True)
class Ledger:
    """The ledger of one study."""

    home: Home
    study: str
    appended: list[Entry] = field(default_factory=list, compare=False)
    """The entries that were added through this very object."""
    hidden: frozenset[int] = frozenset()
    """The numbers of entries to read it without. Such a view is not for appending to."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this to append. It covers the whole home, since studies can share records."""
        self.home.state.mkdir(parents=True, exist_ok=True)
        with FileLock(self.home.state / ".lock", is_singleton=True):
            yield

    def entries(self, *events: str) -> list[Entry]:
        """The entries of these kinds, or all. A damaged ledger is refused, never read in part."""
        head, witness = self._folder / "head", self._witness()
        # Read before the entries: a writer adds its entry first, so they cannot fall short of it.
        expected = head.read_text("latin-1").strip() if head.exists() else "0"
        chain: list[Entry] = []
        for path in sorted((self._folder / "ledger").glob("[0-9]*.json")):
            try:
                entry, intact = _parsed(path.read_bytes())
            except ValidationError:
                raise self._damaged(path, "is not a ledger entry") from None
            if entry.format > FORMAT:
                raise RoadproofError(
                    f"{path} was written by a newer Roadproof. Upgrade to read it."
                )
            if not intact:
                raise self._damaged(path, "was changed after it was written")
            if entry.number > len(chain) + 1:
                raise self._damaged(self._path(len(chain) + 1), "is missing")
            if entry.previous != (chain[-1].digest if chain else None):
                raise self._damaged(path, "does not follow the entry before it")
            chain.append(entry)
        if not expected.isdecimal():
            raise self._damaged(head, "is not a number")
        if len(chain) < int(expected):
            raise self._damaged(self._path(len(chain) + 1), "is missing")
        witness.confirm(len(chain))
        shown = (entry for entry in chain if entry.number not in self.hidden)
        return [entry for entry in shown if not events or entry.event in events]

    def head(self, *events: str) -> str | None:
        """The hash of the last entry of these kinds, which stands for all before it."""
        return next((entry.digest for entry in reversed(self.entries(*events))), None)

    def append(
        self, event: str, facts: Mapping[str, Any], files: Mapping[str, bytes] | None = None
    ) -> Entry:
        """Add an entry. Its files are on disk before it is."""
        with self.locked():
            chain = self.entries()
            hashes = {name: digests.of_bytes(content) for name, content in (files or {}).items()}
            for name, content in (files or {}).items():
                atomic.write(self._folder / "files" / hashes[name], content)
            entry = Entry(
                number=len(chain) + 1,
                event=event,
                at=datetime.now(UTC).replace(microsecond=0),
                by=_user(),
                facts=dict(facts),
                files=hashes,
                previous=chain[-1].digest if chain else None,
            )
            entry = entry.model_copy(update={"digest": entry.computed_digest()})
            path = self._path(entry.number)
            atomic.write(path, entry.model_dump_json(indent=1).encode())
            atomic.write(self._folder / "head", str(entry.number).encode())
            self._witness().confirm(entry.number)
            self.appended.append(Entry.model_validate_json(path.read_bytes()))
            return self.appended[-1]

    def file(self, entry: Entry, name: str) -> Path:
        """An attached file, checked against its hash."""
        path = self._folder / "files" / entry.files[name]
        if not path.exists() or digests.of_bytes(path.read_bytes()) != entry.files[name]:
            raise self._damaged(path, f"({name} of entry {entry.number}) is missing or changed")
        return path

    def without_others_after(self, number: int) -> "Ledger":
        """A view of it that lacks what was added after this entry, unless through this object."""
        later = frozenset(entry.number for entry in self.entries()[number:])
        return replace(self, hidden=later - {entry.number for entry in self.appended})

    def check_files(self) -> None:
        """Refuse a ledger with any attached file damaged, while a backup may still have it."""
        for entry in self.entries():
            for name in entry.files:
                self.file(entry, name)

    def others(self) -> list["Ledger"]:
        """The ledgers of the home's other studies, whether or not their study files remain."""
        found = (path for part in ("ledger", "head") for path in self.home.state.glob(f"*/{part}"))
        names = {path.parent.name for path in found} - {self.study}
        return [Ledger(self.home, name) for name in sorted(names)]

    @property
    def _folder(self) -> Path:
        return self.home.state / self.study

    def _path(self, number: int) -> Path:
        return self._folder / "ledger" / f"{number:08}.json"

    def _witness(self) -> Witness:
        return Witness(self.home, self.study, "ledger")

    def _damaged(self, path: Path, cause: str) -> RoadproofError:
        return RoadproofError(
            f"The ledger of {self.study} is damaged: {path.relative_to(self.home.root)} {cause}. "
            "The holdout stays shut. Restore that file from a backup."
        )


@lru_cache(maxsize=2**14)
def _parsed(content: bytes) -> tuple[Entry, bool]:
    """An entry, and whether it has its hash. A build reads years of nightly entries many times."""
    entry = Entry.model_validate_json(content)
    return entry, entry.digest == entry.computed_digest()


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
