"""Whether the label says who reported a crash, and when, more than what happened."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from roadproof.audits import charts
from roadproof.audits.contrast import least_odds_ratio
from roadproof.audits.feed_signs import FeedSign, feed_signs, sign_findings
from roadproof.audits.readings import shortened
from roadproof.audits.rows import month_name, records
from roadproof.audits.scales import Calendar, Scale, calendar_of, read_scales
from roadproof.audits.subject import Audit, Audited, Plots
from roadproof.audits.windows import (
    Window,
    best_window,
    feed_windows,
    scale_findings,
    window_finding,
)
from roadproof.findings import Finding
from roadproof.metrics.rates import wilson
from roadproof.tables import table_of
from roadproof.words import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRACKING_ODDS_RATIO = 1.5
_LEAST_GAP = 0.005


@dataclass(frozen=True)
class FeedShare:
    """An outcome's share in one feed and period (`all`, or a year), with its Wilson interval."""

    feed: str
    period: str
    outcome: str
    records: int
    count: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class _Gap:
    """The outcome whose share differs most between two feeds, given as indices."""

    scale: Scale
    outcome: int
    feeds: tuple[int, int]
    size: float


def audit_reporter(audited: Audited) -> Audit:
    """Compares feeds and periods on every unsealed record. Without a feed column there is one."""
    with records(audited, development=False) as rows:
        calendar = calendar_of(rows)
        scales = read_scales(rows, calendar)
        signs = feed_signs(rows, calendar.feed, calendar.feeds)

    windows = feed_windows(scales, calendar)
    best = best_window(windows)
    periods = {"Overall": np.ones(len(calendar.months) + 1, bool)} | _years_of(best, calendar)
    gaps = {name: gap for name, months in periods.items() if (gap := _widest_gap(scales, months))}

    findings = [_tracking_finding(audited, gaps, periods, calendar)] if gaps else []
    findings += scale_findings(windows, audited)
    proposed = best if findings else None
    if proposed:
        findings.append(window_finding(proposed, audited))
    findings += sign_findings(signs, "warning" if gaps else "note")

    tables = {
        "label_by_feed": table_of(FeedShare, _shares(scales, calendar)),
        "feed_windows": table_of(Window, [replace(w, proposed=w is proposed) for w in windows]),
        "feed_signs": table_of(FeedSign, signs),
    }
    plots: Plots = {
        "label_by_feed": _share_plot(audited, scales, list(gaps.values()), calendar, proposed),
        "feed_signs": partial(
            charts.ranking,
            "How well each column alone identifies the feed",
            "ROC-AUC, out of fold (0.5 is chance)",
            [charts.Bar(sign.column, sign.auc, sign.identifies) for sign in signs],
            "identifies the feed",
        ),
    }
    return Audit(findings, tables, plots)


def _years_of(window: Window | None, calendar: Calendar) -> dict[str, NDArray[np.bool_]]:
    """The window's months from its first January, by name; nothing if it spans all of them."""
    if window is None or window.months == (calendar.months[0], calendar.months[-1]):
        return {}
    first, last = window.months
    january = -(-first // 12) * 12
    start, name = (january, january // 12) if january <= last else (first, month_name(first))
    inside = [start <= month <= last for month in calendar.months]
    return {f"From {name} to {month_name(last)}": np.array([*inside, False])}


def _widest_gap(scales: Sequence[Scale], months: NDArray[np.bool_]) -> _Gap | None:
    """The widest of the sure gaps between a feed and the largest one in these months."""
    tests = sum(scale.hits[:, 0].size for scale in scales)
    gaps = []
    for scale in scales:
        hits = scale.hits[:, months].sum(axis=1)
        totals = scale.totals[:, months].sum(axis=1, keepdims=True)
        main = int(totals.argmax())
        odds = least_odds_ratio(hits, totals, hits[main], totals[main], tests)
        shares = hits / np.maximum(totals, 1)
        sizes = np.abs(shares - shares[main])
        sizes *= (odds >= _TRACKING_ODDS_RATIO) & (sizes >= _LEAST_GAP) & scale.headline
        feed, outcome = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
        if sizes[feed, outcome]:
            gaps.append(_Gap(scale, outcome, (main, feed), float(sizes[feed, outcome])))
    return max(gaps, key=lambda gap: round(gap.size, 9), default=None)


def _tracking_finding(
    audited: Audited,
    gaps: dict[str, _Gap],
    periods: dict[str, NDArray[np.bool_]],
    calendar: Calendar,
) -> Finding:
    sentences = [f"The label tracks {audited.feed}."]
    for period, gap in gaps.items():
        hits = gap.scale.hits[:, periods[period], gap.outcome].sum(axis=1)
        totals = gap.scale.totals[:, periods[period]].sum(axis=1)
        quoted = dict.fromkeys([*gap.feeds, *np.argsort(-totals, kind="stable")[:3].tolist()])
        shares = ", ".join(
            f"{percent(hits[feed], totals[feed])} of {totals[feed]:,} in "
            + shortened(calendar.feeds[feed])
            for feed in quoted
            if totals[feed]
        )
        sentences.append(f"{period}, {gap.scale.outcomes[gap.outcome]} is {shares}.")
    remedy = (
        "Unless their roads really differ so much, the feeds grade differently, and a model "
        "would learn who reported. Restrict the study's population to one feed."
    )
    return Finding("label_tracks_feed", "warning", str(audited.feed), " ".join(sentences), remedy)


def _shares(scales: Sequence[Scale], calendar: Calendar) -> Iterator[FeedShare]:
    years = np.array([*(month // 12 for month in calendar.months), -1])
    periods = {"all": years >= -1} | {str(year): years == year for year in np.unique(years[:-1])}
    for scale in scales:
        for period, months in periods.items():
            hits, totals = scale.hits[:, months].sum(axis=1), scale.totals[:, months].sum(axis=1)
            low, high = wilson(hits, totals[:, None])
            for (feed, outcome), count in np.ndenumerate(hits):
                if total := int(totals[feed]):
                    names = calendar.feeds[feed], period, scale.outcomes[outcome]
                    ends = float(low[feed, outcome]), float(high[feed, outcome])
                    yield FeedShare(*names, total, int(count), count / total, *ends)


def _share_plot(
    audited: Audited,
    scales: Sequence[Scale],
    gaps: Sequence[_Gap],
    calendar: Calendar,
    proposed: Window | None,
) -> Callable[[], "Figure"]:
    """The outcome that differs most between feeds or, where none does, the focus class.

    Ordered grades stand in for classes that merge none of them, and then it is the upper grades.
    """
    if not scales:
        return partial(charts.lines, "The label by feed and month", "", {})
    scale, focus = scales[-1], f"label '{audited.focus}'"
    outcome = scale.outcomes.index(focus) if focus in scale.outcomes else -1
    if gaps:
        scale, outcome = gaps[-1].scale, gaps[-1].outcome
    title = f"Share of {scale.outcomes[outcome]} by feed"
    measure = "% of the feed's records, with 95% intervals"
    hits, totals = scale.hits[..., outcome], scale.totals
    if len(calendar.months) < 2:
        names = calendar.feeds[:20]
        shares = charts.Series.counted(range(len(names)), hits[:20].sum(1), totals[:20].sum(1))
        return partial(charts.dots, title, measure, names, {"": shares})
    series = {
        name: charts.Series.counted(calendar.months, hits[feed, :-1], totals[feed, :-1], least=10)
        for feed, name in enumerate(calendar.feeds[:4])
    }
    window = proposed.months if proposed else None
    return partial(charts.lines, f"{title} and month", measure, series, window=window)
