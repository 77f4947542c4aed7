"""Storing new records' parts. Once a record has one, only a ledgered change moves it."""

from collections.abc import Iterator, Sequence
from typing import Any

from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from roadproof.records.parts import NO_MEMBERS, Rule, place_arrivals, refuse_reused_ids
from roadproof.sql import Connection, count
from warehouse import membership
from warehouse.ledger import Entry, Ledger
from warehouse.membership import SHUT
from warehouse.neighbours import neighbours, sharing_the_holdout
from warehouse.parquet import to_parquet

_REMEDY = "Undo the change or, to go ahead, say why under `split.reason`; the ledger will keep it."
_VISIBLE = f"part NOT IN {SHUT}"


def update(con: Connection, ledger: Ledger, rule: Rule, header: Sequence[str]) -> None:
    """Place the new records of the table `keys`, and store their parts.

    If the rule has changed, every record is placed again. Whatever would unseal a record is refused
    unless the study gives a reason that the ledger has not seen.
    """
    with ledger.locked():
        entries = ledger.entries("split")
        before = membership.sightings(ledger)
        complete = not entries or entries[-1].facts["rule"] != rule.terms()
        origins = [
            one for (one,) in con.execute("SELECT DISTINCT origin FROM keys ORDER BY 1").fetchall()
        ]
        if not complete:
            refuse_reused_ids(con, rule, membership.members(ledger))
        place_arrivals(
            con, rule, NO_MEMBERS if complete else before, f"(FROM {before} WHERE part = 'holdout')"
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
            "order": entries[0].facts["order"] if entries else elders,
        }
        facts |= _against_neighbours(con, ledger, rule, facts)
        facts |= _against_own_past(con, rule, before, entries)
        if complete:  # a sealed record whose file is away for now stays sealed
            away = f"FROM {membership.members(ledger)} ANTI JOIN placed USING (record_id)"
            con.execute(f"INSERT INTO placed {away} WHERE part IN {SHUT}")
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


def history(ledger: Ledger) -> list[Finding]:
    """What this ledger, and the other studies', say that the holdout has seen or lost."""
    broken = "Say so wherever a score on those records is quoted."
    seen = "Choices made while they were visible can flatter the holdout score. Say so."
    found = [
        Finding("seal_broken", "warning", "split", told, broken) for told in _unsealings(ledger)
    ]
    found += [Finding("holdout_seen", "warning", "split", told, seen) for told in _viewings(ledger)]
    if vanished := max((entry.facts["vanished"] for entry in ledger.entries("split")), default=0):
        told = (
            f"{vanished:,} sealed ids are no longer in the files, and new ids have come with the "
            "same dates. If those are the same records under other ids, they are not sealed now."
        )
        remedy = "If they were withdrawn, all is well. If not, declare an `id` that reissues keep."
        found.append(Finding("sealed_ids_vanished", "warning", "split", told, remedy))
    return found


def _unsealings(ledger: Ledger) -> Iterator[str]:
    def why(entry: Entry) -> str:
        return f" Reason given: {entry.facts['reason']}" if entry.facts["reason"] else ""

    for entry in ledger.entries("split"):
        for whose, number in {**entry.facts["exposed"], "it": entry.facts["unsealed"]}.items():
            if number:
                yield f"This study unsealed {number:,} records that {whose} had sealed.{why(entry)}"
    for other in ledger.others():
        for entry in other.entries("split"):
            if number := entry.facts["exposed"].get(ledger.study):
                yield f"The study {other.study} uses {number:,} of the sealed records.{why(entry)}"


def _viewings(ledger: Ledger) -> Iterator[str]:
    for entry in ledger.entries("split"):
        for where, number in {
            **entry.facts["seen_in"],
            "an earlier split": entry.facts["seen"],
        }.items():
            if number:
                yield f"{number:,} sealed records were already visible in {where}."
    for other in sharing_the_holdout(ledger):
        if acts := other.entries("opened", "released"):
            yield f"The study {other.study} seals some of the same records, and has {acts[-1].event} them."


def _reopen_for_withholding(con: Connection, ledger: Ledger, header: Sequence[str]) -> bool:
    """If another study has since sealed a record that is visible here, add the stored records to
    `placed` as they are, so that it is withheld like a new one."""
    stored = f"(FROM {membership.members(ledger)} SEMI JOIN keys USING (record_id))"
    for other in neighbours(con, ledger, header):
        theirs = other.shared(membership.sealed(other.ledger))
        if count(con, f"{stored} WHERE {_VISIBLE} AND record_id IN {theirs}"):
            con.execute(f"INSERT INTO placed FROM {stored}")
            return True
    return False


def _against_neighbours(
    con: Connection, ledger: Ledger, rule: Rule, facts: dict[str, Any]
) -> dict[str, Any]:
    exposed, seen_in, shared_with = {}, {}, []
    for neighbour in neighbours(con, ledger, facts["header"]):
        other, everything = neighbour.ledger, membership.sightings(neighbour.ledger)
        # New files must not stop a running study on account of one that was added after it.
        defers = facts["complete"] or other.entries("split")[0].facts["order"] < facts["order"]
        if defers or rule.split.withhold:
            neighbour.withhold(con, training_too=rule.split.withhold)
        if number := neighbour.placed(con, _VISIBLE, membership.sealed(other)):
            exposed[other.study] = number
            if defers and not rule.split.reason:
                raise RoadproofError(
                    f"split: {ledger.study} would train on {number:,} records that the study "
                    f"{other.study} has sealed. Make this an experiment of {other.study}, give it "
                    "the same split and seed, set `split.withhold: true` to leave those records "
                    "out, or say why it may use them under `split.reason`."
                )
        if number := neighbour.placed(
            con, "part = 'holdout'", f"(FROM {everything} WHERE {_VISIBLE})"
        ):
            seen_in[other.study] = number
        if neighbour.placed(con, "part = 'holdout'", f"(FROM {everything} WHERE part = 'holdout')"):
            shared_with.append(other.study)
    return {"exposed": exposed, "seen_in": seen_in, "shared_with": shared_with}


def _against_own_past(
    con: Connection, rule: Rule, before: str, entries: Sequence[Entry]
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
    if entries and rule.seals_all_of(entries[-1].facts["rule"]):
        was_sealed = "SELECT record_id FROM past WHERE old = 'holdout'"
        con.execute(f"UPDATE placed SET part = 'holdout' WHERE record_id IN ({was_sealed})")
    moved = "placed WHERE {} AND record_id IN (SELECT record_id FROM past WHERE {})".format
    unsealed = count(con, moved(_VISIBLE, f"old IN {SHUT}"))
    seen = count(con, moved("part = 'holdout'", f"old NOT IN {SHUT}"))
    cause = f"this change would unseal {unsealed:,} records."
    excused = [origin for entry in entries for origin in entry.facts["renumbered"]]
    replaced = _replaced(con, before, excused)
    renumbered = {origin: gone for origin, gone, wholesale in replaced if wholesale}
    if renumbered and not unsealed:
        unsealed = sum(renumbered.values())
        cause = (
            f"{unsealed:,} sealed ids are gone, and new ids have taken their place. If a file was "
            "renumbered, or a spreadsheet has changed its ids, sealed records would reach training."
        )
    # A reason left in the file must not excuse every later change.
    used = {e.facts["reason"] for e in entries if e.facts["unsealed"] or e.facts["exposed"]}
    if unsealed and rule.split.reason in {None, *used}:
        again = " The reason there now was given for an earlier change." * bool(rule.split.reason)
        raise RoadproofError(f"split: {cause} {_REMEDY}{again}")
    vanished = sum(gone for _, gone, wholesale in replaced if not wholesale)
    return {
        "unsealed": unsealed,
        "seen": seen,
        "renumbered": list(renumbered),
        "vanished": vanished,
    }


def _replaced(con: Connection, before: str, excused: list[str]) -> list[tuple[str, int, bool]]:
    """Each file whose sealed ids have vanished while visible newcomers fill the same dates: how
    many, and whether that is most of them."""
    return con.execute(
        f"""WITH sealed AS (
            SELECT origin, day, record_id NOT IN (SELECT old_id FROM past)
                AND record_id NOT IN (SELECT record_id FROM keys WHERE record_id IS NOT NULL) AS gone
            FROM {before} WHERE part = 'holdout' AND NOT list_contains(?::VARCHAR[], origin)
        ), files AS (
            SELECT origin, count(*) AS sealed, count(*) FILTER (gone) AS gone,
                min(day) FILTER (gone) AS first, max(day) FILTER (gone) AS last
            FROM sealed GROUP BY origin HAVING bool_or(gone)
        ), newcomers AS (
            SELECT day, count(*) AS arrived FROM placed ANTI JOIN past USING (record_id)
            WHERE {_VISIBLE} GROUP BY day
        )
        SELECT origin, gone, gone > sealed / 2 AND sum(arrived) > gone / 2
        FROM files JOIN newcomers ON coalesce(day BETWEEN first AND last, true)
        GROUP BY origin, gone, sealed ORDER BY origin""",
        [excused],
    ).fetchall()
