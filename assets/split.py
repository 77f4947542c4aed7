"""Giving records their parts."""

from functools import partial

from roadproof import digests
from roadproof.records import quality
from roadproof.records.parts import PARTS, Rule
from roadproof.sql import literal
from roadproof.study.columns import Source
from roadproof.study.schema import Study
from warehouse import membership, placement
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
        partial(_split, rule=Rule.of(study), source=study.source),
        {"raw": raw},
        access="reads_sealed",
        watches=partial(_ledgers, study.split.withhold),
        appends=True,
        claims={
            "rejected_rows": "every_row_is_readable",
            "absent_columns": "files_have_the_same_columns",
            "rows_lost": "no_row_is_lost",
            "empty_part": "every_part_has_records",
            "seal_broken": "no_record_was_unsealed",
            "sealed_ids_vanished": "sealed_ids_are_kept",
            "stale_exclusion": "exclusions_still_hold",
            "holdout_seen": "holdout_is_unseen",
        },
    )


def placed_rows(work: Work, derived: str, label: str) -> str:
    """SQL for every readable row with its label and part. It needs the parent `split`."""
    [(entry,)] = work.con.execute("SELECT entry FROM split.kept.membership").fetchall()
    members = membership.members(work.ledger, entry)
    return f"""(SELECT record_id, {label} AS label, part, derived.* EXCLUDE (record_id)
        FROM {derived} AS derived
        JOIN (SELECT record_id, part FROM {members}) USING (record_id)
        ANTI JOIN split.rejects USING (source_file, source_line))"""


def _ledgers(withholding: bool, ledger: Ledger) -> object:
    watched = [ledger, *(ledger.others() if withholding else ())]
    return [one.head("split") for one in watched], placement.history(ledger)


def _split(work: Work, rule: Rule, source: Source) -> None:
    from roadproof.records.keys import header_of, read_keys

    con = work.con
    con.execute("CREATE TABLE split_summary (part VARCHAR, rows BIGINT)")
    read_keys(con, rule, source, "raw")
    placement.update(con, work.ledger, rule, header_of(con, "raw.extracted"))
    last = membership.last_change(work.ledger)
    con.execute(
        f"""CREATE TABLE kept.membership AS SELECT {last.number} AS entry,
            {literal(last.files[membership.MEMBERS])} AS files;
        CREATE TEMP TABLE present AS SELECT record_id, part, inside, keys.day
            FROM keys JOIN {membership.members(work.ledger, last.number)} USING (record_id)
            WHERE rejection IS NULL;
        INSERT INTO split_summary SELECT part, count(*) FROM present GROUP BY part
            ORDER BY list_position({list(PARTS)}, part)"""
    )
    scored = "SELECT record_id, part FROM present WHERE part IN ('train', 'validation', 'holdout')"
    con.execute("CREATE TABLE kept.digest AS SELECT ? AS digest", [digests.of_rows(con, scored)])
    work.report(
        [
            *quality.about_files(con),
            *quality.about_parts(con, rule.split),
            *placement.history(work.ledger),
        ]
    )
