"""Proposing the id, the date and the split. None of this reads an outcome."""

import re
from collections.abc import Mapping
from datetime import timedelta
from itertools import accumulate
from typing import Any

from roadproof.extracts.propose import Proposal
from roadproof.sql import Connection, count

HOLDOUT_SHARE = 0.15
_FEWEST_MONTHS = 12
# Rows with a blank key are rejected, and these must stay well under the default `max_rejects`.
_MOST_BLANK = 0.002
_LONGEST_ID = 40
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|ref|reference|seq|uuid)($|[\W_]))|(ID|Id)$")
_AFTERWARDS = re.compile(r"end|report|updat|creat|modif|load|clos|enter|birth", re.IGNORECASE)


def propose_id(proposals: Mapping[str, Proposal], rows: int) -> str | None:
    """A short text column that hardly repeats, preferring one that is named as ids are."""
    named, unique = [], []
    for name, one in proposals.items():
        short = one.column.type == "text" and one.mean_length <= _LONGEST_ID
        if short and one.blank_share <= _MOST_BLANK:
            if _ID_NAME.search(name) and one.distinct >= 0.9 * rows:
                named.append(name)
            elif one.distinct >= 0.999 * rows:
                unique.append(name)
    return next(iter([*named, *unique]), None)


def propose_date(proposals: Mapping[str, Proposal]) -> str | None:
    """The first well-filled date, preferring one whose name does not place it after the crash."""
    dates = [
        name
        for name, one in proposals.items()
        if one.column.type in ("date", "datetime") and one.blank_share <= _MOST_BLANK
    ]
    return min(dates, key=lambda name: bool(_AFTERWARDS.search(name)), default=None)


def propose_split(con: Connection, days: str) -> dict[str, Any]:
    """Whole months forward in time, given a year of them; else a random share.

    `days` is a query for each record's day. The holdout and the validation period each get about
    15% of the records.
    """
    months = con.execute(
        f"""SELECT date_trunc('month', day)::DATE AS month, count(*), last_day(month)
        FROM ({days}) WHERE day IS NOT NULL GROUP BY month ORDER BY month"""
    ).fetchall()
    undated = count(con, f"({days}) WHERE day IS NULL") / max(count(con, f"({days})"), 1)
    if len(months) < _FEWEST_MONTHS or undated > _MOST_BLANK:
        return {"strategy": "share", "holdout": HOLDOUT_SHARE}
    before = [0, *accumulate(records for _, records, _ in months)]

    def cut(share: float, among: range) -> int:
        return min(among, key=lambda at: abs(before[at] - share * before[-1]))

    holdout = cut(1 - HOLDOUT_SHARE, range(2, len(months)))
    validation = cut(1 - 2 * HOLDOUT_SHARE, range(1, holdout))
    starts, day = [months[at][0] for at in (0, validation, holdout)], timedelta(days=1)
    return {
        "strategy": "dates",
        "train": [starts[0], starts[1] - day],
        "validation": [starts[1], starts[2] - day],
        "holdout": [starts[2], months[-1][2]],
    }
