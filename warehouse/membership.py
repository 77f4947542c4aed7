"""Stored split membership, as SQL over the ledger's files. `placement` adds to it."""

from roadproof.records.parts import NO_MEMBERS
from roadproof.sql import literal
from warehouse.ledger import Entry, Ledger

MEMBERS = "membership.parquet"
SIGHTINGS = "sightings.parquet"
SHUT = ("holdout", "withheld")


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


def released_ids(ledger: Ledger) -> str:
    """The ids that a release has unsealed: those in the holdout at that moment."""
    releases = ledger.entries("released")
    then = members(ledger, releases[-1].number) if releases else NO_MEMBERS
    return f"(SELECT record_id FROM {then} WHERE part = 'holdout')"


def sealed(ledger: Ledger, parts: tuple[str, ...] = ("holdout",)) -> str:
    """The sightings of the records in these parts that have not been released."""
    return f"""(FROM {sightings(ledger)} ANTI JOIN {released_ids(ledger)} USING (record_id)
        WHERE part IN {list(parts)})"""


def _files(ledger: Ledger, name: str, until: int | None) -> str | None:
    entries = [e for e in ledger.entries("split") if until is None or e.number <= until]
    start = max((i for i, entry in enumerate(entries) if entry.facts["complete"]), default=0)
    paths = [literal(ledger.file(entry, name)) for entry in entries[start:] if name in entry.files]
    return f"read_parquet([{', '.join(paths)}], hive_partitioning = false)" if paths else None
