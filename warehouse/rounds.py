"""Rounds, as the ledger records them. Each has a holdout, and openings, of its own."""

from dataclasses import dataclass
from datetime import date

from roadproof.study.splits import Advance, CountSplit, DateSplit, GroupSplit, Split
from warehouse.ledger import Entry, Ledger

_UNWATCHED = (
    " As that has no end, a promoted model is not scored on new months until the next round, and "
    "no check can tell if it degrades."
)


@dataclass(frozen=True)
class Round:
    """One stretch of a study's ledger."""

    number: int
    start: Entry | None
    """None for the first round, which nobody starts."""
    chain: list[Entry]

    def entries(self, *events: str) -> list[Entry]:
        """Its entries of these kinds."""
        return [entry for entry in self.chain if entry.event in events]

    @property
    def advance(self) -> Advance | None:
        """Where in time it seals."""
        return Advance.model_validate(self.start.facts["advance"]) if self.start else None

    @property
    def reason(self) -> str | None:
        """What the person who started it wrote."""
        return self.start.facts["reason"] if self.start else None

    def seals(self, split: Split, dated: bool) -> str:
        """What a round after the first seals, and whether that leaves nothing to monitor."""
        advance = self.advance

        def period(first: date, last: date) -> str:
            return f"from {first}" + (" on" if last == date.max else f" to {last}")

        if isinstance(split, DateSplit):
            first, last = split.in_round(advance)[-1][1]
            told = f"It seals the new records dated {period(first, last)}."
            return told + _UNWATCHED * (last == date.max)
        if isinstance(split, GroupSplit):
            when = advance and dated and f" that begin {period(advance.first, advance.last)}"
            told = f"It seals the new groups by {split.group}{when or ''}."
            return told + _UNWATCHED * (not advance or advance.last == date.max)
        if isinstance(split, CountSplit):
            return f"It seals new records as they come, until it has {split.holdout:,}."
        return "It seals new records at random, in the study's share."

    def of_another(self, other: Ledger, *events: str) -> list[Entry]:
        """Another study's entries, but for those on a holdout that was spent when this began."""
        spent = self.start.facts["spent"].get(other.study, 0) if self.start else 0
        return [entry for entry in other.entries(*events) if entry.number > spent]


def rounds(ledger: Ledger) -> list[Round]:
    """Every round, first to last. There is always one."""
    found = [Round(1, None, [])]
    for entry in ledger.entries():
        if entry.event == "round":
            found.append(Round(len(found) + 1, entry, []))
        else:
            found[-1].chain.append(entry)
    return found


def current(ledger: Ledger) -> Round:
    """The last round."""
    return rounds(ledger)[-1]
