"""Other studies in the home that hold the same records."""

from collections.abc import Sequence
from dataclasses import dataclass

from roadproof.sql import Connection, count
from warehouse import membership, rounds
from warehouse.ledger import Ledger


@dataclass(frozen=True)
class Neighbour:
    """Another study, and the conditions on which its record `theirs` is our row `keys`."""

    ledger: Ledger
    matches: tuple[str, ...]

    def shared(self, among: str) -> str:
        """SQL for our ids that are among these sightings of the other study."""
        joins = (
            f"SELECT keys.record_id FROM keys JOIN {among} AS theirs ON {m}" for m in self.matches
        )
        return f"({' UNION '.join(joins)})"

    def placed(self, con: Connection, ours: str, among: str) -> int:
        """How many of those are in `placed`, and meet the condition `ours`."""
        return count(con, f"placed WHERE {ours} AND record_id IN {self.shared(among)}")

    def withhold(self, con: Connection, training_too: bool) -> int:
        """Take the records that it has sealed out of the visible parts of `placed`."""
        spared = [*membership.SHUT, *(() if training_too else ("train", "validation"))]
        theirs = self.shared(membership.sealed(self.ledger))
        query = f"UPDATE placed SET part = 'withheld' WHERE part NOT IN {spared} AND record_id IN {theirs}"
        return con.execute(query).fetchall()[0][0]

    def give_way(self, con: Connection, seen: str) -> None:
        """Withhold, of the records in `placed` that are not among those `seen` here already, all
        that it has sealed, and the later ones that its round will seal when it meets them."""
        theirs = f"record_id IN {self.shared(membership.sealed(self.ledger))}"
        advance = rounds.current(self.ledger).advance
        dated = self.ledger.entries("split")[-1].facts["rule"]["date"]
        if advance and dated and len(self.matches) > 1:
            theirs += f" OR part = 'later' AND day BETWEEN '{advance.first}' AND '{advance.last}'"
        con.execute(
            f"""UPDATE placed SET part = 'withheld' WHERE {membership.VISIBLE} AND ({theirs})
            AND record_id NOT IN (SELECT record_id FROM {seen})"""
        )


def neighbours(con: Connection, ledger: Ledger, header: Sequence[str]) -> list[Neighbour]:
    """Every other study that has placed records. It needs the table `keys`.

    Unrelated tables are often numbered 1, 2, 3. So equal ids mark one record only if the dates
    mostly agree too or, without dates, if the files have most of their columns in common.
    """
    found = []
    for other in ledger.others():
        for entry in other.entries("split")[-1:]:
            [(agreeing,)] = con.execute(
                f"""SELECT avg((keys.day = theirs.day)::INTEGER)
                FROM keys JOIN {membership.members(other)} AS theirs USING (record_id)"""
            ).fetchall()
            ours, theirs = {name.lower() for name in header}, set(entry.facts["header"])
            alike = len(ours & theirs) > min(len(ours), len(theirs)) / 2
            matches = ["theirs.origin = keys.origin AND theirs.line = keys.source_line"]
            if alike if agreeing is None else agreeing > 0.5:
                matches.append("theirs.record_id = keys.record_id")
            found.append(Neighbour(other, tuple(matches)))
    return found


def sharing_the_holdout(ledger: Ledger) -> list[Ledger]:
    """The other studies that have sealed some of the same records."""

    def names(one: Ledger) -> set[str]:
        return {name for entry in one.entries("split") for name in entry.facts["shared_with"]}

    ours = names(ledger)
    return [
        other for other in ledger.others() if other.study in ours or ledger.study in names(other)
    ]
