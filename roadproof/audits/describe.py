"""Outcome rates by value, month and hour, among the development records."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from roadproof.audits import charts
from roadproof.audits.readings import Reading, commonest, inputs, read
from roadproof.audits.rows import Rows, month_name, month_number, position, records
from roadproof.audits.subject import Audit, Audited, Plots
from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.rates import wilson
from roadproof.metrics.shares import LabelShare, cluster_shares, label_shares
from roadproof.records.population import cluster_sql
from roadproof.records.weights import weight_columns, weights_of
from roadproof.sql import identifier
from roadproof.tables import table_of

_MOST_VALUES = 50
_PLOTTED_COLUMNS = 16
_LEAST_PLOTTED_RECORDS = 30
_ORDER = "ORDER BY record_id, source_file, source_line"


@dataclass(frozen=True)
class Rate:
    """One class's share of the records with one value, with its 95% Wilson interval.

    The interval takes records as independent, so it is too narrow where they share a day or place.
    In a study with sampling weights, the rate is weighted and its interval allows for clusters.
    """

    column: str
    value: str
    label: str
    records: int
    count: int
    rate: float
    low: float
    high: float


@dataclass(frozen=True)
class _Design:
    """Each record's class, cluster and weight, in `_ORDER`."""

    y: Indices
    cluster: Indices
    weights: Floats


def describe(audited: Audited) -> Audit:
    """Numbers are binned, and values past a column's 50 commonest merged. It makes no findings."""
    with records(audited, development=True) as rows:
        design = _design(rows)
        rates = partial(_rates, rows, design)
        overall = [one for one in rates("", "'all'", str) if one.label == audited.focus]
        readings = [read(rows, name) for name in inputs(audited)] if rows.count else []
        by_value = [
            list(rates(one.column, commonest(rows, one, _MOST_VALUES), one.words))
            for one in readings
            if one.kind not in ("prose", "dates")
        ]
        month = month_number(audited)
        by_month = list(rates(audited.date or "", month, _month_words))
        by_hour = list(_hourly(rows, design, readings))

    tables = {
        "rate_by_value": table_of(Rate, (rate for column in by_value for rate in column)),
        "rate_by_month": table_of(Rate, by_month),
        "rate_by_hour": table_of(Rate, by_hour),
    }
    if design:
        shares = label_shares(design.y, audited.classes, design.cluster, design.weights)
        tables["label_shares"] = table_of(LabelShare, shares)
    title, measure = f"Share of '{audited.focus}' by", "% of records, with 95% intervals"
    months = _series(by_month, audited.focus, lambda name: int(name[:4]) * 12 + int(name[5:]) - 1)
    hours = _series(by_hour, audited.focus, int)
    plots: Plots = {
        "rate_by_value": partial(
            charts.dots,
            f"{title} value: the highest in each column",
            measure,
            *_highest(by_value, overall, audited.focus),
        ),
        "rate_by_month": partial(charts.lines, f"{title} month", measure, months),
        "rate_by_hour": partial(charts.lines, f"{title} hour", measure, hours, along="hour"),
    }
    return Audit([], tables, plots)


def _design(rows: Rows) -> _Design | None:
    audited = rows.audited
    if audited.weight is None:
        return None
    found = audited.con.sql(
        f"""SELECT {position("label", audited.classes)}::BIGINT,
            dense_rank() OVER (ORDER BY {cluster_sql(audited.cluster, audited.date)}) - 1,
            {weight_columns(audited.weight)}
        FROM {rows.source} {_ORDER}"""
    ).to_arrow_table()
    return _Design(found[0].to_numpy(), found[1].to_numpy(), np.asarray(weights_of(found)))


def _rates(
    rows: Rows,
    design: _Design | None,
    column: str,
    key: str,
    words: Callable[[str | None], str | None],
) -> Iterator[Rate]:
    """Rates under each value of the SQL `key` for which there are `words`."""
    tally = rows.by_class(key)
    sizes = tally.counts.sum(axis=1)
    share, (low, high) = tally.counts / sizes[:, None], wilson(tally.counts, sizes[:, None])
    if design and rows.count:
        ranks = f"""SELECT dense_rank() OVER (ORDER BY k NULLS LAST) - 1
            FROM (SELECT {key}, record_id, source_file, source_line FROM {rows.source}) AS t(k)"""
        cell = rows.audited.con.sql(f"{ranks} {_ORDER}").to_arrow_table()[0].to_numpy()
        classes = len(rows.audited.classes)
        share, low, high = cluster_shares(cell, design.y, classes, design.cluster, design.weights)
    for (row, at), count in np.ndenumerate(tally.counts):
        if (value := words(tally.values[row])) is not None:
            ends = float(low[row, at]), float(high[row, at])
            figures = int(sizes[row]), int(count), float(share[row, at]), *ends
            yield Rate(column, value, rows.audited.classes[at], *figures)


def _month_words(number: str | None) -> str | None:
    return number and month_name(int(number))


def _hourly(rows: Rows, design: _Design | None, readings: Sequence[Reading]) -> Iterator[Rate]:
    """By the hour of the study's date or, if it has no clock time, of the first time column."""
    columns = rows.audited.columns
    clocks = [r.column for r in readings if r.kind == "times" or columns[r.column].type == "time"]
    hours = {name: f"hour(TRY_CAST({identifier(name)} AS TIME))" for name in clocks}
    if date := rows.audited.date:
        hours = {date: f"hour({identifier(date)}::TIMESTAMP)"} | hours
    for name, hour in hours.items():
        if len(rows.drawn(hour).drop_null().unique()) > 1:
            yield from _rates(rows, design, name, hour, lambda value: value and value.zfill(2))
            return


def _counted(at: Sequence[int], rates: Sequence[Rate]) -> charts.Series:
    figures = np.array([(one.rate, one.low, one.high) for one in rates]).reshape(-1, 3)
    return charts.Series(np.asarray(at), *figures.T)


def _series(
    rates: Sequence[Rate], focus: str, place: Callable[[str], int]
) -> dict[str, charts.Series]:
    shown = [rate for rate in rates if rate.label == focus]
    return {"": _counted([place(rate.value) for rate in shown], shown)}


def _highest(
    by_value: Sequence[Sequence[Rate]], overall: Sequence[Rate], focus: str
) -> tuple[list[str], dict[str, charts.Series]]:
    """Each column's value whose rate is most surely high, and then the rate of all records."""
    columns = [[rate for rate in rates if rate.label == focus] for rates in by_value]
    # A value that lies in one cluster has an interval of 0 to 1, and says nothing.
    common = [
        [one for one in rates if one.records >= _LEAST_PLOTTED_RECORDS and one.high - one.low < 1]
        for rates in columns
    ]
    highest = [max(rates, key=lambda rate: rate.low) for rates in common if len(rates) > 1]
    shown = sorted(highest, key=lambda rate: -rate.low)[:_PLOTTED_COLUMNS]
    if not shown:
        return [], {}
    series = {
        "with this value": _counted(range(len(shown)), shown),
        "all records": _counted([len(shown)], overall),
    }
    return [*(f"{rate.column}: {rate.value}" for rate in shown), "all records"], series
