"""A model in use, scored month by month against its holdout score."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from roadproof import plots
from roadproof.evaluation.judging import Judged
from roadproof.evaluation.wording import metric_name
from roadproof.findings import Finding
from roadproof.metrics.names import LOWER_IS_BETTER
from roadproof.metrics.scores import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RECENT = 3
_INTERVAL_Z = 1.96
_ALARM_Z = 2.576
"""One-sided 0.5%, for each of the three periods that can fail the check."""
_MOST_TICKS = 12


@dataclass(frozen=True)
class Checkup:
    """The primary metric over a month, or over several together."""

    period: str
    pooled: bool
    score: Score
    degraded: bool | None
    """None where either score is too uncertain to quote."""


def checkups(judged: Judged, month: NDArray[np.str_], holdout: Score, seed: int) -> list[Checkup]:
    """Each month in order, then the last three together, then all."""
    months = np.unique(month).tolist()
    spans = dict.fromkeys((one, one) for one in months)
    spans |= dict.fromkeys((some[0], some[-1]) for some in (months[-_RECENT:], months) if some)
    found = []
    for first, last in spans:
        scores = judged.take((month >= first) & (month <= last)).scores(seed)
        score = next(one for one in scores if one.metric == holdout.metric)
        period = first if first == last else f"{first} to {last}"
        found.append(Checkup(period, first != last, score, degraded(score, holdout)))
    return found


def degraded(score: Score, holdout: Score) -> bool | None:
    """Whether a score is worse than the holdout's by more than the sampling noise of both.

    A short period that was unlucky also understates its own noise, so that is taken to be at least
    the holdout's, scaled to the period's size.
    """
    if not (score.valid and holdout.valid):
        return None
    if score.metric in LOWER_IS_BETTER:
        loss, own = score.value - holdout.value, score.value - score.low
    else:
        loss, own = holdout.value - score.value, score.high - score.value
    theirs = (holdout.high - holdout.low) / 2
    sizes = [one.effective_rows or one.rows for one in (holdout, score)]
    own = max(own, theirs * math.sqrt(sizes[0] / sizes[1]))
    return loss > _ALARM_Z * math.hypot(own, theirs) / _INTERVAL_Z


def alarms(found: Sequence[Checkup], holdout: Score) -> Iterator[Finding]:
    """One finding if the newest month, the last three or all together have degraded, or if that
    can never be told."""
    if not holdout.valid:
        yield Finding(
            "promoted_model_unusable",
            "warning",
            "holdout",
            "The promoted model cannot be checked for degrading, as its holdout score is not valid: "
            f"{holdout.reason}.",
            "Read its scores by month yourself, or promote a model that was scored on a larger holdout.",
        )
    newest = [one for one in found if not one.pooled][-1:]
    for one in [one for one in (*newest, *(o for o in found if o.pooled)) if one.degraded][:1]:
        yield Finding(
            "model_degraded",
            "warning",
            one.period,
            f"The promoted model's {metric_name(holdout.metric)} is {one.score.value:.3f} on the "
            f"{one.score.rows:,} labelled records of {one.period}, against {holdout.value:.3f} on "
            "its holdout. That is worse than sampling noise explains.",
            "Check whether the fields or the outcome are now recorded in another way. If not, "
            "train on the new records in a new round, and promote that model.",
        )


def plot_checkups(found: Sequence[Checkup], holdout: Score) -> "Figure":
    """Each month's score and interval, over the holdout's."""
    drawn, (axis,) = plots.figure()
    monthly = [one for one in found if not one.pooled]
    months = np.array([one.period for one in monthly], "datetime64[M]")
    at = (months - months[0]).astype(int)
    axis.axhspan(holdout.low, holdout.high, color=plots.PALETTE[7], alpha=0.2, linewidth=0)
    axis.axhline(holdout.value, color=plots.PALETTE[6], linestyle="--", label="holdout")
    for worse, marker, label in ((False, "o", "month"), (True, "v", "degraded month")):
        shown = [n for n, o in enumerate(monthly) if o.score.valid and bool(o.degraded) == worse]
        if scores := [monthly[n].score for n in shown]:
            value, low, high = np.array([(s.value, s.low, s.high) for s in scores]).T
            style = {"fmt": marker, "color": plots.PALETTE[worse], "label": label}
            axis.errorbar(at[shown], value, [value - low, high - value], **style)
    step = math.ceil(len(at) / _MOST_TICKS)
    axis.set_xticks(at[::step], [one.period for one in monthly][::step], rotation=30, ha="right")
    axis.set(ylabel=metric_name(holdout.metric), xlim=(-0.5, at[-1] + 0.5))
    axis.set_title("The promoted model by month, with 95% intervals")
    drawn.legend(loc="outside right upper", frameon=False)
    return drawn
