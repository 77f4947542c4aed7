"""Plots of calibration, selective prediction and scores."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from roadproof.metrics.names import LOWER_IS_BETTER
from roadproof.plots import PALETTE, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from roadproof.metrics.reliability import Bin
    from roadproof.metrics.scores import Score
    from roadproof.metrics.selective import Selection

_GREY = PALETTE[-1]


def plot_reliability(bins: Sequence["Bin"], label: str = "the focus class") -> "Figure":
    """Observed against predicted rates, a panel for each binning."""
    drawn, axes = figure(panels=2, height=3.8)
    for axis, binning in zip(axes, ("equal_width", "equal_mass"), strict=True):
        shown = [one for one in bins if one.binning == binning]
        predicted, observed = [one.predicted for one in shown], [one.observed for one in shown]
        top = 1.05 * max((max(one.predicted, one.high) for one in shown), default=1)
        axis.axline((0, 0), slope=1, linestyle="--", color=_GREY, label="perfect calibration")
        axis.vlines(predicted, [one.low for one in shown], [one.high for one in shown])
        axis.plot(predicted, observed, "o-", markersize=4, label="observed, with 95% interval")
        axis.set(
            title=f"{binning.replace('_', '-').capitalize()} bins",
            xlabel=f"Predicted probability of {label}",
            ylabel="Observed share",
            xlim=(0, top),
            ylim=(0, top),
        )
    drawn.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    return drawn


def plot_risk_coverage(curve: Sequence["Selection"]) -> "Figure":
    """The error rate and macro F1 of the rows that are kept, by the share that is kept."""
    drawn, (errors, f1) = figure(panels=2)
    coverage = [one.coverage for one in curve]
    errors.plot(coverage, [one.risk for one in curve], ".-", markersize=3)
    errors.set(title="Risk", ylabel="Error rate of the kept rows", ylim=(0, None))
    f1.plot(coverage, [one.macro_f1 for one in curve], ".-", markersize=3)
    f1.set(title="Macro F1", ylabel="Macro F1 of the kept rows", ylim=(0, 1.02))
    for axis in (errors, f1):
        axis.set(xlabel="Coverage: share of rows kept, most confident first", xlim=(0, 1.02))
    return drawn


def plot_scores(rows: Sequence[tuple[str, "Score"]]) -> "Figure":
    """Named models from the top down, a panel for each metric. Invalid figures are not drawn."""
    names = list(dict.fromkeys(name for name, _ in rows))
    metrics = list(dict.fromkeys(score.metric for _, score in rows))
    drawn, axes = figure(panels=max(len(metrics), 1), height=1.1 + 0.34 * max(len(names), 1))
    for axis, metric in zip(axes, metrics, strict=False):
        scores = [(names.index(name), score) for name, score in rows if score.metric == metric]
        for place, score in scores:
            _draw_score(axis, place, score)
        baselines = {score.baseline for _, score in scores if score.baseline is not None}
        if len(baselines) == 1:
            meaning = "majority rule" if metric == "accuracy" else "base rate"
            axis.axvline(*baselines, linestyle="--", color=_GREY, label=meaning, zorder=1)
            axis.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
        better = "lower" if metric in LOWER_IS_BETTER else "higher"
        axis.set_xlabel(f"{metric}, with 95% interval ({better} is better)")
        axis.set_yticks(range(len(names)), names if axis is axes[0] else [""] * len(names))
        axis.set_ylim(len(names) - 0.5, -0.7)
        axis.margins(x=0.08)
        axis.locator_params(axis="x", nbins=6)
    return drawn


def mark_optimistic(drawn: "Figure") -> "Figure":
    """A plot travels without its table, so it says this itself."""
    drawn.suptitle("Optimistic: the same records helped to choose the model", fontsize=8)
    return drawn


def _draw_score(axis: Any, place: int, score: "Score") -> None:
    if not score.valid or math.isnan(score.value):
        where = axis.get_yaxis_transform()
        note = axis.text(
            0.02, place, score.reason, transform=where, va="center", fontsize=7.5, clip_on=True
        )
        note.set_in_layout(False)
        return
    axis.hlines(place, score.low, score.high, color=PALETTE[0], linewidth=2)
    axis.plot(score.value, place, "o", color=PALETTE[0])
    axis.annotate(
        f"{score.value:.3f}",
        (score.value, place),
        (0, 5),
        textcoords="offset points",
        ha="center",
        fontsize=7.5,
    )
