"""Giving records their parts."""

from functools import partial

from roadproof import digests
from roadproof.findings import Finding
from roadproof.records import quality
from roadproof.records.parts import PARTS, Rule
from roadproof.records.settling import Lateness, Settling
from roadproof.sql import identifier, literal
from roadproof.study.columns import Source
from roadproof.study.schema import Study
from roadproof.tables import table_of
from warehouse import breaches, membership, placement, rounds
from warehouse.ledger import Ledger
from warehouse.steps import Step
from warehouse.work import Work


def split_step(study: Study, raw: Step) -> Step:
    """Gives each new record its part."""
    return Step(
        "split",
        "records",
        "How many rows each part has, and the rows that could not be read. A record's part is "
        "stored in the ledger, so new or revised files move none.",
        partial(_split, rule=Rule.of(study), source=study.source, lateness=Lateness.of(study)),
        {"raw": raw},
        access="reads_sealed",
        watches=partial(_ledgers, study.split.withhold),
        appends=True,
        claims={
            "rejected_rows": "every_row_is_readable",
            "absent_columns": "files_have_the_same_columns",
            "rows_lost": "no_row_is_lost",
            "source_shrank": "files_keep_their_rows",
            "empty_part": "every_part_has_records",
            "seal_broken": "no_record_was_unsealed",
            "sealed_ids_vanished": "sealed_ids_are_kept",
            "stale_exclusion": "exclusions_still_hold",
            "holdout_seen": "holdout_is_unseen",
        }
        | ({"provisional_months": "every_month_has_settled"} if Lateness.of(study) else {}),
    )


def placed_rows(work: Work, derived: str, label: str) -> str:
    """SQL for every readable row with its label and part. It needs the parent `split`."""
    query = "SELECT date, settled_until FROM split.kept.membership"
    [(date, settled)] = work.con.execute(query).fetchall()
    part = _part(f"derived.{identifier(date or '')}::DATE", settled)
    return f"""(SELECT record_id, {label} AS label, {part} AS part, derived.* EXCLUDE (record_id)
        FROM {derived} AS derived
        JOIN (SELECT record_id, part FROM {members_of(work)}) USING (record_id)
        ANTI JOIN split.rejects USING (source_file, source_line))"""


def members_of(work: Work) -> str:
    """SQL for the stored membership, as the parent `split` left it."""
    [(entry,)] = work.con.execute("SELECT entry FROM split.kept.membership").fetchall()
    return membership.members(work.ledger, entry)


def round_of(work: Work) -> int:
    """The round for which the parent `split` placed the records."""
    return work.con.execute("SELECT round FROM split.kept.membership").fetchall()[0][0]


def _part(day: str, settled: object) -> str:
    """SQL for a row's part while its month has not settled. Its stored part waits for it."""
    if not settled:
        return "part"
    return f"""CASE WHEN part IN ('excluded', 'withheld') OR ({day} > '{settled}') IS NOT true
        THEN part WHEN part = 'holdout' THEN 'withheld' ELSE 'provisional' END"""


def _ledgers(withholding: bool, ledger: Ledger) -> object:
    watched = [ledger, *(ledger.others() if withholding else ())]
    return [one.head("split", "round") for one in watched], breaches.history(ledger)


def _split(work: Work, rule: Rule, source: Source, lateness: Lateness | None) -> None:
    from roadproof.records.keys import header_of, read_keys

    con, ledger = work.con, work.ledger
    con.execute("CREATE TABLE split_summary (part VARCHAR, rows BIGINT)")
    read_keys(con, rule, source, "raw")
    announced = "raw.announced" if "announced" in work.published("raw") else "keys WHERE false"
    con.execute(f"CREATE TEMP VIEW announced AS SELECT record_id FROM {announced}")
    settling = lateness and Settling.of(con, lateness)
    settled = settling.settled_until if settling else None
    with ledger.locked():
        placement.update(con, ledger, rule, header_of(con, "raw.extracted"), settled)
        last, now = membership.last_change(ledger), rounds.current(ledger)
    con.execute(
        f"""CREATE TABLE kept.membership AS SELECT {last.number} AS entry,
            {literal(last.files[membership.MEMBERS])} AS files, {now.number} AS round,
            ?::VARCHAR AS date, ?::DATE AS settled_until""",
        [rule.date, settled],
    )
    con.execute(
        f"""CREATE TEMP TABLE present AS
            SELECT record_id, {_part("keys.day", settled)} AS part, inside, keys.day
            FROM keys JOIN {membership.members(ledger, last.number)} USING (record_id)
            WHERE rejection IS NULL;
        INSERT INTO split_summary SELECT part, count(*) FROM present GROUP BY part
            ORDER BY list_position({list(PARTS)}, part)"""
    )
    scored = "SELECT record_id, part FROM present WHERE part IN ('train', 'validation', 'holdout')"
    con.execute("CREATE TABLE kept.digest AS SELECT ? AS digest", [digests.of_rows(con, scored)])
    found = [*quality.about_files(con), *quality.about_parts(con, rule.split)]
    if now.start:  # a new round's holdout has yet to arrive
        found = [one for one in found if (one.code, one.subject) != ("empty_part", "holdout")]
    if not source.deliveries:  # which may withdraw records, and have `delivery_lost`
        found += breaches.shrinkage(ledger)
    work.report([*found, *breaches.history(ledger), *(_months(work, settling) if settling else ())])


def _months(work: Work, settling: Settling) -> list[Finding]:
    work.write("settling", table_of(Settling, [settling]))
    work.con.execute(
        f"""CREATE TABLE months AS SELECT strftime(day, '%Y-%m') AS month, count(*) AS rows,
            max(day) > '{settling.settled_until}' AS provisional
        FROM present WHERE day IS NOT NULL AND part <> 'excluded' GROUP BY 1 ORDER BY 1"""
    )
    query = "SELECT coalesce(sum(rows), 0) FROM months WHERE provisional"
    return settling.findings(work.con.execute(query).fetchall()[0][0])
