"""Late reports: which months of the data are complete. It reads dates, never the clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Self

import numpy as np

from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from roadproof.sql import Connection
from roadproof.study.schema import Study

FILED = 0.95
"""The settling period is the time in which this share of the records is filed."""
_FEWEST_WITNESSES = 5
_LEAST_MONTH = 0.05
_LONGEST_LULL = timedelta(7)
_FEWEST_AT_RISK = 30
_LEAST_AT_RISK = 0.02
# Years at the calendar's ends are placeholders for "unknown".
_REAL = "year({}) BETWEEN 1900 AND 2999"


@dataclass(frozen=True)
class Lateness:
    """What a study says about late reports."""

    reported: str | None
    settling_days: int | None

    @classmethod
    def of(cls, study: Study) -> Self | None:
        """None where every month counts as complete."""
        if study.reported is None and study.settling_days is None:
            return None
        return cls(study.reported, study.settling_days)


@dataclass(frozen=True)
class Settling:
    """How far the data is complete."""

    data_until: date
    """The data's own present: its latest report date or, without those, its latest date."""
    settling_days: int
    estimated: bool
    settled_until: date
    """The last day of the last month that ended at least `settling_days` before `data_until`."""

    @classmethod
    def of(cls, con: Connection, lateness: Lateness) -> Self:
        """From the table `keys`."""
        rows = "(FROM keys WHERE rejection IS NULL)"
        if not (now := latest_day(con, rows, "day")):
            raise RoadproofError(
                "date: `reported` and `settling_days` need it, and no record has one. Name the "
                "column that says when each crash happened."
            )
        filed = latest_day(con, rows, "reported") if lateness.reported else None
        now = max(now, filed or now)
        days = lateness.settling_days
        if days is None:
            days = _usual_delay(con, rows, now, lateness.reported)
        waited = now - timedelta(min(days, now.toordinal() - 62))
        settled = (waited + timedelta(1)).replace(day=1) - timedelta(1)
        return cls(now, days, lateness.settling_days is None, settled)

    def findings(self, provisional: int) -> list[Finding]:
        """A note that says what is waiting, and why."""
        how = f", the time in which {FILED:.0%} of the records are filed" * self.estimated
        message = (
            f"The data runs to {self.data_until}, and a month settles {self.settling_days} days "
            f"after it ends{how}. So the {provisional:,} rows dated after {self.settled_until} are "
            "provisional: no model trains on them, and no holdout score or drift alarm uses them."
        )
        remedy = (
            "They join their parts as later deliveries settle them. If the files are complete, "
            "remove `reported` and `settling_days`."
        )
        return [Finding("provisional_months", "note", "date", message, remedy)] * bool(provisional)


def latest_day(con: Connection, rows: str, column: str) -> date | None:
    """The last day that the rows reach, which a few mistyped future dates do not move.

    It starts at the fifth latest row of the months that are not nearly empty, and goes on to later
    rows for as long as each follows within a week.
    """
    days: Sequence[tuple[date, int]] = con.execute(
        f"SELECT {column}, count(*) FROM {rows} WHERE {_REAL.format(column)} GROUP BY 1 ORDER BY 1"
    ).fetchall()
    if not days:
        return None
    months = [list(month) for _, month in groupby(days, lambda one: one[0].replace(day=1))]
    sizes = np.array([sum(number for _, number in month) for month in months])
    usual = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
    filled = months[: np.flatnonzero(sizes >= _LEAST_MONTH * usual)[-1] + 1]
    witnesses = 0
    for latest, number in (one for month in reversed(filled) for one in reversed(month)):  # noqa: B007
        if (witnesses := witnesses + number) >= _FEWEST_WITNESSES:
            break
    for day, _ in days:
        latest = day if latest < day <= latest + _LONGEST_LULL else latest
    return latest


def _usual_delay(con: Connection, rows: str, now: date, column: str | None) -> int:
    """The `FILED` quantile of the days from crash to report.

    A recent crash is in the files only if its delay was short, so the plain quantile is too low.
    The Lynden-Bell estimator judges each delay among the crashes old enough to show it. No delay
    longer than the span of the data can be seen.
    """
    found = con.execute(
        f"""SELECT reported - day AS delay, DATE '{now}' - day AS age, count(*) AS n FROM {rows}
        WHERE {_REAL.format("day")} AND reported BETWEEN day AND '{now}' GROUP BY ALL"""
    ).fetchnumpy()
    if not len(found["n"]):
        raise RoadproofError(
            f"reported: no record has a {column} on or after its date, so the settling period "
            "cannot be estimated. Check the column, or give `settling_days`."
        )
    size = int(found["age"].max()) + 2
    filed = np.bincount(found["delay"], found["n"], size)
    at_risk = np.cumsum(filed - np.bincount(found["age"] + 1, found["n"], size))
    enough = min(max(_FEWEST_AT_RISK, _LEAST_AT_RISK * filed.sum()), at_risk.max())
    hazard = np.where(at_risk >= enough, filed / np.maximum(at_risk, 1), 0)
    filed_before = np.cumprod(1 - hazard[::-1])[::-1]
    return max(int(np.argmax(filed_before >= FILED)) - 1, 0)
