"""Reviewers' decisions, and the one queue of records that need a person."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from roadproof.tables import table_of
from warehouse.decisions import (
    NOT_DOUBTED,
    REVISED,
    Decision,
    Decisions,
    StandingCall,
    by_record,
    in_force,
    standing_calls,
)
from warehouse.evidence import Evidence, revised
from warehouse.ledger import Ledger
from warehouse.steps import Step
from warehouse.work import Work

DECISIONS = "decisions"

_CALLS = pa.map_(pa.string(), pa.string())
_LOG = pa.schema(
    {"number": pa.int64(), "record_id": pa.string(), "action": pa.string()}
    | {"calls": _CALLS, "was": _CALLS, "quote": pa.string(), "why": pa.string(), "by": pa.string()}
    | {"at": pa.timestamp("us"), "saw": pa.string()}
)


@dataclass(frozen=True)
class _Reopened:
    record_id: str
    reason: str
    detail: str
    rank: int
    as_of: int
    """The log's last entry. One that follows it was made on the revised record."""


def decisions_step(evidence: Evidence, *holders: Step) -> Step:
    """`holders` publish the evidence. No model follows it, so a decision reruns no search."""
    return Step(
        DECISIONS,
        "publishing",
        "One row per call that a reviewer stands behind, and the log of every decision and undo. "
        "A decision on a record that has been revised since is reopened.",
        partial(_decisions, evidence=evidence),
        {step.name: step for step in holders},
        watches=_latest,
    )


def review_step(doubters: Iterable[Step], decisions: Step) -> Step:
    """Gathers the table `doubts` of those steps that publish one.

    A doubt has `record_id` and `reason`, and may have `experiment`, `detail`, `prediction`, `rank`
    (1 is the most doubtful for its reason) and columns of its own.
    """
    return Step(
        "review_queue",
        "publishing",
        "One row per record and reason to look at it, with what a reviewer made of it: pending, "
        "accepted or changed.",
        partial(_review_queue),
        {step.name: step for step in doubters} | {DECISIONS: decisions},
        partial_parents=True,
    )


def doubt_abstentions(work: Work, predictions: str) -> None:
    """Publish as `doubts` the rows of a table of predictions on which the model abstained."""
    work.con.execute(
        f"""CREATE TABLE doubts AS SELECT experiment, record_id, 'abstained' AS reason,
            row_number() OVER (PARTITION BY experiment ORDER BY likeliest, record_id) AS rank,
            prediction, format('The likeliest class has only {{:.1f}}%.', 100 * likeliest) AS detail
        FROM (SELECT *, greatest(*COLUMNS('^p_')) AS likeliest FROM {predictions})
        WHERE needs_review ORDER BY experiment, rank"""
    )


def _latest(ledger: Ledger) -> Decision | None:
    return Decisions(ledger.home, ledger.study).latest()


def _decisions(work: Work, evidence: Evidence) -> None:
    log = Decisions(work.ledger.home, work.ledger.study).log()
    histories, standing = by_record(log), []
    reopened: list[_Reopened] = []
    rows = f"({work.stacked(evidence.table)})"
    hashes = evidence.hashes(work.con, rows, list(histories)) if log else {}
    for record_id, now in sorted(hashes.items()):
        calls = standing_calls(histories[record_id])
        if changed := calls and revised(calls[0].saw, now):
            by = in_force(histories[record_id])[-1].by
            detail = f"It has changed since {by} decided it: {', '.join(changed)}."
            reopened.append(
                _Reopened(record_id, REVISED, detail, len(reopened) + 1, log[-1].number)
            )
        else:
            standing += calls
    work.write("decisions", table_of(StandingCall, standing))
    work.write("doubts", table_of(_Reopened, reopened))
    work.write("decision_log", pa.Table.from_pylist([vars(entry) for entry in log], _LOG))


def _review_queue(work: Work) -> None:
    work.con.execute(
        """CREATE TEMP TABLE no_doubts (record_id VARCHAR, reason VARCHAR, experiment VARCHAR,
            detail VARCHAR, prediction VARCHAR, rank BIGINT);
        CREATE TEMP TABLE no_decisions (record_id VARCHAR, action VARCHAR)"""
    )
    doubts, decisions = (
        " UNION ALL BY NAME ".join([f"FROM no_{table}", *work.union(table)])
        for table in ("doubts", DECISIONS)
    )
    work.con.execute(
        f"""CREATE TABLE review_queue AS
        WITH statuses AS (
            SELECT record_id, if(bool_or(action = 'change'), 'changed', 'accepted') AS status
            FROM ({decisions}) GROUP BY record_id
        ), queue AS (
            SELECT record_id, coalesce(reason, '{NOT_DOUBTED}') AS reason,
                coalesce(status, 'pending') AS status, doubts.* EXCLUDE (record_id, reason)
            FROM ({doubts}) AS doubts FULL JOIN statuses USING (record_id)
        )
        FROM queue ORDER BY reason, rank, COLUMNS(*)"""
    )
