"""Stored split membership: once a record has a part, only a ledgered change moves it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from roadproof.records.parts import NO_MEMBERS, Rule, place_arrivals
from roadproof.sql import Connection, literal
from warehouse.ledger import Entry, Ledger
from warehouse.parquet import to_parquet

_FILE = "membership.parquet"
_REMEDY = "Undo the change or, to go ahead, say why under `split.reason`; the ledger will keep it."


def members(ledger: Ledger, until: int | None = None) -> str:
    """SQL for the membership in force, now or as of the entry with this number."""
    entries = [e for e in ledger.entries("split") if until is None or e.number <= until]
    start = max((i for i, entry in enumerate(entries) if entry.facts["complete"]), default=0)
    paths = [literal(ledger.file(entry, _FILE)) for entry in entries[start:]]
    if not paths:
        return NO_MEMBERS
    return f"read_parquet([{', '.join(paths)}], hive_partitioning = false)"


def released_ids(ledger: Ledger) -> str:
    """SQL for the ids that a release has unsealed: those in the holdout at that moment."""
    releases = ledger.entries("released")
    then = members(ledger, releases[-1].number) if releases else NO_MEMBERS
    return f"(SELECT record_id FROM {then} WHERE part = 'holdout')"


def sealed_members(ledger: Ledger) -> str:
    """SQL for the members that are sealed now."""
    return f"""(FROM {members(ledger)} ANTI JOIN {released_ids(ledger)} USING (record_id)
        WHERE part = 'holdout')"""


def shut_members(ledger: Ledger) -> str:
    """SQL for the members that nothing may show: those sealed here, or by another study."""
    return (
        f"(FROM {sealed_members(ledger)} UNION ALL FROM {members(ledger)} WHERE part = 'withheld')"
    )


@dataclass(frozen=True)
class Neighbour:
    """Another study in the home, and the condition on which its record `theirs` is our `placed`."""

    ledger: Ledger
    matches: tuple[str, ...]

    def shared(self, among: str) -> str:
        """SQL for the ids in `placed` that are among these members of the other study."""
        joins = (
            f"SELECT placed.record_id FROM placed JOIN {among} AS theirs ON {match}"
            for match in self.matches
        )
        return f"({' UNION '.join(joins)})"


def neighbours(ledger: Ledger, id_columns: Sequence[str], header: Sequence[str]) -> list[Neighbour]:
    """The other studies. Equal ids count as one record only between files of the same layout."""
    found = []
    for other in ledger.others():
        for entry in other.entries("split")[-1:]:
            matches = ["theirs.origin = placed.origin AND theirs.line = placed.line"]
            ours, theirs = set(header), set(entry.facts["header"])
            same_id = _lower(id_columns) == _lower(entry.facts["rule"]["id"])
            if same_id and len(ours & theirs) >= len(ours | theirs) / 2:
                matches.append(
                    "theirs.record_id = placed.record_id AND coalesce(theirs.day = placed.day, true)"
                )
            found.append(Neighbour(other, tuple(matches)))
    return found


def withhold(con: Connection, neighbour: Neighbour, training_too: bool) -> int:
    """Take the records that the other study has sealed out of `placed`'s visible parts."""
    spared = "'holdout'" if training_too else "'holdout', 'train', 'validation'"
    return _count(
        con,
        f"""UPDATE placed SET part = 'withheld' WHERE part NOT IN ({spared})
        AND record_id IN {neighbour.shared(sealed_members(neighbour.ledger))}""",
    )


def update(con: Connection, ledger: Ledger, rule: Rule, header: Sequence[str]) -> None:
    """Place the new records of the table `keys`, and store their parts.

    If the rule has changed, every record is placed again. Whatever would unseal a record is refused
    unless the study gives a reason that the ledger has not seen.
    """
    with ledger.locked():
        entries = ledger.entries("split")
        before = members(ledger)
        complete = not entries or entries[-1].facts["rule"] != rule.terms()
        sealed = f"(FROM {before} WHERE part = 'holdout')"
        place_arrivals(con, rule, NO_MEMBERS if complete else before, sealed)
        if not complete and not _count(con, "SELECT count(*) FROM placed"):
            return
        facts: dict[str, Any] = {"rule": rule.terms(), "complete": complete}
        facts["header"] = _lower(header)
        facts |= _against_neighbours(con, ledger, rule, facts, entries)
        facts |= _against_own_past(con, rule, before, entries)
        if complete:  # a sealed record whose file is away for now stays sealed
            con.execute(f"INSERT INTO placed FROM {sealed} ANTI JOIN placed USING (record_id)")
        placed = con.sql("FROM placed ORDER BY record_id").to_arrow_table()
        facts |= {"records": len(placed), "reason": rule.split.reason}
        elders = sum(bool(other.entries("split")) for other in ledger.others())
        facts["order"] = entries[0].facts["order"] if entries else elders
        ledger.append("split", facts, {_FILE: to_parquet(placed)})


def history(ledger: Ledger) -> list[Finding]:
    """What the ledger says that the holdout has seen or lost."""
    findings = []
    for entry in ledger.entries("split"):
        facts, at = entry.facts, f"(ledger entry {entry.number})"
        why = f" Reason given: {facts['reason']}" if facts["reason"] else ""
        lost = [f"{n:,} records that {other} had sealed" for other, n in facts["exposed"].items()]
        lost += [f"{facts['unsealed']:,} records that it had sealed"] * bool(facts["unsealed"])
        seen = {**facts["seen_in"], "an earlier split": facts["seen"]}
        findings += [
            Finding(
                "seal_broken",
                "warning",
                "split",
                f"This study unsealed {records} {at}.{why}",
                "Say so wherever a score on those records is quoted.",
            )
            for records in lost
        ]
        findings += [
            Finding(
                "holdout_seen",
                "warning",
                "split",
                f"{count:,} sealed records were already visible in {where} {at}.",
                "Choices made while they were visible can flatter the holdout score. Say so.",
            )
            for where, count in seen.items()
            if count
        ]
    return findings


def _against_neighbours(
    con: Connection, ledger: Ledger, rule: Rule, facts: dict[str, Any], entries: Sequence[Entry]
) -> dict[str, Any]:
    exposed, seen_in = {}, {}
    for neighbour in neighbours(ledger, rule.derivation.id, facts["header"]):
        other = neighbour.ledger
        # New files must not stop a running study on account of one that was added after it.
        defers = facts["complete"] or (
            other.entries("split")[0].facts["order"] < entries[0].facts["order"]
        )
        if defers or rule.split.withhold:
            withhold(con, neighbour, training_too=rule.split.withhold)
        theirs = neighbour.shared(sealed_members(other))
        open_to_them = neighbour.shared(
            f"(FROM {members(other)} WHERE part NOT IN ('holdout', 'withheld'))"
        )
        tally = "SELECT count(*) FROM placed WHERE part {} AND record_id IN {}"
        if count := _count(con, tally.format("NOT IN ('holdout', 'withheld')", theirs)):
            exposed[other.study] = count
            if defers and not rule.split.reason:
                raise RoadproofError(
                    f"split: {ledger.study} would train on {count:,} records that the study "
                    f"{other.study} has sealed. Make this an experiment of {other.study}, give it "
                    "the same split and seed, set `split.withhold: true` to leave those records "
                    "out, or say why it may use them under `split.reason`."
                )
        if count := _count(con, tally.format("= 'holdout'", open_to_them)):
            seen_in[other.study] = count
    return {"exposed": exposed, "seen_in": seen_in}


def _against_own_past(
    con: Connection, rule: Rule, before: str, entries: Sequence[Entry]
) -> dict[str, int]:
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE moves AS
        SELECT placed.record_id, was.record_id AS old_id, was.part AS old, placed.part AS new
        FROM placed JOIN {before} AS was USING (record_id) UNION
        SELECT placed.record_id, was.record_id, was.part, placed.part
        FROM placed JOIN {before} AS was USING (origin, line)"""
    )
    tally = "SELECT count(DISTINCT record_id) FROM moves WHERE {} = 'holdout' AND {} NOT IN {}"
    shut = ("holdout", "withheld")
    unsealed, seen = (
        _count(con, tally.format(*pair, shut)) for pair in (("old", "new"), ("new", "old"))
    )
    cause = f"this change would unseal {unsealed:,} records. {_REMEDY}"
    if not unsealed and (unsealed := _renumbered(con, before)):
        cause = (
            f"{unsealed:,} sealed ids are gone, and new ids have taken their place. If the files "
            f"were renumbered, sealed records would reach training. {_REMEDY}"
        )
    # A reason left in the file must not excuse every later change.
    used = {entry.facts["reason"] for entry in entries if entry.facts["unsealed"]}
    if unsealed and rule.split.reason in {None, *used}:
        again = " The reason there now was given for an earlier change." * bool(rule.split.reason)
        raise RoadproofError(f"split: {cause}{again}")
    return {"unsealed": unsealed, "seen": seen}


def _renumbered(con: Connection, before: str) -> int:
    """How many sealed ids vanished, if most did while unsealed newcomers fill the same dates."""
    sealed, gone, newcomers = con.execute(
        f"""WITH sealed AS (FROM {before} WHERE part = 'holdout'),
        gone AS (FROM sealed ANTI JOIN keys USING (record_id)
                 WHERE record_id NOT IN (SELECT old_id FROM moves))
        SELECT (SELECT count(*) FROM sealed), (SELECT count(*) FROM gone),
            (SELECT count(*) FROM placed ANTI JOIN moves USING (record_id)
             WHERE part NOT IN ('holdout', 'withheld') AND coalesce(
                day BETWEEN (SELECT min(day) FROM gone) AND (SELECT max(day) FROM gone), true))"""
    ).fetchall()[0]
    return gone if gone > sealed / 2 and newcomers > gone / 2 else 0


def _count(con: Connection, query: str) -> int:
    return con.execute(query).fetchall()[0][0]


def _lower(names: Sequence[str]) -> list[str]:
    return sorted(name.lower() for name in names)
