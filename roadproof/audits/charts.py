"""The few kinds of plot that audits draw. They take plain figures and no connection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadproof.audits.readings import shortened
from roadproof.audits.rows import month_name
from roadproof.metrics.rates import ratio, wilson
from roadproof.plots import PALETTE, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 20
_MARKERS = "os^Dv<>P"


@dataclass(frozen=True)
class Bar:
    name: str
    length: float
    marked: bool = False


@dataclass(frozen=True)
class Series:
    """Shares along an axis, with the ends of their intervals. NaN leaves a gap."""

    at: NDArray[np.integer]
    share: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def counted(cls, at: ArrayLike, hits: ArrayLike, total: ArrayLike, least: int = 1) -> Self:
        """Shares with 95% Wilson intervals, and gaps where there are under `least` records."""
        gap = np.where(np.less(total, least), np.nan, 0)
        low, high = wilson(hits, total)
        return cls(np.asarray(at), ratio(hits, total) + gap, low + gap, high + gap)


def ranking(title: str, measure: str, bars: Sequence[Bar], mark: str) -> "Figure":
    """The longest bars. Marked ones come first, hatched, and `mark` says what that means."""
    shown = sorted(bars, key=lambda bar: (not bar.marked, -bar.length))[:_MOST_BARS]
    drawn, axis = _titled(title, bool(shown), _height(len(shown)))
    for marked in (True, False):
        places = [place for place, bar in enumerate(shown) if bar.marked == marked]
        if places:
            lengths = [shown[place].length for place in places]
            style = {"hatch": "//", "label": mark} if marked else {}
            patches = axis.barh(places, lengths, color=PALETTE[marked], **style)
            texts = [f"{one:,}" if isinstance(one, int) else f"{one:.2f}" for one in lengths]
            axis.bar_label(patches, texts, padding=3, fontsize=8)
    _name_rows(axis, [bar.name for bar in shown])
    axis.set_xlabel(measure)
    axis.margins(x=0.08)
    axis.set_xlim(left=0)
    return _with_legend(drawn, axis)


def dots(title: str, measure: str, names: Sequence[str], series: Mapping[str, Series]) -> "Figure":
    """Shares with their intervals, on named rows. `Series.at` indexes `names`."""
    drawn, axis = _titled(title, bool(names), _height(len(names) * max(1, 0.6 * len(series))))
    for index, (name, one) in enumerate(series.items()):
        at = one.at + 0.5 * ((index + 0.5) / len(series) - 0.5)
        colour = PALETTE[index % len(PALETTE)]
        axis.hlines(at, 100 * one.low, 100 * one.high, color=colour, linewidth=1)
        marker = _MARKERS[index % len(_MARKERS)]
        axis.plot(100 * one.share, at, marker, color=colour, markersize=4, label=_legend(name))
    _name_rows(axis, names)
    axis.set_xlabel(measure)
    return _with_legend(drawn, axis)


def lines(
    title: str,
    measure: str,
    series: Mapping[str, Series],
    along: str = "month",
    window: tuple[int, int] | None = None,
) -> "Figure":
    """Shares with their intervals along month numbers or, for any other `along`, plain numbers."""
    from matplotlib.ticker import MaxNLocator, MultipleLocator

    drawn, axis = _titled(title, any(len(one.at) for one in series.values()), 3.6)
    for (name, one), marker in zip(series.items(), _MARKERS, strict=False):
        (line,) = axis.plot(one.at, 100 * one.share, f"{marker}-", ms=3, lw=1, label=_legend(name))
        axis.fill_between(one.at, 100 * one.low, 100 * one.high, fc=line.get_color(), alpha=0.15)
    if window:
        span = (window[0] - 0.5, window[1] + 0.5)
        axis.axvspan(*span, color=PALETTE[-1], alpha=0.2, lw=0, label="proposed window")
    axis.xaxis.set_major_locator(MaxNLocator(9, integer=True, steps=[1, 2, 3, 6, 10]))
    if along == "month":
        if (years := np.ptp(axis.get_xlim()) / 12) > 3:
            axis.xaxis.set_major_locator(MultipleLocator(12 * np.ceil(years / 9)))
        axis.xaxis.set_major_formatter(lambda number, _: month_name(round(number)))
    axis.set(xlabel=along, ylabel=measure, ylim=(0, None))
    return _with_legend(drawn, axis)


def _titled(title: str, anything: bool, height: float) -> tuple["Figure", Any]:
    drawn, (axis,) = figure(height=height if anything else 1.2)
    drawn.suptitle(shortened(title, 95))
    if not anything:
        axis.text(0.5, 0.5, "Nothing to show", ha="center", transform=axis.transAxes)
        axis.set_axis_off()
    return drawn, axis


def _height(rows: float) -> float:
    return 1.5 + 0.22 * rows


def _name_rows(axis: Any, names: Sequence[str]) -> None:
    axis.set_yticks(range(len(names)), [shortened(name, 48) for name in names])
    axis.set_ylim(len(names) - 0.4, -0.6)


def _legend(name: str) -> str:
    # Matplotlib drops from the legend any label that starts with an underscore.
    return f" {shortened(name, 30)}" if name else "_"


def _with_legend(drawn: "Figure", axis: Any) -> "Figure":
    if axis.axison and axis.get_legend_handles_labels()[0]:
        drawn.legend(loc="outside lower center", ncols=4, frameon=False)
    return drawn
