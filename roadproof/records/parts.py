"""Giving records their parts. Nothing here reads an outcome or stores anything.

A *membership* table has a row for each record ever placed: `record_id`, `part`, `unit` (its group,
else itself), `day`, and the `origin` (file content) and `line` where it was first seen.
"""

from dataclasses import dataclass
from importlib import resources
from typing import Any, Self

from roadproof.errors import RoadproofError
from roadproof.records.derivation import Derivation
from roadproof.sql import Connection, literal
from roadproof.study.expressions import references
from roadproof.study.schema import Study, ancestry
from roadproof.study.splits import (
    CountSplit,
    DateSplit,
    GroupSplit,
    NoSplit,
    ShareSplit,
    Split,
    group_of,
    needs_dates,
)

# Where the rows of one record disagree, the later part in this list wins.
PARTS = ("excluded", "earlier", "later", "train", "validation", "withheld", "holdout")
_FEWEST_REUSED = 5
_MOST_REDATED = 0.05
NO_MEMBERS = """(SELECT '' AS record_id, '' AS part, '' AS unit, NULL::DATE AS day, '' AS origin,
    0::BIGINT AS line WHERE false)"""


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

    @classmethod
    def of(cls, study: Study) -> Self:
        """The study's rule."""
        used = [*references(study.population or "true"), group_of(study.split) or ""]
        deciding = [*used, study.date or ""] if needs_dates(study.split) else used
        keys = {"type", "sql", "order", "decimal", "missing", "spellings"}
        return cls(
            study.split,
            study.seed,
            study.date,
            study.population,
            study.twins(),
            ancestry(study.id, study.columns),
            Derivation.of(study, [*used, study.date or "", study.twins() or ""]),
            {
                name: study.columns[name].model_dump(include=keys, exclude_defaults=True)
                for name in sorted(ancestry(deciding, study.columns))
            },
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
        if isinstance(self.split, GroupSplit):  # a new draw would train on groups after the holdout
            return False
        if any(ours.get(key) != theirs.get(key) for key in ("strategy", "group")):
            return False
        if isinstance(self.split, ShareSplit | CountSplit):
            covers = ours["holdout"] >= theirs["holdout"]
        else:
            covers = ours.get("holdout") == theirs.get("holdout")
        return covers and now | {"split": None} == earlier | {"split": None}


def refuse_reused_ids(con: Connection, rule: Rule, known: str) -> None:
    """A revised date keeps a record's part. Many at once mean that the ids name other crashes."""
    if not isinstance(rule.split, DateSplit):
        return
    first, last = rule.split.holdout
    [(rows, reused, place)] = con.execute(
        f"""SELECT count(*), count(*) FILTER (moved), min((source_file, source_line)) FILTER (moved)
        FROM (SELECT source_file, source_line, part IN ('train', 'validation', 'earlier') AS moved
            FROM keys LEFT JOIN {known} AS known USING (record_id)
            WHERE inside AND keys.day BETWEEN '{first}' AND '{last}')"""
    ).fetchall()
    if reused >= max(_FEWEST_REUSED, _MOST_REDATED * rows):
        raise RoadproofError(
            f"id: {reused:,} rows of the holdout period have the ids of earlier, unsealed records; the "
            f"first is in {place[0]}, line {place[1]}. If ids start again each year, add the year or "
            "the date to `id`."
        )


def place_arrivals(con: Connection, rule: Rule, known: str, sealed_before: str) -> None:
    """Create the temporary membership table `placed`, for the records in `keys` that `known` lacks.

    A count draws the records of `sealed_before` first, so editing its other keys unseals none.
    """
    first_draw = not con.execute(f"FROM {known} WHERE part = 'holdout' LIMIT 1").fetchall()
    draw = f"md5_number_lower({literal(f'{rule.seed}:')} || unit) / 18446744073709551616.0"
    con.execute(
        (resources.files(__package__) / "place.sql")
        .read_text(encoding="utf-8")
        .format(
            known=known,
            parts=list(PARTS),
            proposals=_proposals(con, rule.split, draw, known, sealed_before, first_draw),
        )
    )


def _proposals(
    con: Connection, split: Split, draw: str, known: str, sealed_before: str, first_draw: bool
) -> str:
    """A query that adds `part` to each row of `candidates`."""
    match split:
        case DateSplit():
            periods = " ".join(
                f"WHEN day BETWEEN '{first}' AND '{last}' THEN '{part}'"
                for part, (first, last) in split.periods().items()
            )
            return f"""SELECT *, CASE {periods} WHEN day < '{split.train[0]}' THEN 'earlier'
                WHEN day > '{split.holdout[1]}' THEN 'later' ELSE 'excluded' END AS part
                FROM candidates"""
        case GroupSplit():
            return _newest_groups(con, split, draw) if first_draw else _by_stored_dates(known)
        case ShareSplit():
            sealed = f"{draw} < {split.holdout}"
        case CountSplit() if first_draw:
            _require_more_than(con, split.holdout, "record_id", "records")
            sealed = f"""unit IN (SELECT unit FROM candidates GROUP BY unit
                QUALIFY sum(count(DISTINCT record_id)) OVER (ORDER BY
                    bool_or(record_id IN (SELECT record_id FROM {sealed_before})) DESC, {draw}, unit
                ) - count(DISTINCT record_id) < {split.holdout})"""
        case CountSplit() | NoSplit():
            sealed = "false"
    return f"""SELECT *, CASE WHEN {sealed} THEN 'holdout'
        WHEN {draw} > {1 - split.validation} THEN 'validation' ELSE 'train' END AS part
        FROM candidates"""


def _newest_groups(con: Connection, split: GroupSplit, draw: str) -> str:
    groups = _available(con, "unit")
    holdout, validation = (
        int(size) if size >= 1 or size == 0 else max(1, round(size * groups))
        for size in (split.holdout, split.validation)
    )
    _require_more_than(con, holdout + validation, "unit", "groups")
    return f"""SELECT candidates.*, CASE WHEN age <= {holdout} THEN 'holdout'
            WHEN age <= {holdout + validation} THEN 'validation' ELSE 'train' END AS part
        FROM candidates JOIN (
            SELECT unit, row_number() OVER (ORDER BY min(moment) DESC, {draw}) AS age
            FROM candidates GROUP BY unit
        ) USING (unit)"""


def _by_stored_dates(known: str) -> str:
    """Groups that arrive after the draw take the part of the groups that began when they did."""
    return f"""SELECT candidates.*, CASE WHEN began > holdout_end THEN 'later'
            WHEN began >= holdout_start THEN 'holdout'
            WHEN began >= validation_start THEN 'validation' ELSE 'train' END AS part
        FROM candidates JOIN (SELECT unit, min(day) AS began FROM candidates GROUP BY unit)
            USING (unit),
        (SELECT min(began) FILTER (part = 'validation') AS validation_start,
                min(began) FILTER (part = 'holdout') AS holdout_start,
                max(began) FILTER (part = 'holdout') AS holdout_end
         FROM (SELECT part, min(day) AS began FROM {known} GROUP BY unit, part))"""


def _available(con: Connection, what: str) -> int:
    query = f"SELECT count(DISTINCT {what}) FROM keys WHERE inside AND rejection IS NULL"
    return con.execute(query).fetchall()[0][0]


def _require_more_than(con: Connection, wanted: int, what: str, words: str) -> None:
    if (available := _available(con, what)) <= wanted:
        raise RoadproofError(
            f"split: it sets aside {wanted:,} {words}, and the study has only {available:,}. "
            "Set aside fewer, so that some are left to train on."
        )
