"""The rows that an audit reads: one per record, with a seeded sample for the costly steps."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.audits.subject import Audited
from roadproof.seeds import derive_seed
from roadproof.sql import count, identifier, literal

SAMPLE_SIZE = 100_000


@dataclass(frozen=True)
class Tally:
    """Records counted by value (rows of `counts`, in the values' order, blank last) and group."""

    values: list[str | None]
    counts: NDArray[np.int64]


@dataclass(frozen=True)
class Rows:
    """Records as SQL sources. `sample` holds them all when they are few."""

    audited: Audited
    source: str
    count: int
    sample: str
    sampled: int

    def tally(self, key: str, group: str = "0", groups: int = 1) -> Tally:
        """Exact counts by the SQL `key` and `group`: an index below `groups`, or NULL to skip."""
        found = self.audited.con.sql(
            f"""SELECT dense_rank() OVER (ORDER BY k NULLS LAST) - 1, k::VARCHAR, g, n
            FROM (SELECT {key}, {group}, count(*) FROM {self.source} GROUP BY 1, 2) AS t(k, g, n)
            WHERE g IS NOT NULL"""
        ).to_arrow_table()
        ranks = found[0].to_numpy()
        first = np.unique(ranks, return_index=True)[1]
        counts = np.zeros((len(first), groups), np.int64)
        counts[ranks, found[2].to_numpy()] = found[3].to_numpy()
        return Tally(found[1].take(first).to_pylist(), counts)

    def by_class(self, key: str) -> Tally:
        """Labelled records by `key` and class."""
        classes = self.audited.classes
        return self.tally(key, position("label", classes), len(classes))

    def drawn(self, expression: str, limit: int | None = None) -> pa.ChunkedArray:
        """An expression over the sample, in a seeded order in which any prefix is a sample too."""
        first = "" if limit is None else f"LIMIT {limit}"
        query = f"SELECT {expression} FROM {self.sample} {first}"  # it is stored in that order
        return self.audited.con.sql(query).to_arrow_table()[0]


def position(expression: str, values: Sequence[str]) -> str:
    """SQL for the index of an expression's text among `values`; NULL if it is none of them."""
    if not values:
        return "NULL::INTEGER"
    cases = " ".join(f"WHEN {literal(value)} THEN {index}" for index, value in enumerate(values))
    return f"CASE ({expression})::VARCHAR {cases} END"


def month_number(audited: Audited) -> str:
    """SQL for each record's month, counted from January of year 0. NULL without a date."""
    if audited.date is None:
        return "NULL::BIGINT"
    date = identifier(audited.date)
    # Years at the calendar's ends are placeholders, and Python's dates cannot step past them.
    return (
        f"CASE WHEN year({date}) BETWEEN 2 AND 9998 THEN year({date}) * 12 + month({date}) - 1 END"
    )


def month_name(number: int) -> str:
    """A month number as `2020-10`."""
    return f"{number // 12:04d}-{number % 12 + 1:02d}"


def seeded_hash(audited: Audited, expression: str, purpose: str) -> str:
    """SQL for a uniform 64-bit number that depends on the seed and the expression's text alone."""
    return f"hash(concat({derive_seed(audited.seed, 'audits', purpose)}, ':', {expression}))"


@contextmanager
def records(audited: Audited, *, development: bool) -> Iterator[Rows]:
    """The records, each copy once: every unsealed one, or the labelled development ones.

    Copies are dropped because a file that was loaded twice is not twice the evidence.
    """
    con, tag = audited.con, uuid.uuid4().hex
    superseded, sample = f"superseded_{tag}", f"sample_{tag}"
    wanted = "part <> 'provisional'"
    if development:
        wanted = "part IN ('train', 'validation', 'earlier') AND label IS NOT NULL"
    try:
        query = files(__package__).joinpath("superseded.sql").read_text("utf-8")
        con.execute(f"CREATE TEMP TABLE {superseded} AS {query.format(table=audited.table)}")
        source = audited.table
        if count(con, superseded):
            source += f" ANTI JOIN {superseded} USING (record_id, source_file, source_line)"
        source = f"(SELECT * FROM {source} WHERE {wanted})"
        total = count(con, source)
        draw = seeded_hash(audited, "record_id", "sample")
        cut = min(2**64 - 1, 2**64 * SAMPLE_SIZE // max(total, 1))
        con.execute(
            f"""CREATE TEMP TABLE {sample} AS
            FROM {source} WHERE {draw} <= {cut}::UBIGINT ORDER BY {draw}, source_file, source_line"""
        )
        sampled = count(con, sample)
        yield Rows(audited, sample if sampled == total else source, total, sample, sampled)
    finally:
        con.execute(f"DROP TABLE IF EXISTS {superseded}; DROP TABLE IF EXISTS {sample}")
