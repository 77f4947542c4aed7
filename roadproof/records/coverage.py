"""Whether a record without related rows has none, or lies outside what the related files cover."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from roadproof.sql import Connection, literal

_CHANCE = 0.01


@dataclass(frozen=True)
class _Stretch:
    key: int | str
    records: int
    with_rows: int


def covered_sql(con: Connection, parents: str) -> str:
    """A condition over `parents`, which has each record's `day`, `source_file` and `has_rows`.

    It is false in a calendar year in which no record has a row, and in a file or an unbroken run
    of months in which none has, if that had under a 1% chance at the rate seen elsewhere.
    """
    month = "(year(day) * 12 + month(day) - 1)"
    years, months, files = (
        _stretches(con, parents, key) for key in ("year(day)", month, "source_file")
    )
    runs = [list(run) for _, run in groupby(months, key=lambda one: bool(one.with_rows))]
    gaps = {
        "year(day)": [one.key for one in years if not one.with_rows],
        month: [one.key for run in runs if _is_a_gap(run, months) for one in run],
        "source_file": [one.key for one in files if _is_a_gap([one], files)],
    }
    outside = [
        f"{key}::VARCHAR IN ({', '.join(map(literal, gap))})" for key, gap in gaps.items() if gap
    ]
    return f"({' OR '.join(outside) or 'false'}) IS NOT true"


def _stretches(con: Connection, parents: str, key: str) -> list[_Stretch]:
    query = f"""SELECT {key}, count(*), count(*) FILTER (has_rows) FROM {parents}
        WHERE {key} IS NOT NULL GROUP BY 1 ORDER BY 1"""
    return [_Stretch(*row) for row in con.execute(query).fetchall()]


def _is_a_gap(run: Sequence[_Stretch], everywhere: Sequence[_Stretch]) -> bool:
    if any(one.with_rows for one in run):
        return False
    filled = [one for one in everywhere if one.with_rows]
    rate = (sum(one.with_rows for one in filled) + 1) / (sum(one.records for one in filled) + 2)
    return sum(one.records for one in run) * math.log1p(-rate) < math.log(_CHANCE)
