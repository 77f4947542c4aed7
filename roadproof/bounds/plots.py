"""A plot for each analysis. Invalid figures are left out, and an empty panel says why."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from roadproof.bounds.analysis import Analysis
from roadproof.plots import PALETTE, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 20

_BLUE, _ORANGE, _GREEN, _GREY = PALETTE[0], PALETTE[1], PALETTE[2], PALETTE[-1]
_CURVES = {
    "in_sample": ("in-sample envelope: no rule on cells does better", _GREY, "--"),
    "reference": ("reference model, out of fold", _BLUE, "-"),
    "held_out_cells": ("cells' rates, held out", _ORANGE, ":"),
}
_MARKS = {
    "majority_accuracy": "majority rule",
    "reference_accuracy": "reference model",
    "shuffled_ceiling": "ceiling, shuffled labels",
    "in_sample_ceiling": "in-sample ceiling",
    "entropy_plug_in": "plug-in",
    "entropy_reference": "reference model",
    "entropy_label": "class shares alone",
    "entropy_held_out": "held-out cells",
}


def plots(analysis: Analysis) -> dict[str, "Figure"]:
    """Figures under the names of the tables that they show."""
    focus = f"“{_short(analysis.classes[analysis.focus])}”"
    drawn = {}

    def add(name: str, title: str, *panels: Callable[[Any, Analysis], None]) -> None:
        rows = [analysis["best_accuracy_low"]] if name == "bounds" else getattr(analysis, name)
        reasons = [getattr(row, "reason", None) for row in rows]
        if None in reasons:
            drawn[name], axes = figure(len(panels), height=4.2)
            for axis, panel in zip(axes, panels, strict=True):
                panel(axis, analysis)
        else:
            drawn[name], (axis,) = figure(height=1.2)
            why = reasons[0] if reasons else "the table has no rows"
            axis.set_axis_off()
            axis.text(0.5, 0.5, textwrap.fill(f"Nothing to show ({why}).", 90), ha="center")
        drawn[name].suptitle(title, fontweight="bold")

    add("bounds", "How well anything could predict the label", _accuracy, _entropy)
    add("ceilings", "In-sample ceiling, beside shuffled labels", _ceilings)
    add("look_up_rules", "Look-up rules on records with a precedent", _look_up)
    add("frontier", f"Precision and recall available for {focus}", _frontier)
    add("locality_lifts", f"How often neighbours of {focus} share its class", _lifts)
    add("locality_by_feature", f"Neighbours of {focus} that differ in one feature", _feature_lifts)
    add("block_agreement", "Agreement of records that differ only inside a block", _blocks)
    add("feature_ranking", "What each feature tells alone", _ranking)
    add("resolution", "Cells as features are added, best first", _information, _lone_share)
    add("permutation_tests", "Observed figures against shuffled labels", _tests)
    add("disagreeing_cells", "The largest cells whose records disagree", _disagreeing)
    return drawn


def _short(text: str) -> str:
    return text if len(text) <= 32 else text[:31] + "…"


def _valid(rows: Sequence[Any]) -> list[Any]:
    return [row for row in rows if row.valid]


def _name_rows(axis: Any, names: Sequence[str]) -> None:
    axis.set_yticks(range(len(names)), names)
    margin = max(0.6, (5 - len(names)) / 2)
    axis.set_ylim(len(names) - 1 + margin, -margin)
    axis.grid(axis="y", visible=False)


def _legend(axis: Any) -> None:
    axis.figure.legend(loc="outside lower center", ncols=3, frameon=False)


def _interval(axis: Any, analysis: Analysis, low: str, high: str, marks: Sequence[str]) -> str:
    ends = analysis[low].value, analysis[high].value
    axis.axvspan(*ends, color=_BLUE, alpha=0.15, linewidth=0)
    for row, quantity in enumerate(marks):
        value = analysis[quantity].value
        axis.plot(value, row, "o", color=_BLUE)
        axis.annotate(f"{value:.3f}", (value, row), (0, 6), textcoords="offset points", ha="center")
    _name_rows(axis, [_MARKS[quantity] for quantity in marks])
    axis.margins(x=0.1)
    return f"{ends[0]:.3f} to {ends[1]:.3f}"


def _accuracy(axis: Any, analysis: Analysis) -> None:
    marks = [quantity for quantity in _MARKS if "entropy" not in quantity]
    span = _interval(axis, analysis, "best_accuracy_low", "best_accuracy_high", marks)
    axis.set(title=f"Best accuracy: {span}", xlabel="accuracy (95% interval shaded)")


def _entropy(axis: Any, analysis: Analysis) -> None:
    marks = [quantity for quantity in _MARKS if "entropy" in quantity]
    span = _interval(axis, analysis, "entropy_lower", "entropy_upper", marks)
    axis.set(title=f"Entropy left: {span}", xlabel="bits a record (95% interval shaded)")


def _ceilings(axis: Any, analysis: Analysis) -> None:
    rows = _valid(analysis.ceilings)
    axis.plot([row.ceiling for row in rows], "o-", label="real labels")
    axis.plot([row.shuffled for row in rows], "s--", color=_GREY, label="shuffled labels")
    axis.set_xticks(range(len(rows)), [f"{row.least_size}\n({row.records:,})" for row in rows])
    axis.set(xlabel="least records in a cell (records covered)", ylabel="accuracy")
    # In sparse cells both are all but 1, and a fitted axis would make a gulf of the difference.
    low, high = axis.get_ylim()
    axis.set_ylim(min(low, high - 0.1), high + 0.005)
    _legend(axis)


def _look_up(axis: Any, analysis: Analysis) -> None:
    rows = _valid(analysis.look_up_rules)
    at = np.arange(len(rows))
    rule = axis.barh(at - 0.15, [row.value for row in rows], 0.3, label="look-up rule")
    constant = [row.constant for row in rows]
    for bars in rule, axis.barh(at + 0.15, constant, 0.3, color=_GREY, label="constant rule"):
        axis.bar_label(bars, fmt="%.3f", padding=3)
    _name_rows(axis, [row.metric.replace("_", " ") for row in rows])
    axis.set(xlim=(0, 1.08), xlabel=f"score on {rows[0].coverage:.0%} of the records")
    _legend(axis)


def _frontier(axis: Any, analysis: Analysis) -> None:
    for name, (label, colour, line) in _CURVES.items():
        points = [point for point in _valid(analysis.frontier) if point.curve == name]
        if points:
            recall, precision = [p.recall for p in points], [p.precision for p in points]
            if name == "in_sample":
                recall, precision = [0, *recall], [precision[0], *precision]
            marker = "o" if len(points) < 20 else ""
            axis.plot(recall, precision, marker + line, color=colour, label=label, markersize=4)
    axis.axhline(analysis.base_rate, color="black", linewidth=0.8, label="base rate")
    if analysis.base_rate < 0.05:
        axis.set_yscale("log")
        axis.set_ylim(analysis.base_rate / 2, 1.3)
        axis.yaxis.set_major_formatter("{x:g}")
        axis.tick_params(which="minor", labelleft=False)
    axis.set(xlim=(0, 1.02), xlabel="recall", ylabel="precision")
    axis.figure.legend(loc="outside lower center", ncols=2, frameon=False)


def _lifts(axis: Any, analysis: Analysis) -> None:
    rows = _valid(analysis.locality_lifts)
    axis.plot([row.distance for row in rows], [row.lift for row in rows], "o-")
    axis.axhline(1, color="black", linewidth=0.8)
    axis.locator_params(axis="x", integer=True, min_n_ticks=1)
    sampled = " (pairs sampled from 2 on)" if any(row.sampled for row in rows) else ""
    axis.set(xlabel=f"features that differ{sampled}", ylabel="lift over the base rate")


def _feature_lifts(axis: Any, analysis: Analysis) -> None:
    rows = sorted(_valid(analysis.locality_by_feature), key=lambda row: row.lift)[:MOST_BARS]
    axis.barh(range(len(rows)), [row.lift for row in rows], 0.6)
    axis.axvline(1, color="black", linewidth=0.8)
    _name_rows(axis, [_short(row.feature) for row in rows])
    axis.set_xlabel("lift over the base rate")


def _blocks(axis: Any, analysis: Analysis) -> None:
    rows = _valid(analysis.block_agreement)
    at, ranges = range(len(rows)), [(row.control_low, row.control_high) for row in rows]
    axis.hlines(at, *zip(*ranges, strict=True), _GREY, linewidth=8, label="random blocks: range")
    axis.plot([row.control_mean for row in rows], at, "k|", markersize=12, label="their mean")
    axis.plot([row.agreement for row in rows], at, "o", color=_ORANGE, label="the block")
    _name_rows(axis, [_short(row.block) for row in rows])
    axis.set_xlabel("share of pairs with one label (lower: the block matters more)")
    _legend(axis)


def _ranking(axis: Any, analysis: Analysis) -> None:
    rows = _valid(analysis.feature_ranking)[:MOST_BARS]
    axis.barh(range(len(rows)), [row.information for row in rows], 0.6)
    _name_rows(axis, [_short(row.feature) for row in rows])
    axis.set_xlabel("held-out information (bits a record)")


def _by_rank(axis: Any, analysis: Analysis, figure_name: str, label: str, colour: str) -> None:
    rows = _valid(analysis.resolution)
    values = [getattr(row, figure_name) for row in rows]
    axis.plot([row.rank for row in rows], values, "o-", color=colour, markersize=4)
    axis.axhline(0, color="black", linewidth=0.8)
    axis.locator_params(axis="x", integer=True, min_n_ticks=1)
    axis.set(xlabel="features", ylabel=label)


def _information(axis: Any, analysis: Analysis) -> None:
    _by_rank(axis, analysis, "information", "held-out information (bits a record)", _BLUE)


def _lone_share(axis: Any, analysis: Analysis) -> None:
    _by_rank(axis, analysis, "lone_share", "share of records alone in their cell", _GREEN)


def _tests(axis: Any, analysis: Analysis) -> None:
    rows = _valid(analysis.permutation_tests)
    names = []
    for at, row in enumerate(rows):
        # The statistics have different units, so each is drawn on a scale of its own.
        marks = np.array([row.null_low, row.null_high, row.observed])
        low, high, observed = (marks - marks.min()) / (np.ptp(marks) or 1)
        first = at == 0
        shuffled = "shuffled labels: middle 95%" if first else None
        axis.hlines(at, low, high, _GREY, linewidth=8, label=shuffled)
        axis.plot(observed, at, "o", color=_ORANGE, label="observed" if first else None)
        for place, value, above in ((low + high) / 2, row.null_mean, -16), (observed, marks[2], 8):
            text = f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
            axis.annotate(text, (place, at), (0, above), textcoords="offset points", ha="center")
        names.append(f"{row.statistic.replace('_', ' ')}\np = {row.p_value:.3f}")
    _name_rows(axis, names)
    axis.set(xticks=[], xlim=(-0.1, 1.1), xlabel="each row has its own scale")
    _legend(axis)


def _disagreeing(axis: Any, analysis: Analysis) -> None:
    counts = np.array([cell.counts for cell in analysis.disagreeing_cells])
    ranks = np.arange(len(counts)) + 1
    starts = counts.cumsum(axis=1) - counts
    shown = np.flatnonzero(counts.any(axis=0))
    bars = [
        axis.bar(ranks, counts[:, j], bottom=starts[:, j], hatch="/" * (j // len(PALETTE)))
        for j in shown
    ]
    axis.set(xticks=ranks, xlabel="rank in the table, which describes each cell", ylabel="records")
    axis.locator_params(axis="y", integer=True)
    names = [_short(analysis.classes[j]) for j in shown]
    axis.figure.legend(bars, names, loc="outside lower center", ncols=3, frameon=False)
