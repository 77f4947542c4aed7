"""What a study's ledger, and the other studies', say that its holdout has seen or its files lost."""

from collections.abc import Iterator
from itertools import pairwise

from roadproof.findings import Finding
from warehouse import rounds
from warehouse.ledger import Entry, Ledger
from warehouse.neighbours import sharing_the_holdout


def history(ledger: Ledger) -> list[Finding]:
    """The findings of the current round."""
    now = rounds.current(ledger)
    broken = "Say so wherever a score on those records is quoted."
    seen = "Choices made while they were visible can flatter the holdout score. Say so."
    found = [
        Finding("seal_broken", "warning", "split", told, broken)
        for told in _unsealings(ledger, now)
    ]
    found += [
        Finding("holdout_seen", "warning", "split", told, seen) for told in _viewings(ledger, now)
    ]
    if vanished := max((entry.facts["vanished"] for entry in now.entries("split")), default=0):
        told = (
            f"{vanished:,} sealed ids are no longer in the files, and new ids have come with the "
            "same dates. If those are the same records under other ids, they are not sealed now."
        )
        remedy = "If they were withdrawn, all is well. If not, declare an `id` that reissues keep."
        found.append(Finding("sealed_ids_vanished", "warning", "split", told, remedy))
    return found


def shrinkage(ledger: Ledger) -> list[Finding]:
    """Whether the last change to the files left fewer rows. One cut at a line's end looks whole."""
    facts = [entry.facts for entry in ledger.entries("split")]
    changes = [(was, now) for was, now in pairwise(facts) if was["origins"] != now["origins"]]
    if not changes:
        return []
    was, now = changes[-1]
    before, after = (sum(one["rows"].values()) for one in (was, now))
    if after >= before:
        return []
    lost = {name: rows - now["rows"].get(name, 0) for name, rows in was["rows"].items()}
    name = max(lost, key=lost.__getitem__)
    how = f"has lost {lost[name]:,}" if name in now["rows"] else "is gone"
    told = f"The files had {before:,} rows, and now have {after:,}: {name} {how}."
    remedy = "Unless that was meant, put the whole file back. Its records keep their parts."
    return [Finding("source_shrank", "warning", name, told, remedy)]


def _unsealings(ledger: Ledger, now: rounds.Round) -> Iterator[str]:
    def why(entry: Entry) -> str:
        reason = entry.facts["reason"] or (now.reason if entry in now.chain else None)
        return f" Reason given: {reason}" if reason else ""

    for entry in now.entries("split"):
        for whose, number in {**entry.facts["exposed"], "it": entry.facts["unsealed"]}.items():
            if number:
                yield f"This study unsealed {number:,} records that {whose} had sealed.{why(entry)}"
    for other in ledger.others():
        for entry in now.of_another(other, "split"):
            if number := entry.facts["exposed"].get(ledger.study):
                yield f"The study {other.study} uses {number:,} of the sealed records.{why(entry)}"


def _viewings(ledger: Ledger, now: rounds.Round) -> Iterator[str]:
    for entry in now.entries("split"):
        for where, number in {
            **entry.facts["seen_in"],
            "an earlier split": entry.facts["seen"],
        }.items():
            if number:
                yield f"{number:,} sealed records were already visible in {where}."
    for other in sharing_the_holdout(ledger):
        if acts := now.of_another(other, "opened", "released"):
            yield f"The study {other.study} seals some of the same records, and has {acts[-1].event} them."
