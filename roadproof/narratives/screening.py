"""What an experiment changed on the tuning cases, and which mistakes recur."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from roadproof.sql import connect

_EXAMPLES = 5


@dataclass(frozen=True)
class Flip:
    """A case that one screening got right and the one before got wrong, or the reverse."""

    record_id: str
    label: str
    before: str
    after: str
    outcome: str
    """`fixed` or `broke`."""


@dataclass(frozen=True)
class Confusion:
    """One wrong call that was made more than once."""

    label: str
    prediction: str
    cases: int
    flagged: int
    examples: list[str]


def flips(before: pa.Table, after: pa.Table) -> Iterator[Flip]:
    """Among the cases that both screenings had, with the same label."""
    earlier = {(row["record_id"], row["label"]): row["prediction"] for row in before.to_pylist()}
    for row in after.to_pylist():
        label, now = row["label"], row["prediction"]
        was = earlier.get((row["record_id"], label), now)
        if (was == label) != (now == label):
            yield Flip(row["record_id"], label, was, now, "fixed" if now == label else "broke")


def recurring_confusions(screened: pa.Table) -> list[Confusion]:
    """The commonest first."""
    with connect() as con:
        con.register("screened", screened)
        rows = con.execute(
            f"""SELECT label, prediction, count(*) AS cases, count(*) FILTER (needs_review),
                list(record_id ORDER BY record_id)[:{_EXAMPLES}]
            FROM screened WHERE label <> prediction GROUP BY ALL HAVING cases > 1
            ORDER BY cases DESC, label, prediction"""
        ).fetchall()
    return [Confusion(*row) for row in rows]
