"""Stored split membership, as SQL over the ledger's files. `placement` adds to it."""

from collections.abc import Sequence

from roadproof.records.parts import NO_MEMBERS
from roadproof.sql import literal
from warehouse.ledger import Entry, Ledger

MEMBERS = "membership.parquet"
SIGHTINGS = "sightings.parquet"
UNSETTLED = "unsettled.parquet"
SHUT = ("holdout", "withheld")
VISIBLE = f"part NOT IN {SHUT}"


def members(ledger: Ledger, until: int | None = None) -> str:
    """The membership in force, now or as of the entry with this number."""
    return _files(ledger, MEMBERS, until) or NO_MEMBERS


def last_change(ledger: Ledger) -> Entry:
    """The last entry that placed any record."""
    return [entry for entry in ledger.entries("split") if MEMBERS in entry.files][-1]


def sightings(ledger: Ledger) -> str:
    """The membership, with a further row for each other file and line where a shut record has stood.

    So it is recognised in a reissued file, even by a study that gives it another id.
    """
    first, others = members(ledger), _files(ledger, SIGHTINGS, None)
    if not others:
        return first
    return f"""(FROM {first} UNION ALL BY NAME SELECT * FROM {others}
        JOIN (SELECT * EXCLUDE (origin, line) FROM {first}) USING (record_id))"""


def released_ids(ledger: Ledger, release: Entry | None = None) -> str:
    """The ids that this release, or the last, unsealed: the holdout's settled ones at that moment."""
    release = release or next(reversed(ledger.entries("released")), None)
    then = members(ledger, release.number) if release else NO_MEMBERS
    if release and UNSETTLED in release.files:
        then += f" ANTI JOIN {attached(ledger, [release], UNSETTLED)} USING (record_id)"
    return f"(SELECT record_id FROM {then} WHERE part = 'holdout')"


def handed_over(ledger: Ledger, rows: str) -> str:
    """Membership rows, with the released records in training, and their groups and twins with them."""
    units = f"SELECT unit FROM {members(ledger)} SEMI JOIN {released_ids(ledger)} USING (record_id)"
    return f"""(SELECT * REPLACE (if(part = 'holdout' AND unit IN ({units}), 'train', part) AS part)
        FROM {rows})"""


def seen(ledger: Ledger, rows: str) -> str:
    """The visible ones of these membership rows, and the records that were visible once, but were
    withdrawn or away when all were placed again."""
    entries = ledger.entries("split")
    alike = [one for one in entries if one.facts["rule"]["id"] == entries[-1].facts["rule"]["id"]]
    ever = attached(ledger, alike, MEMBERS) or NO_MEMBERS
    return f"""(FROM (FROM {rows} UNION ALL BY NAME FROM {ever} ANTI JOIN {rows} USING (record_id))
        WHERE {VISIBLE})"""


def sealed(ledger: Ledger, parts: tuple[str, ...] = ("holdout",)) -> str:
    """The sightings of the records in these parts that have not been released."""
    return f"""(FROM {sightings(ledger)} ANTI JOIN {released_ids(ledger)} USING (record_id)
        WHERE part IN {list(parts)})"""


def attached(ledger: Ledger, entries: Sequence[Entry], name: str) -> str | None:
    """SQL for the rows of these entries' Parquet files of this name, if they have any."""
    paths = [literal(ledger.file(entry, name)) for entry in entries if name in entry.files]
    return (
        f"(FROM read_parquet([{', '.join(paths)}], hive_partitioning := false))" if paths else None
    )


def _files(ledger: Ledger, name: str, until: int | None) -> str | None:
    entries = [e for e in ledger.entries("split") if until is None or e.number <= until]
    start = max((i for i, entry in enumerate(entries) if entry.facts["complete"]), default=0)
    return attached(ledger, entries[start:], name)
