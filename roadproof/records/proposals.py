"""The part that each strategy proposes for a record, as a query that adds `part` to `candidates`."""

from dataclasses import dataclass

from roadproof.errors import RoadproofError
from roadproof.sql import Connection, count, literal
from roadproof.study.splits import (
    Advance,
    CountSplit,
    DateSplit,
    GroupSplit,
    NoSplit,
    ShareSplit,
    Split,
)


@dataclass(frozen=True)
class Past:
    """Membership tables of what came before."""

    known: str
    """The records that keep their parts."""
    sealed: str
    """The holdout so far. A count draws these first, so editing its other keys unseals none."""
    seen: str | None = None
    """Records that have been visible, where none of them may be sealed."""

    def unseen(self) -> str:
        """SQL that is true of the candidates that may be sealed."""
        if not self.seen:
            return "true"
        return f"""(record_id NOT IN (SELECT record_id FROM {self.seen}) AND unit NOT IN (
            SELECT unit FROM {self.seen} WHERE part <> 'excluded'
            UNION ALL SELECT keys.unit FROM keys JOIN {self.seen} AS seen USING (record_id)
                WHERE part <> 'excluded'
            UNION ALL SELECT keys.unit FROM keys JOIN {self.seen} AS seen
                ON (seen.origin, seen.line) = (keys.origin, keys.source_line)
                WHERE part <> 'excluded'))"""


def proposals(con: Connection, split: Split, seed: int, past: Past, advance: Advance | None) -> str:
    """`advance` is given in the rounds after the first."""
    first_draw = not (advance or count(con, f"(FROM {past.known} WHERE part = 'holdout' LIMIT 1)"))
    draw = f"md5_number_lower({literal(f'{seed}:')} || unit) / 18446744073709551616.0"
    match split:
        case DateSplit():
            return _by_period(split, past, advance)
        case GroupSplit() if first_draw and not past.seen:
            return _newest_groups(con, split, draw)
        case GroupSplit():
            return _groups_after_the_draw(con, split, draw, past, advance)
        case ShareSplit():
            sealed = f"{draw} < {split.holdout} AND {past.unseen()}"
        case CountSplit() if first_draw or advance:
            if first_draw:
                _require_more_than(con, split.holdout, "record_id", "records")
            wanted = split.holdout - count(con, f"{past.known} WHERE part = 'holdout'")
            sealed = f"""unit IN (SELECT unit FROM candidates WHERE {past.unseen()} GROUP BY unit
                QUALIFY sum(count(DISTINCT record_id)) OVER (ORDER BY
                    bool_or(record_id IN (SELECT record_id FROM {past.sealed})) DESC, {draw}, unit
                ) - count(DISTINCT record_id) < {wanted})"""
        case CountSplit() | NoSplit():
            sealed = "false"
    return f"""SELECT *, CASE WHEN {sealed} THEN 'holdout'
        WHEN {draw} > {1 - split.validation} THEN 'validation' ELSE 'train' END AS part
        FROM candidates"""


def _by_period(split: DateSplit, past: Past, advance: Advance | None) -> str:
    periods = split.in_round(advance)
    _, (first, last) = periods.pop()
    cases = " ".join(f"WHEN day BETWEEN '{a}' AND '{b}' THEN '{part}'" for part, (a, b) in periods)
    return f"""SELECT *, CASE WHEN day BETWEEN '{first}' AND '{last}' AND {past.unseen()}
        THEN 'holdout' WHEN day >= '{first}' THEN 'later' {cases}
        WHEN day < '{split.train[0]}' THEN 'earlier' ELSE 'excluded' END AS part FROM candidates"""


def _newest_groups(con: Connection, split: GroupSplit, draw: str) -> str:
    holdout, validation = (_groups(con, size) for size in (split.holdout, split.validation))
    _require_more_than(con, holdout + validation, "unit", "groups")
    return f"""SELECT candidates.*, CASE WHEN age <= {holdout} THEN 'holdout'
            WHEN age <= {holdout + validation} THEN 'validation' ELSE 'train' END AS part
        FROM candidates JOIN (
            SELECT unit, row_number() OVER (ORDER BY min(moment) DESC, {draw}) AS age
            FROM candidates GROUP BY unit
        ) USING (unit)"""


def _groups_after_the_draw(
    con: Connection, split: GroupSplit, draw: str, past: Past, advance: Advance | None
) -> str:
    """A new group takes the part of the groups that began when it did. Where all are placed again,
    the holdout stays, and the newest groups before it are the validation part."""

    def began(end: str, groups: str) -> str:
        return f"(SELECT {end}(day) FROM (SELECT min(day) AS day FROM {groups} GROUP BY unit))"

    sealable = f"began >= {began('min', past.sealed)}"
    too_late = f"began > {began('max', past.sealed)}"
    if advance:
        sealable = f"coalesce(began >= '{advance.first}', true)"
        too_late = f"began > '{advance.last}'"
    validating = "began >= " + began("min", f"{past.known} WHERE part = 'validation'")
    if not count(con, f"(FROM {past.known} LIMIT 1)"):
        validating = f"""row_number() OVER (PARTITION BY fixed ORDER BY moment DESC, {draw})
            <= least({_groups(con, split.validation)}, count(*) OVER (PARTITION BY fixed) - 1)"""
    return f"""SELECT candidates.*, part FROM candidates JOIN (
        SELECT unit, coalesce(fixed, if({validating}, 'validation', 'train')) AS part FROM (
            SELECT *, CASE WHEN held THEN 'holdout' WHEN {too_late} THEN 'later'
                WHEN unseen AND {sealable} THEN 'holdout' END AS fixed
            FROM (SELECT unit, min(day) AS began, min(moment) AS moment,
                    bool_or({past.unseen()}) AS unseen,
                    bool_or(record_id IN (SELECT record_id FROM {past.sealed})) AS held
                FROM candidates GROUP BY unit))
        ) USING (unit)"""


def _groups(con: Connection, size: float) -> int:
    return int(size) if size >= 1 or size == 0 else max(1, round(size * _available(con, "unit")))


def _available(con: Connection, what: str) -> int:
    query = f"SELECT count(DISTINCT {what}) FROM keys WHERE inside AND rejection IS NULL"
    return con.execute(query).fetchall()[0][0]


def _require_more_than(con: Connection, wanted: int, what: str, words: str) -> None:
    if (available := _available(con, what)) <= wanted:
        raise RoadproofError(
            f"split: it sets aside {wanted:,} {words}, and the study has only {available:,}. "
            "Set aside fewer, so that some are left to train on."
        )
