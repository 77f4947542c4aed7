"""What reviewers have decided about a study's records: a log that is only ever added to.

It is one SQLite file beside the ledger, with a lock of its own, so saving never waits for a build.
It has no write-ahead log, so a plain copy of the file is a backup.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from roadproof.errors import RoadproofError
from warehouse.home import Home
from warehouse.witness import Witness

FORMAT = 1
LABEL = "label"
"""The one call of a record that has no narrative."""
NOT_DOUBTED = "reviewed"
"""The reason, in the queue, of a decided record that nothing doubts."""
REVISED = "revised"
"""The reason of a record that has changed since it was decided."""

Action = Literal["accept", "change", "undo"]
Status = Literal["pending", "accepted", "changed"]
Calls = Mapping[str, str | None]

_SCHEMA = (
    """CREATE TABLE log (
        number INTEGER PRIMARY KEY, record_id TEXT NOT NULL, status TEXT NOT NULL, entry TEXT NOT NULL
    )""",
    "CREATE INDEX log_of_record ON log (record_id)",
    *(
        f"""CREATE TRIGGER no_{verb} BEFORE {verb} ON log
        BEGIN SELECT RAISE(ABORT, 'Decisions are only ever added to.'); END"""
        for verb in ("update", "delete")
    ),
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class Decision:
    """One entry of the log."""

    number: int
    record_id: str
    action: Action
    calls: dict[str, str | None]
    """Every value that the reviewer stands behind, changed or not. None is "not stated".
    For an undo, those of the decision that it restores, if there is one."""
    was: dict[str, str | None]
    """The values that were shown as standing."""
    quote: str | None
    why: str
    by: str
    at: datetime
    saw: str
    """Hashes of what the reviewer saw, from `evidence`."""


@dataclass(frozen=True)
class StandingCall:
    """One call as it stands, with the decision that last changed it, or else that confirmed it."""

    record_id: str
    call: str
    value: str | None
    was: str | None
    """What stood before any reviewer's change."""
    action: Literal["accept", "change"]
    quote: str | None
    why: str
    by: str
    at: datetime
    number: int
    saw: str
    """That of the record's latest standing decision."""


_ENTRY = TypeAdapter(Decision)


class Conflict(RoadproofError):
    """The record has moved on since the reviewer saw it."""

    def __init__(self, latest: Decision) -> None:
        did = {"accept": "accepted", "change": "changed", "undo": "undid a decision on"}
        super().__init__(
            f"{latest.by} {did[latest.action]} {latest.record_id} at {latest.at:%H:%M UTC on %Y-%m-%d}, "
            "after you opened it. Yours was not saved. Look at how it stands now, and decide again."
        )


def in_force(history: Iterable[Decision]) -> list[Decision]:
    """Those of one record's entries that no undo has withdrawn. The last of them stands."""
    stack: list[Decision] = []
    for entry in history:
        if entry.action == "undo":
            stack.pop()
        else:
            stack.append(entry)
    return stack


def standing_calls(history: Iterable[Decision]) -> list[StandingCall]:
    """One record's calls. A change keeps its own quote and author through later decisions."""
    calls: dict[str, StandingCall] = {}
    for one in in_force(history):
        before, calls = calls, {}
        for call, value in one.calls.items():
            earlier = before.get(call)
            changed = earlier if earlier and earlier.action == "change" else None
            if changed and changed.value == value:
                calls[call] = replace(changed, saw=one.saw)
                continue
            was = changed.was if changed else one.was.get(call)
            calls[call] = StandingCall(
                one.record_id,
                call,
                value,
                was,
                "accept" if value == was else "change",
                None if value == was else one.quote,
                one.why,
                one.by,
                one.at,
                one.number,
                one.saw,
            )
    return list(calls.values())


def status_of(history: Iterable[Decision]) -> Status:
    """`changed` if any standing call of the record differs from what stood before review."""
    actions = {call.action for call in standing_calls(history)}
    return "changed" if "change" in actions else "accepted" if actions else "pending"


def by_record(log: Iterable[Decision]) -> dict[str, list[Decision]]:
    """Each record's history."""
    histories = defaultdict(list)
    for entry in log:
        histories[entry.record_id].append(entry)
    return dict(histories)


@dataclass(frozen=True)
class Decisions:
    """The decisions of one study. Reading creates nothing."""

    home: Home
    study: str

    @property
    def path(self) -> Path:
        """The file that holds them."""
        return self.home.state / self.study / "decisions.sqlite"

    def latest(self) -> Decision | None:
        """The last entry. Unlike its number, it differs once a backup is restored and added to."""
        return next(iter(self._entries("ORDER BY number DESC LIMIT 1")), None)

    def log(self, record_id: str | None = None) -> list[Decision]:
        """Every entry, or every one about this record, oldest first."""
        if record_id is None:
            return self._entries("ORDER BY number")
        return self._entries("WHERE record_id = ? ORDER BY number", record_id)

    def statuses(self, after: int = 0) -> dict[str, Status]:
        """The status of each record that has an entry after this one, without reading entries."""
        query = "SELECT record_id, status FROM log WHERE number > ? ORDER BY number"
        return dict(self._read(query, after))

    def decide(
        self,
        record_id: str,
        calls: Calls,
        was: Calls,
        *,
        why: str,
        by: str,
        saw: str,
        after: int,
        quote: str | None = None,
    ) -> Decision:
        """Store an acceptance or, where `calls` differ from `was`, a change.

        `after` is the number of the record's last entry as the reviewer saw it, or 0 for none.
        """
        if not calls:
            raise RoadproofError(f"A decision on {record_id} needs at least one call.")
        same = all(was.get(call) == calls.get(call) for call in {*was, *calls})
        action: Action = "accept" if same else "change"
        with self._appending(record_id, after) as (con, history):
            entry = Decision(0, record_id, action, {**calls}, {**was}, quote, why, by, _now(), saw)
            return _append(con, history, entry)

    def undo(self, record_id: str, *, why: str, by: str, after: int) -> Decision:
        """Withdraw the record's standing decision, which restores the one before it."""
        with self._appending(record_id, after) as (con, history):
            if not (stack := in_force(history)):
                raise RoadproofError(f"{record_id} has no decision to undo.")
            last, restored = stack[-1], stack[-2].calls if len(stack) > 1 else {}
            entry = Decision(
                0, record_id, "undo", restored, last.calls, None, why, by, _now(), last.saw
            )
            return _append(con, history, entry)

    def _entries(self, clause: str, *values: str) -> list[Decision]:
        rows = self._read(f"SELECT entry FROM log {clause}", *values)
        return [_ENTRY.validate_json(entry) for (entry,) in rows]

    def _read(self, query: str, *values: object) -> list[Any]:
        witness = self._witness()
        if not self.path.exists():
            witness.confirm(0)
            return []
        with self._open("rw") as con:  # not "ro", which cannot roll back a killed writer's work
            witness.confirm(length := _length(con) if self._format(con) else 0)
            return con.execute(query, values).fetchall() if length else []

    @contextmanager
    def _appending(
        self, record_id: str, after: int
    ) -> Iterator[tuple[sqlite3.Connection, list[Decision]]]:
        """A transaction that no other writer can enter, with the record's history."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._open("rwc") as con:
            con.execute("BEGIN IMMEDIATE")
            for statement in () if self._format(con) else _SCHEMA:
                con.execute(statement)
            self._witness().confirm(length := _length(con))
            query = "SELECT entry FROM log WHERE record_id = ? ORDER BY number"
            history = [_ENTRY.validate_json(entry) for (entry,) in con.execute(query, [record_id])]
            if history and history[-1].number != after:
                raise Conflict(history[-1])
            yield con, history
            witness = self._witness()
            con.execute("COMMIT")
            witness.confirm(length + 1)

    def _witness(self) -> Witness:
        return Witness(self.home, self.study, self.path.name)

    @contextmanager
    def _open(self, mode: str) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        try:
            with closing(
                sqlite3.connect(address, timeout=30, isolation_level=None, uri=True)
            ) as con:
                yield con
        except (sqlite3.Error, ValidationError) as error:
            raise RoadproofError(
                f"The review decisions in {self.path} cannot be used: {error}. Check that the file "
                "can be written to and the disk has room or, if it is damaged, restore it from a backup."
            ) from None

    def _format(self, con: sqlite3.Connection) -> int:
        """0 for a file to which nothing has been committed."""
        [(version,)] = con.execute("PRAGMA user_version")
        if version > FORMAT:
            raise RoadproofError(
                f"{self.path} was written by a newer Roadproof. Upgrade to read it."
            )
        return version


def _append(con: sqlite3.Connection, history: Sequence[Decision], entry: Decision) -> Decision:
    if not (entry.by.strip() and entry.why.strip()):
        raise RoadproofError("A decision needs your name and a reason.")
    number = _length(con) + 1
    entry = replace(entry, number=number)
    row = number, entry.record_id, status_of([*history, entry]), _ENTRY.dump_json(entry).decode()
    con.execute("INSERT INTO log VALUES (?, ?, ?, ?)", row)
    return entry


def _length(con: sqlite3.Connection) -> int:
    [(length,)] = con.execute("SELECT coalesce(max(number), 0) FROM log")
    return length


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
