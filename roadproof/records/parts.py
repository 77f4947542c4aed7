"""Giving records their parts. Nothing here reads an outcome or stores anything.

A *membership* table has a row for each record ever placed: `record_id`, `part`, `unit` (its group,
else itself), `day`, and the `origin` (file content) and `line` where it was first seen. A sealed
record has the hash of its `content` too, where that tells its twins.
"""

from dataclasses import dataclass
from importlib import resources
from typing import Any, Self

from roadproof.errors import RoadproofError
from roadproof.records.derivation import Derivation
from roadproof.records.proposals import Past, proposals
from roadproof.sql import Connection
from roadproof.study.ancestry import ancestry
from roadproof.study.expressions import references
from roadproof.study.schema import Study
from roadproof.study.splits import (
    Advance,
    CountSplit,
    DateSplit,
    ShareSplit,
    Split,
    group_of,
    needs_dates,
)

# Where the rows of one record disagree, the later part in this list wins.
PARTS = ("excluded", "earlier", "later", "train", "validation", "withheld", "holdout")
_FEWEST_REUSED = 5
_MOST_REDATED = 0.05
_LONGEST_CORRECTION = 7  # days
NO_MEMBERS = """(SELECT '' AS record_id, '' AS part, '' AS unit, NULL::DATE AS day, '' AS origin,
    0::BIGINT AS line, NULL::UBIGINT AS content WHERE false)"""


@dataclass(frozen=True)
class Rule:
    """Everything that decides a record's part."""

    split: Split
    seed: int
    date: str | None
    population: str | None
    twins: str | None
    id_sources: list[str]
    derivation: Derivation
    readings: dict[str, dict[str, object]]
    """How the columns that the rule uses are read, since that too can move a record."""
    reported: str | None = None
    advance: Advance | None = None
    """It comes from the ledger, in the rounds after the first."""

    @classmethod
    def of(cls, study: Study) -> Self:
        """The study's rule."""
        used = [*references(study.population or "true"), group_of(study.split) or ""]
        deciding = [*used, study.date or ""] if needs_dates(study.split) else used
        keys = {
            "type",
            "sql",
            "order",
            "decimal",
            "missing",
            "spellings",
            "precision",
            "zone",
            "clock",
        }
        return cls(
            study.split,
            study.seed,
            study.date,
            study.population,
            study.twins(),
            ancestry(study.id, study.columns),
            Derivation.of(
                study, [*used, study.date or "", study.twins() or "", study.reported or ""]
            ),
            {
                name: study.columns[name].model_dump(include=keys, exclude_defaults=True)
                for name in sorted(ancestry(deciding, study.columns))
            },
            study.reported,
        )

    def terms(self) -> dict[str, Any]:
        """The rule as the ledger keeps it. While these stay the same, no record moves."""
        return {
            "split": self.split.model_dump(mode="json", exclude={"reason"}, exclude_none=True),
            "seed": None if isinstance(self.split, DateSplit) else self.seed,
            "id": self.derivation.id,
            "date": self.date if needs_dates(self.split) else None,
            "population": self.population and " ".join(self.population.split()),
            "columns": self.readings,
        }

    def seals_all_of(self, earlier: dict[str, Any]) -> bool:
        """Whether it differs from these terms only in what cannot shrink the holdout.

        What those sealed then stays sealed, even if it was for a twin or a date since revised.
        """
        now = self.terms()
        ours, theirs = now["split"], earlier["split"]
        if any(ours.get(key) != theirs.get(key) for key in ("strategy", "group")):
            return False
        if isinstance(self.split, ShareSplit | CountSplit):
            covers = ours["holdout"] >= theirs["holdout"]
        else:
            covers = ours.get("holdout") == theirs.get("holdout")
        return covers and now | {"split": None} == earlier | {"split": None}


def refuse_reused_ids(con: Connection, rule: Rule, known: str) -> None:
    """A revised date keeps a record's part. Many that move far mean that the ids name other crashes."""
    if not isinstance(rule.split, DateSplit):
        return
    _, (first, last) = rule.split.in_round(rule.advance)[-1]
    [(rows, reused, place)] = con.execute(
        f"""SELECT count(*), count(*) FILTER (moved), min((source_file, source_line)) FILTER (moved)
        FROM (SELECT source_file, source_line, part IN ('train', 'validation', 'earlier')
                AND abs(keys.day - known.day) > {_LONGEST_CORRECTION} AS moved
            FROM keys LEFT JOIN {known} AS known USING (record_id)
            WHERE inside AND keys.day BETWEEN '{first}' AND '{last}')"""
    ).fetchall()
    if reused >= max(_FEWEST_REUSED, _MOST_REDATED * rows):
        raise RoadproofError(
            f"id: {reused:,} rows of the holdout period have the ids of earlier, unsealed records; the "
            f"first is in {place[0]}, line {place[1]}. If ids start again each year, add the year or "
            "the date to `id`."
        )


def place_arrivals(
    con: Connection, rule: Rule, known: str, sealed_before: str, seen: str | None = None
) -> None:
    """Create the temporary membership table `placed`, for the records in `keys` that `known` lacks.

    `Past` says what the three membership tables are.
    """
    proposed = proposals(con, rule.split, rule.seed, Past(known, sealed_before, seen), rule.advance)
    query = (resources.files(__package__) / "place.sql").read_text(encoding="utf-8")
    con.execute(query.format(known=known, parts=list(PARTS), proposals=proposed))
