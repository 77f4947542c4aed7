"""What each delivery changed, in the ledger. It outlasts a file that is overwritten or removed."""

from dataclasses import asdict, dataclass

from roadproof.records.changes import NO_LOG, Arrival, Delivery, Held, History
from roadproof.sql import literal
from warehouse.ledger import Entry, Ledger
from warehouse.parquet import to_parquet

EVENT = "delivered"
_LOG = "changes.parquet"


@dataclass(frozen=True)
class Terms:
    """Hashes of what a table's stored changes depend on, beside its files."""

    identity: str
    """How a row gets its id. With another, the history starts again."""
    reading: str
    """How its values are read."""


@dataclass(frozen=True)
class Arrivals:
    """The stored deliveries of one table."""

    ledger: Ledger
    table: str
    terms: Terms

    def history(self) -> History:
        """What a build compares its files with."""
        for last in self._entries()[-1:]:
            files = {origin: Held(**held) for origin, held in last.facts["held"].items()}
            return History(self.log(), files, last.facts["reading"] == self.terms.reading)
        return History(NO_LOG, {}, True)

    def deliveries(self) -> list[Delivery]:
        """Each one, oldest first. The log numbers them from 1."""
        return [Delivery(**entry.facts["delivery"]) for entry in self._entries()]

    def log(self) -> str:
        """SQL for every change to a record."""
        logs = [
            f"""SELECT *, {number} AS delivery
            FROM read_parquet({literal(self.ledger.file(entry, _LOG))}, hive_partitioning = false)"""
            for number, entry in enumerate(self._entries(), 1)
        ]
        return f"({' UNION ALL '.join(logs)})" if logs else NO_LOG

    def append(self, arrival: Arrival) -> None:
        """Store a delivery: ids, days and hashes, and no other value."""
        facts = {
            "table": self.table,
            **asdict(self.terms),
            "delivery": asdict(arrival.delivery),
            "held": {origin: asdict(held) for origin, held in arrival.files.items()},
        }
        self.ledger.append(EVENT, facts, {_LOG: to_parquet(arrival.log)})

    def _entries(self) -> list[Entry]:
        ours = [one for one in self.ledger.entries(EVENT) if one.facts["table"] == self.table]
        others = [at for at, one in enumerate(ours) if one.facts["identity"] != self.terms.identity]
        return ours[max(others, default=-1) + 1 :]
