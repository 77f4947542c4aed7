"""Plots of a search, an ablation and a learning curve."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from roadproof.metrics.names import LOWER_IS_BETTER
from roadproof.metrics.plots import mark_optimistic
from roadproof.models.contrasts import METRICS
from roadproof.plots import PALETTE, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from roadproof.models.ablation import Ablation
    from roadproof.models.curve import CurvePoint
    from roadproof.models.search import Trial

_GREY = PALETTE[-1]
_TESTS = {
    "alone": ("o", "alone, over the class shares"),
    "added": ("s", "added to the other features"),
    "permuted": ("^", "over a shuffled copy of itself"),
}


def plot_search(trials: Sequence["Trial"]) -> "Figure":
    """One family's trials in order, and the best so far."""
    drawn, (axis,) = figure()
    for state, marker, label in (
        ("complete", "o", "complete"),
        ("pruned", "x", "pruned, estimated"),
    ):
        if shown := [trial for trial in trials if trial.state == state]:
            axis.plot(
                [one.number for one in shown], [one.value for one in shown], marker, label=label
            )
    leaders = [max(trials[: trial.number], key=lambda one: one.merit) for trial in trials]
    numbers, values = [trial.number for trial in trials], [trial.value for trial in leaders]
    axis.step(numbers, values, where="post", color=_GREY, zorder=1, label="best so far")
    axis.locator_params(axis="x", integer=True, min_n_ticks=1)
    axis.set(
        title=f"Search of the {trials[0].family} family",
        xlabel="Trial (the first has the library's defaults)",
        ylabel=_labelled(trials[0].metric),
    )
    return _finished(drawn, axis)


def plot_ablation(rows: Sequence["Ablation"]) -> "Figure":
    """Each block's gain in each test, with 95% intervals. Right is better in every panel."""
    blocks = list(dict.fromkeys(row.block for row in rows))
    drawn, axes = figure(panels=len(METRICS), height=1.6 + 0.55 * len(blocks))
    for axis, metric in zip(axes, METRICS, strict=True):
        sign = -1 if metric in LOWER_IS_BETTER else 1
        for step, (test, (marker, label)) in enumerate(_TESTS.items(), -1):
            shown = [row for row in rows if (row.metric, row.test) == (metric, test) and row.valid]
            heights = [blocks.index(row.block) + 0.22 * step for row in shown]
            (points,) = axis.plot(
                [sign * row.difference for row in shown], heights, marker, label=label
            )
            ends = [sign * row.low for row in shown], [sign * row.high for row in shown]
            axis.hlines(heights, *ends, color=points.get_color())
        axis.axvline(0, color=_GREY, zorder=1)
        axis.set_yticks(range(len(blocks)), blocks)
        axis.locator_params(axis="x", nbins=5)
        axis.set(
            xlabel=f"{'Fall' if sign < 0 else 'Rise'} in {_words(metric)}",
            ylim=(max(len(blocks), 1) - 0.5, -0.5),
        )
    return _finished(drawn, axes[0])


def plot_curve(points: Sequence["CurvePoint"]) -> "Figure":
    """Scores by training size. A bar that misses the dashed line shows that more records helped."""
    drawn, axes = figure(panels=len(METRICS))
    for axis, metric in zip(axes, METRICS, strict=True):
        shown = [point for point in points if point.metric == metric and point.valid]
        sizes = [point.training_rows for point in shown]
        axis.plot(
            sizes, [one.value for one in shown], "o-", label="score, with its paired 95% interval"
        )
        lows, highs = (
            [one.reference + one.low for one in shown],
            [one.reference + one.high for one in shown],
        )
        axis.vlines(sizes, lows, highs)
        if shown:
            axis.axhline(shown[0].reference, color=_GREY, linestyle="--", label="all records")
            axis.set_xscale("log")
        axis.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axis.minorticks_off()
        axis.set(xlabel="Training records", ylabel=_labelled(metric))
    return _finished(drawn, axes[0])


def _words(metric: str) -> str:
    return metric.replace("_", " ").replace("mcc", "MCC")


def _labelled(metric: str) -> str:
    return f"{_words(metric)} ({'lower' if metric in LOWER_IS_BETTER else 'higher'} is better)"


def _finished(drawn: "Figure", axis: Any) -> "Figure":
    entries = axis.get_legend_handles_labels()
    drawn.legend(*entries, loc="outside lower center", ncols=3, frameon=False)
    return mark_optimistic(drawn)
