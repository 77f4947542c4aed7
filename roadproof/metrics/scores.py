"""Scores with 95% percentile intervals from a cluster bootstrap. docs/scores.md defines each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roadproof.errors import RoadproofError
from roadproof.metrics.inputs import Floats
from roadproof.metrics.kernels import Counts
from roadproof.metrics.names import CALIBRATION, LOWER_IS_BETTER, METRICS, RANKING, Metric
from roadproof.metrics.predictions import Predictions
from roadproof.metrics.rates import effective_size, wilson
from roadproof.metrics.resampling import Clusters, Scorer

FEWEST_CLUSTERS = 20
"""From here on a plain percentile interval can be quoted. Scores widen theirs, so need fewer."""
_FEWEST_WIDENED, _WIDENED_BELOW = 5, 50
FEWEST_EFFECTIVE_CLUSTERS, FEWEST_EFFECTIVE_ROWS = 10, 30
_TAIL = 0.025
_LIMITS = {"mcc": (-1.0, 1.0), "log_loss": (0.0, math.inf), "brier": (0.0, 2.0)}


@dataclass(frozen=True)
class Score:
    """A metric's value and interval. `reason` says why it is not `valid`, and is None if it is.

    `baseline` is the majority rule's accuracy for accuracy, the base rate for average precision,
    and None otherwise. A `weighted` score describes the population that the rows were sampled
    from, and `effective_rows` is how many rows of equal weight they are worth.
    """

    metric: Metric
    value: float
    low: float
    high: float
    baseline: float | None
    rows: int
    clusters: int
    valid: bool
    reason: str | None
    weighted: bool = False
    effective_rows: float | None = None


def point_score(
    metric: Metric,
    y: ArrayLike,
    proba: ArrayLike,
    focus: int,
    *,
    predicted: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The metric without an interval; NaN where it is undefined."""
    given = Predictions.checked(y, proba, focus, predicted, weights)
    together = Clusters(np.zeros(len(given.y), np.intp), 1)
    return Scorer(given, together, [metric])(together.whole_sample()).item()


def score_all(
    y: ArrayLike,
    proba: ArrayLike,
    groups: Any,
    focus: int,
    *,
    predicted: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> list[Score]:
    """Every metric, on the same resamples of whole `groups`, or of rows if `groups` is None."""
    given = Predictions.checked(y, proba, focus, predicted, weights)
    return bootstrap(METRICS, given, Clusters.of(groups, len(given.y)), resamples, seed)


def paired_difference(
    metric: Metric,
    y: ArrayLike,
    proba_a: ArrayLike,
    proba_b: ArrayLike,
    groups: Any,
    focus: int,
    *,
    predicted_a: ArrayLike | None = None,
    predicted_b: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Score:
    """Model a's score minus model b's, both taken on each of the same resamples."""
    a = Predictions.checked(y, proba_a, focus, predicted_a, weights)
    b = Predictions.checked(y, proba_b, focus, predicted_b, weights)
    if a.classes != b.classes:
        raise RoadproofError(
            f"proba_a has {a.classes} columns and proba_b {b.classes}: give both the same classes."
        )
    clusters = Clusters.of(groups, len(a.y))
    first, second = Scorer(a, clusters, [metric]), Scorer(b, clusters, [metric])
    (values,) = _resample(lambda counts: first(counts) - second(counts), clusters, resamples, seed)
    return _summarise(metric, values, a, clusters)


def bootstrap(
    metrics: Sequence[Metric], given: Predictions, clusters: Clusters, resamples: int, seed: int
) -> list[Score]:
    baselines = {
        "accuracy": float(given.shares.max()),
        "average_precision": float(given.shares[given.focus]),
    }
    scorer = Scorer(given, clusters, metrics)
    binned = [metric for metric in metrics if metric in CALIBRATION]
    table = _resample(
        lambda counts: np.vstack([scorer(counts), *(scorer.gap_shifts(m, counts) for m in binned)]),
        clusters,
        resamples,
        seed,
    )
    shifts = dict(zip(binned, table[len(metrics) :], strict=True))
    scores = [
        _summarise(
            metric,
            values,
            given,
            clusters,
            baselines.get(metric),
            shifts.get(metric),
            _LIMITS.get(metric, (0, 1)),
        )
        for metric, values in zip(metrics, table[: len(metrics)], strict=True)
    ]
    return [_never_certain(score, given, clusters) for score in scores]


def _never_certain(score: Score, given: Predictions, clusters: Clusters) -> Score:
    """Every resample of a faultless sample is faultless, however small the sample. Wilson's
    interval gives the share of clusters that could still be wrong, in the class that has fewest."""
    wholly_wrong = (score.metric, score.high) == ("accuracy", 0)
    if not (wholly_wrong or (score.metric not in LOWER_IS_BETTER and math.isclose(score.low, 1))):
        return score
    kind = given.y == given.focus if score.metric in RANKING else given.y
    if score.metric in ("accuracy", "weighted_f1"):
        kind = np.zeros_like(kind)
    weights = (given.weights * (kind == one) for one in np.unique(kind[given.weights > 0]))
    fewest = min(effective_size(np.bincount(clusters.of_row, one).astype(float)) for one in weights)
    doubt = 1 - float(wilson(fewest, fewest)[0])
    if wholly_wrong:
        return replace(score, high=doubt)
    least, most = _LIMITS.get(score.metric, (0, 1))
    return replace(score, low=most - doubt * (most - least))


def _resample(
    score: Callable[[Counts], Floats], clusters: Clusters, resamples: int, seed: int
) -> Floats:
    """For each metric, its value on the whole sample and then on each resample."""
    if not isinstance(resamples, int | np.integer) or resamples < 2:
        raise RoadproofError(f"resamples is {resamples!r}: give a whole number of at least 2.")
    return np.hstack([score(clusters.whole_sample()), *map(score, clusters.draw(resamples, seed))])


def _too_uneven(weights: Floats, clusters: Clusters) -> str | None:
    """Why a few heavy rows or clusters leave a percentile interval too narrow, if they do."""
    for units, totals, needed in (
        ("rows", weights, FEWEST_EFFECTIVE_ROWS),
        ("clusters", np.bincount(clusters.of_row, weights), FEWEST_EFFECTIVE_CLUSTERS),
    ):
        if (worth := effective_size(totals.astype(float))) < needed:
            return (
                f"too few effective {units}: by weight, {len(totals):,} are worth "
                f"{math.floor(worth)}, where an interval needs {needed}"
            )
    return None


def _stretch(count: int) -> float:
    """Percentiles of few clusters lie too close: by Student's t, and by dividing by n for n − 1."""
    if count >= _WIDENED_BELOW:
        return 1
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(count - 1, _TAIL) / ndtri(_TAIL) * math.sqrt(count / (count - 1)))


def _summarise(
    metric: Metric,
    values: Floats,
    given: Predictions,
    clusters: Clusters,
    baseline: float | None = None,
    gap_shifts: Floats | None = None,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> Score:
    value, resampled = float(values[0]), values[1:]
    defined = resampled[~np.isnan(resampled)]
    low = high = math.nan
    if clusters.count > 1 and len(defined):
        low, high = np.quantile(defined, [_TAIL, 1 - _TAIL]).tolist()
        stretch = _stretch(clusters.count)
        if stretch > 1:
            least, most = limits
            low = max(value - stretch * (value - low), least)
            high = min(value + stretch * (high - value), most)
        if gap_shifts is not None:
            # Noise alone makes a calibration error positive, so percentiles would never reach 0.
            # By the triangle inequality the truth is within the gaps' own error of the value.
            low = max(value - stretch * float(np.nanquantile(gap_shifts[1:], 1 - _TAIL)), 0.0)
        low, high = min(low, value), max(high, value)
    reason = None
    if math.isnan(value):
        amount = "every" if given.shares[given.focus] else "no"
        reason = f"undefined, as {amount} row is in the focus class"
    elif clusters.count < _FEWEST_WIDENED:
        reason = f"too few clusters: {clusters.count}, where an interval needs {_FEWEST_WIDENED}"
    elif (undefined := len(resampled) - len(defined)) > _TAIL * len(resampled):
        reason = (
            f"undefined in {undefined} of {len(resampled)} resamples, "
            "as too few clusters hold the rows that it needs"
        )
    elif given.weighted:
        reason = _too_uneven(given.weights, clusters)
    sizes = len(given.y), clusters.count
    effective = effective_size(given.weights) if given.weighted else None
    return Score(
        metric, value, low, high, baseline, *sizes, not reason, reason, given.weighted, effective
    )
