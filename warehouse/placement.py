"""Storing new records' parts. Once a record has one, only a ledgered change moves it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.resources import files
from typing import Any

from roadproof.errors import RoadproofError
from roadproof.records.parts import NO_MEMBERS, Rule, place_arrivals, refuse_reused_ids
from roadproof.sql import Connection, count
from warehouse import membership, rounds
from warehouse.ledger import Entry, Ledger
from warehouse.membership import SHUT, VISIBLE
from warehouse.neighbours import neighbours
from warehouse.parquet import to_parquet

_ROWS = "SELECT source_file, count(*) FROM keys GROUP BY 1 ORDER BY 1"
_REMEDY = (
    "Undo the change or, to go ahead, say why under `split.reason`; the ledger will keep it. To "
    "train on a holdout that has been released, use `roadproof new-round`."
)


def update(
    con: Connection, ledger: Ledger, rule: Rule, header: Sequence[str], settled: date | None = None
) -> None:
    """Place the new records of the table `keys`, and store their parts.

    If the rule has changed, or a round has started, every record is placed again. Whatever would
    unseal a record is refused unless the study gives a reason that the ledger has not seen.
    """
    with ledger.locked():
        entries, now = ledger.entries("split"), rounds.current(ledger)
        rule = replace(rule, advance=now.advance)
        before, stored = membership.sightings(ledger), membership.members(ledger)
        turning = bool(now.start) and not now.entries("split")
        if turning:
            before, stored = (membership.handed_over(ledger, rows) for rows in (before, stored))
            con.execute(f"CREATE OR REPLACE TEMP TABLE handed AS FROM {before}")
            before = "handed"
        complete = turning or not entries or entries[-1].facts["rule"] != rule.terms()
        keeps_holdout = turning or (bool(entries) and rule.seals_all_of(entries[-1].facts["rule"]))
        named = "SELECT origin, min(source_file) FROM keys GROUP BY 1 ORDER BY 1"
        origins = dict(con.execute(named).fetchall())
        if not complete:
            refuse_reused_ids(con, rule, stored)
        # Only an edit that asks for another holdout may seal what has been seen.
        spares_seen = now.start or (complete and keeps_holdout and _same_holdout(rule, entries[-1]))
        place_arrivals(
            con,
            rule,
            NO_MEMBERS if complete else before,
            f"(FROM {before} WHERE part = 'holdout')",
            membership.seen(ledger, before) if spares_seen else None,
        )
        complete = complete or (
            rule.split.withhold and _reopen_for_withholding(con, ledger, header)
        )
        if not (complete or count(con, "placed") or entries[-1].facts["origins"] != origins):
            return
        elders = sum(bool(other.entries("split")) for other in ledger.others())
        facts: dict[str, Any] = {
            "rule": rule.terms(),
            "reason": rule.split.reason,
            "complete": complete,
            "header": sorted(name.lower() for name in header),
            "origins": origins,
            "rows": dict(con.execute(_ROWS).fetchall()),
            "order": entries[0].facts["order"] if entries else elders,
            "settled_until": settled and str(settled),
        }
        # Released records count as visible here only where the round's reason covers their use.
        shown = f"(FROM {before if now.reason else membership.sightings(ledger)} WHERE {VISIBLE})"
        facts |= _against_neighbours(con, ledger, rule, facts, shown)
        facts |= _against_own_past(con, rule, before, entries, keeps_holdout)
        facts |= _against_renumbering(con, before, entries, facts)
        if complete:  # a record whose file is away for now stays sealed or, in a later round, seen
            away = f"FROM {stored} ANTI JOIN placed USING (record_id)"
            con.execute(f"INSERT INTO placed {away} WHERE part IN {SHUT} OR {bool(now.start)}")
        followed = (
            f"part IN {SHUT}" if rule.derivation.id else "true"
        )  # a column's type alters its id
        known = "placed" if complete else f"(FROM placed UNION ALL BY NAME FROM {before})"
        tables = {
            membership.MEMBERS: "FROM placed ORDER BY record_id",
            membership.SIGHTINGS: f"""SELECT record_id, origin, source_line AS line FROM keys
                WHERE record_id IN (SELECT record_id FROM {known} WHERE {followed})
                EXCEPT SELECT record_id, origin, line FROM {known} ORDER BY ALL""",
        }
        found = {name: con.sql(query).to_arrow_table() for name, query in tables.items()}
        kept = {name: rows for name, rows in found.items() if len(rows) or complete}
        ledger.append("split", facts, {name: to_parquet(rows) for name, rows in kept.items()})


def _same_holdout(rule: Rule, last: Entry) -> bool:
    return bool(rule.terms()["split"].get("holdout") == last.facts["rule"]["split"].get("holdout"))


def _reopen_for_withholding(con: Connection, ledger: Ledger, header: Sequence[str]) -> bool:
    """If another study has since sealed a record that is visible here, add the stored records to
    `placed` as they are, so that it is withheld like a new one."""
    stored = f"(FROM {membership.members(ledger)} SEMI JOIN keys USING (record_id))"
    for other in neighbours(con, ledger, header):
        theirs = other.shared(membership.sealed(other.ledger))
        if count(con, f"{stored} WHERE {VISIBLE} AND record_id IN {theirs}"):
            con.execute(f"INSERT INTO placed FROM {stored}")
            return True
    return False


def _against_neighbours(
    con: Connection, ledger: Ledger, rule: Rule, facts: dict[str, Any], shown: str
) -> dict[str, Any]:
    exposed, seen_in, shared_with = {}, {}, []
    for neighbour in neighbours(con, ledger, facts["header"]):
        other, everything = neighbour.ledger, membership.sightings(neighbour.ledger)
        # New files must not stop a running study on account of one that was added after it.
        defers = facts["complete"] or other.entries("split")[0].facts["order"] < facts["order"]
        # Studies start their rounds one after the other, which must stop neither's builds.
        if (rule.advance or rounds.current(other).start) and not rule.split.reason:
            neighbour.give_way(con, shown)
            defers = False
        if defers or rule.split.withhold:
            neighbour.withhold(con, training_too=rule.split.withhold)
        if number := neighbour.placed(con, VISIBLE, membership.sealed(other)):
            exposed[other.study] = number
            if defers and not rule.split.reason:
                raise RoadproofError(
                    f"split: {ledger.study} would train on {number:,} records that the study "
                    f"{other.study} has sealed. Make this an experiment of {other.study}, give it "
                    "the same split and seed, set `split.withhold: true` to leave those records "
                    "out, or say why it may use them under `split.reason`."
                )
        known = membership.handed_over(other, everything) if rule.advance else everything
        if number := neighbour.placed(con, "part = 'holdout'", f"(FROM {known} WHERE {VISIBLE})"):
            seen_in[other.study] = number
        if neighbour.placed(con, "part = 'holdout'", f"(FROM {everything} WHERE part = 'holdout')"):
            shared_with.append(other.study)
    return {"exposed": exposed, "seen_in": seen_in, "shared_with": shared_with}


def _against_own_past(
    con: Connection, rule: Rule, before: str, entries: Sequence[Entry], keeps_holdout: bool
) -> dict[str, Any]:
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE past AS
            SELECT record_id, record_id AS old_id, was.part AS old
            FROM placed JOIN {before} AS was USING (record_id) UNION
            SELECT placed.record_id, was.record_id, was.part
            FROM placed JOIN {before} AS was USING (origin, line);
        -- A narrower population or period trains on nothing new, so what it leaves out stays shut.
        UPDATE placed SET part = 'withheld' WHERE part IN ('excluded', 'earlier', 'later')
            AND record_id IN (SELECT record_id FROM past WHERE old IN {SHUT})"""
    )
    was = "record_id IN (SELECT record_id FROM past WHERE old = '{}')".format
    if keeps_holdout and rule.advance:
        con.execute(f"UPDATE placed SET part = 'withheld' WHERE {VISIBLE} AND {was('withheld')}")
    if keeps_holdout:
        con.execute(f"UPDATE placed SET part = 'holdout' WHERE {was('holdout')}")
    moved = "placed WHERE {} AND record_id IN (SELECT record_id FROM past WHERE {})".format
    unsealed = count(con, moved(VISIBLE, f"old IN {SHUT}"))
    seen = count(con, moved("part = 'holdout'", f"old NOT IN {SHUT}"))
    _require_reason(
        rule.split.reason, entries, unsealed, f"this change would unseal {unsealed:,} records."
    )
    return {"unsealed": unsealed, "seen": seen}


def _against_renumbering(
    con: Connection, before: str, entries: Sequence[Entry], facts: dict[str, Any]
) -> dict[str, Any]:
    excused = [origin for entry in entries for origin in entry.facts["renumbered"]]
    replaced = _replaced(con, before, excused + _rolled_off(con, before, entries, facts))
    renumbered = {origin: gone for origin, gone, wholesale in replaced if wholesale}
    unsealed = facts["unsealed"] or sum(renumbered.values())
    cause = (
        f"{unsealed:,} sealed ids are gone, and new ids have taken their place. If a file was "
        "renumbered, or a spreadsheet has changed its ids, sealed records would reach training."
    )
    _require_reason(facts["reason"], entries, unsealed, cause)
    vanished = sum(gone for _, gone, wholesale in replaced if not wholesale)
    return {"unsealed": unsealed, "renumbered": list(renumbered), "vanished": vanished}


def _require_reason(
    reason: str | None, entries: Sequence[Entry], unsealed: int, cause: str
) -> None:
    # A reason left in the file must not excuse every later change.
    used = {e.facts["reason"] for e in entries if e.facts["unsealed"] or e.facts["exposed"]}
    if unsealed and reason in {None, *used}:
        again = " The reason there now was given for an earlier change." * bool(reason)
        raise RoadproofError(f"split: {cause} {_REMEDY}{again}")


def _rolled_off(
    con: Connection, before: str, entries: Sequence[Entry], facts: dict[str, Any]
) -> list[str]:
    """The undated files that have left a rolling window: no file has their name any more, and no
    newcomer says what one of their sealed records said."""
    names = set(facts["origins"].values())
    left = [
        origin
        for entry in entries
        if entry.facts["header"] == facts["header"]
        for origin, name in entry.facts["origins"].items()
        if name not in names and origin not in facts["origins"]
    ]
    if not left:
        return []
    found = con.execute(
        f"""SELECT origin FROM {before} WHERE part = 'holdout' AND list_contains(?, origin)
        GROUP BY origin HAVING bool_and(day IS NULL) AND count(content) > count(*) / 2
            AND NOT bool_or(content IN (
                SELECT keys.content FROM keys SEMI JOIN placed USING (record_id)
                WHERE keys.content IS NOT NULL))""",
        [sorted(set(left))],
    )
    return [origin for (origin,) in found.fetchall()]


def _replaced(con: Connection, before: str, excused: list[str]) -> list[tuple[str, int, bool]]:
    """Each file whose sealed ids have vanished while visible newcomers fill the same dates: how
    many, and whether that is most of them."""
    query = files(__package__).joinpath("replaced.sql").read_text(encoding="utf-8")
    return con.execute(query.format(before=before, visible=VISIBLE), [excused]).fetchall()
