"""Counts of each way to read the label, by feed and month."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.audits.rows import Rows, month_number, position
from roadproof.sql import identifier

_MOST_VALUES = 12
_MOST_FEEDS = 100


@dataclass(frozen=True)
class Scale:
    """Records by feed, month and outcome, for the classes or for one raw target column.

    An outcome is one value or, for ordered numbers, every value from one upward.
    """

    outcomes: list[str]
    single: NDArray[np.bool_]
    """Which outcomes are one value."""
    headline: NDArray[np.bool_]
    """Which outcomes are worth quoting: of ordered numbers, only the upper ends."""
    hits: NDArray[np.int64]
    """Feeds × (months, then one place for undated records) × outcomes."""

    @property
    def totals(self) -> NDArray[np.int64]:
        """Feeds × months."""
        return self.hits[..., self.single].sum(axis=-1)

    def restates(self, other: "Scale") -> bool:
        """Whether their values have the same counts, under whatever names and in whatever order."""
        ours, theirs = (sorted(one.hits.T[one.single].tolist()) for one in (self, other))
        return ours == theirs


@dataclass(frozen=True)
class Calendar:
    """The feeds, largest first, and the months that have records."""

    feed: str
    """SQL for a record's feed."""
    feeds: list[str]
    months: list[int]
    group: str
    """SQL for a record's index into feeds × (months + 1)."""


def read_scales(rows: Rows, calendar: Calendar) -> list[Scale]:
    """The raw target columns that have few values, then the classes.

    Classes can hide a change: a yes-or-no label says nothing of the grades that it merges. Where
    they merge nothing, one reading is enough: the raw one if it is ordered, and else the classes.
    """
    scales = []
    for name in rows.audited.target_columns:
        column = identifier(name)
        if len(rows.drawn(column).unique().drop_null()) <= _MOST_VALUES:
            scales.append(_scale(rows, calendar, name, column))
    label = _scale(rows, calendar, "label", "label")
    scales = [one for one in scales if not (one.single.all() and one.restates(label))]
    if not any(one.restates(label) for one in scales):
        scales.append(label)
    return [scale for scale in scales if scale.single.sum() > 1]


def calendar_of(rows: Rows) -> Calendar:
    """The 100 largest feeds (one, without a feed column) and the months that have records."""
    audited, feed = rows.audited, "'all records'"
    if audited.feed is not None:
        feed = f"coalesce({identifier(audited.feed)}::VARCHAR, '(blank)')"
    largest = audited.con.sql(
        f"SELECT {feed} FROM {rows.source} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_MOST_FEEDS}"
    )
    feeds = [name for (name,) in largest.fetchall()]
    month = month_number(audited)
    months = [int(value) for value in rows.tally(month).values if value is not None]
    place = f"coalesce(list_position({months}::BIGINT[], {month}) - 1, {len(months)})"
    return Calendar(feed, feeds, months, f"{position(feed, feeds)} * {len(months) + 1} + {place}")


def _scale(rows: Rows, calendar: Calendar, name: str, key: str) -> Scale:
    shape = (len(calendar.feeds), len(calendar.months) + 1)
    tally = rows.tally(key, calendar.group, shape[0] * shape[1])
    values = [value for value in tally.values if value is not None]
    hits = tally.counts[: len(values)].T.reshape(*shape, len(values))
    order = None if key == "label" else _numeric_order(values)
    if order is None:
        every = np.ones(len(values), bool)
        return Scale([f"{name} '{value}'" for value in values], every, every, hits)
    values, hits = [values[index] for index in order], hits[..., order]
    upward = np.cumsum(hits[..., ::-1], axis=-1)[..., ::-1][..., 1:-1]
    outcomes = [f"{name} {value}" for value in values]
    outcomes += [
        f"{name} {value} or {values[-1] if index == len(values) - 2 else 'more'}"
        for index, value in enumerate(values[1:-1], start=1)
    ]
    place = np.arange(len(outcomes))
    hits = np.concatenate([hits, upward], axis=-1)
    return Scale(outcomes, place < len(values), place >= len(values) - 1, hits)


def _numeric_order(values: list[str]) -> NDArray[np.intp] | None:
    try:
        return np.argsort([float(value) for value in values], kind="stable")
    except ValueError:
        return None
