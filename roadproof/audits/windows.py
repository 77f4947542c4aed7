"""When a feed changes how it uses the label, and the steady windows between those changes."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

import numpy as np
from numpy.typing import NDArray

from roadproof.audits.contrast import least_odds_ratio
from roadproof.audits.readings import shortened
from roadproof.audits.scales import Calendar, Scale
from roadproof.audits.subject import Audited
from roadproof.findings import Finding
from roadproof.words import percent

# Seasons and safer roads move a share's odds by up to about two; a new rule moves them far more.
_CHANGE_ODDS_RATIO = 4
_LEAST_CHANGE = 0.01
_QUOTED = 3


@dataclass(frozen=True)
class Window:
    """Whole months in which one feed uses the label in one way."""

    feed: str
    first_day: datetime.date
    last_day: datetime.date
    records: int
    change: str | None
    """What changed at its start. NULL for a feed's first window."""
    proposed: bool = False

    @property
    def months(self) -> tuple[int, int]:
        """Its first and last month numbers."""
        first, last = (day.year * 12 + day.month - 1 for day in (self.first_day, self.last_day))
        return first, last


def feed_windows(scales: Sequence[Scale], calendar: Calendar) -> list[Window]:
    """Every feed's windows, in order of time."""
    windows = []
    for feed, name in enumerate(calendar.feeds if scales else ()):
        totals = np.max([scale.totals[feed, :-1] for scale in scales], axis=0)
        filled = np.flatnonzero(totals)
        if not len(filled):
            continue
        edges = [0, *_cuts(scales, feed, filled), len(filled)]
        spans = [filled[start:stop] for start, stop in pairwise(edges)]
        for before, span in zip([None, *spans], spans, strict=False):
            first, after = _first_day(calendar.months[span[0]]), calendar.months[span[-1]] + 1
            last = _first_day(after) - datetime.timedelta(days=1)
            change = None if before is None else _change(scales, feed, before, span)
            windows.append(Window(name, first, last, int(totals[span].sum()), change))
    return windows


def best_window(windows: Sequence[Window]) -> Window | None:
    """The one with the most records. A scale that a feed has since abandoned counts for half."""
    latest = {window.feed: window for window in windows}
    return max(windows, key=lambda one: one.records * (1 + (one is latest[one.feed])), default=None)


def scale_findings(windows: Sequence[Window], audited: Audited) -> Iterator[Finding]:
    """A finding for each of the three largest feeds that change, with their latest changes."""
    changed = groupby((one for one in windows if one.change), key=lambda one: one.feed)
    for feed, group in islice(changed, _QUOTED):
        changes = [f"From {one.first_day:%Y-%m}, {one.change}." for one in group]
        if len(changes) > _QUOTED:
            changes[:-_QUOTED] = [f"The last {_QUOTED} of {len(changes)} changes follow."]
        where = f" in {shortened(feed)}" if audited.feed else ""
        yield Finding(
            "label_scale_change",
            "warning",
            feed if audited.feed else "label",
            " ".join([f"The label changes scale{where}.", *changes]),
            "Labels from either side of a change do not mean the same thing. Start the study's "
            "population after the last change, or merge the grades that it affects.",
        )


def window_finding(window: Window, audited: Audited) -> Finding:
    """The proposal to keep to this window."""
    feed = f"{audited.feed} = {shortened(window.feed)}, " if audited.feed else ""
    return Finding(
        "consistent_window",
        "note",
        audited.feed or str(audited.date),
        f"The best window in which the label is consistent is {feed}{window.first_day} to "
        f"{window.last_day}: {window.records:,} unsealed records, with no change of scale found.",
        "Make it the study's population, if it is not already. Sealed records were not examined.",
    )


def _first_day(month: int) -> datetime.date:
    return datetime.date(month // 12, month % 12 + 1, 1)


def _cuts(scales: Sequence[Scale], feed: int, months: NDArray[np.intp]) -> list[int]:
    """Positions in `months` at which the scale changes, by binary segmentation.

    Of the cuts that make a material change, it takes the likeliest and then looks on each side.
    """
    from scipy.special import xlogy

    if len(months) < 2:
        return []
    likelihood, material = np.zeros(len(months) - 1), np.zeros(len(months) - 1, bool)
    for scale in scales:
        running = scale.hits[feed, months].cumsum(axis=0)
        before, after = running[:-1], running[-1] - running[:-1]
        material |= _material_changes(scale, before, after).any(axis=1)
        for side in (before[:, scale.single], after[:, scale.single]):
            shares = side / np.maximum(side.sum(axis=1, keepdims=True), 1)
            likelihood += xlogy(side, shares).sum(axis=1)
    if not material.any():
        return []
    cut = 1 + int(np.where(material, likelihood, -np.inf).argmax())
    later = (cut + one for one in _cuts(scales, feed, months[cut:]))
    return [*_cuts(scales, feed, months[:cut]), cut, *later]


def _material_changes(
    scale: Scale, before: NDArray[np.int64], after: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which outcomes' odds surely change fourfold, and their shares by a point."""
    sizes = [side[..., scale.single].sum(axis=-1, keepdims=True) for side in (before, after)]
    odds = least_odds_ratio(before, sizes[0], after, sizes[1], scale.hits.size)
    change = np.abs(before / np.maximum(sizes[0], 1) - after / np.maximum(sizes[1], 1))
    return (odds >= _CHANGE_ODDS_RATIO) & (change >= _LEAST_CHANGE)


def _change(
    scales: Sequence[Scale], feed: int, before: NDArray[np.intp], after: NDArray[np.intp]
) -> str:
    """In words, the two values whose shares change by the largest factor.

    Values that change by one factor are the same move, told by another name or by its complement.
    """
    moves: dict[float, str] = {}
    for scale in scales:
        old, new = (scale.hits[feed, span].sum(axis=0) for span in (before, after))
        was, now = old[scale.single].sum(), new[scale.single].sum()
        odds = least_odds_ratio(old, was, new, now, tests=1)
        for one in sorted(np.flatnonzero(scale.single), key=(old + new).__getitem__):
            shares = f"from {percent(old[one], was)} to {percent(new[one], now)}"
            moves.setdefault(float(f"{odds[one]:.6g}"), f"{scale.outcomes[one]} goes {shares}")
    largest, *others = sorted(moves, reverse=True)[:2]
    told = [largest, *(odds for odds in others if odds >= _CHANGE_ODDS_RATIO)]
    return " and ".join(moves[odds] for odds in told)
