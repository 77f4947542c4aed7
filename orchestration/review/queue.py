"""A study's queue: the doubts of the last build, with each record's status as it is now."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from orchestration.commands.query import published
from warehouse.decisions import NOT_DOUBTED, REVISED, Decisions, Status
from warehouse.home import Home

PAGE_ROWS = 50
STATUSES: tuple[Status, ...] = get_args(Status)

_DOUBTS = f"""
    SELECT record_id, reason, detail, prediction, as_of FROM (
        SELECT NULL::VARCHAR AS detail, NULL::VARCHAR AS prediction, NULL::BIGINT AS rank,
            NULL::BIGINT AS as_of WHERE false
        UNION ALL BY NAME FROM review_queue
    ) WHERE reason <> '{NOT_DOUBTED}' ORDER BY rank, reason, record_id"""


@dataclass(frozen=True)
class Tally:
    """Counts of records."""

    pending: int
    accepted: int
    changed: int

    @property
    def total(self) -> int:
        """Decided or not."""
        return self.pending + self.accepted + self.changed


@dataclass(frozen=True)
class _Doubts:
    table: pa.Table
    """The most doubtful of each reason first."""
    record: NDArray[np.int32]
    """Each row's record, as a position in `positions`."""
    positions: dict[str, int]
    rows: dict[str | None, NDArray[np.intp]]
    """The first row of each record: for each reason, and under None for any."""
    reopened: list[str]
    as_of: int
    """Those records are pending unless they have an entry after this one."""


@dataclass(frozen=True)
class Queue:
    """Wherever a reason is None, it means every reason. A record counts once in each."""

    table: pa.Table
    rows: dict[str | None, NDArray[np.intp]]
    status: NDArray[np.int8]
    """Of each row, as a position in `STATUSES`."""

    @classmethod
    def of(cls, decisions: Decisions) -> Self:
        """The queue as it is now. The doubts are read once for each build."""
        doubts = _current(decisions.home, decisions.study)
        of_record, others = np.zeros(len(doubts.positions), np.int8), {}
        statuses = decisions.statuses()
        since = decisions.statuses(doubts.as_of) if doubts.reopened else {}
        for record_id in doubts.reopened:
            statuses[record_id] = since.get(record_id, "pending")
        for record_id, status in statuses.items():
            if record_id in doubts.positions:
                of_record[doubts.positions[record_id]] = STATUSES.index(status)
            elif status != "pending":
                others[record_id] = STATUSES.index(status)
        table, rows = doubts.table, doubts.rows
        if others:
            added = np.arange(len(others)) + len(table)
            rows = rows | {None: np.concatenate([rows[None], added]), NOT_DOUBTED: added}
            listed = pa.table({"record_id": [*others], "reason": [NOT_DOUBTED] * len(others)})
            table = pa.concat_tables([table, listed], promote_options="default")
        codes = np.fromiter(others.values(), np.int8)
        return cls(table, rows, np.concatenate([of_record[doubts.record], codes]))

    def tallies(self) -> dict[str | None, Tally]:
        """For the whole queue, then for each reason."""
        return {
            reason: Tally(*np.bincount(self.status[rows], minlength=len(STATUSES)).tolist())
            for reason, rows in self.rows.items()
        }

    def page(self, reason: str | None, number: int) -> list[dict[str, Any]]:
        """The rows of one page, counted from 1, with the pending records first."""
        rows = self.rows[reason]
        rows = rows[np.argsort(self.status[rows] > 0, kind="stable")]
        return [
            self.table.slice(row, 1).to_pylist()[0] | {"status": STATUSES[self.status[row]]}
            for row in rows[(number - 1) * PAGE_ROWS : number * PAGE_ROWS]
        ]

    def next_pending(self, reason: str | None, after: str) -> str | None:
        """The first pending record that follows this one, going round to the start."""
        rows = self.rows[reason]
        here = pc.equal(self.table["record_id"], after).to_numpy()[rows]
        waiting = np.flatnonzero((self.status[rows] == 0) & ~here)
        if not len(waiting):
            return None
        following = np.searchsorted(waiting, here.argmax() if here.any() else 0) % len(waiting)
        return self.table["record_id"][rows[waiting[following]]].as_py()


_LOADED: dict[Path, tuple[object, _Doubts]] = {}


def _current(home: Home, study: str) -> _Doubts:
    path = home.database(study)
    stamp = ((stat := path.stat()).st_ino, stat.st_mtime_ns) if path.exists() else None
    if path not in _LOADED or _LOADED[path][0] != stamp:
        _LOADED[path] = stamp, _doubts(home, study)
    return _LOADED[path][1]


def _doubts(home: Home, study: str) -> _Doubts:
    with published(home, study) as con:
        table = con.sql(_DOUBTS).to_arrow_table().combine_chunks()
    ids, reasons = (table[n].combine_chunks().dictionary_encode() for n in ("record_id", "reason"))
    record, reason = ids.indices.to_numpy(), reasons.indices.to_numpy()

    def firsts(rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.sort(rows[np.unique(record[rows], return_index=True)[1]])

    rows: dict[str | None, NDArray[np.intp]] = {None: firsts(np.arange(len(table)))}
    for at, name in enumerate(reasons.dictionary.to_pylist()):
        rows[name] = firsts(np.flatnonzero(reason == at))
    positions = {name: at for at, name in enumerate(ids.dictionary.to_pylist())}
    revised = table.filter(pc.equal(table["reason"], REVISED))
    as_of = pc.max(revised["as_of"]).as_py() or 0
    return _Doubts(table, record, positions, rows, revised["record_id"].to_pylist(), as_of)
