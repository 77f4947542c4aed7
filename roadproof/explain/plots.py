"""The importances as a plot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from roadproof.explain.reasons import Importance
from roadproof.plots import figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 15
_LONGEST_NAME = 32


def plot_importances(importances: Sequence[Importance], focus: str) -> "Figure":
    """The leading fields, beside the blocks."""
    drawn, axes = figure(2, height=4)
    for axis, level in zip(axes, ("field", "block"), strict=True):
        rows = [one for one in importances if one.level == level][:_MOST_BARS][::-1]
        names = [one.name[:_LONGEST_NAME] for one in rows]
        axis.barh(range(len(rows)), [one.importance for one in rows], tick_label=names)
        axis.set(title=f"By {level}", xlabel="Mean absolute SHAP value")
    drawn.suptitle(f"What moves the uncalibrated log-odds of “{focus}”", fontweight="bold")
    return drawn
