"""Paired comparisons of two sets of probabilities, as ablations and learning curves report them."""

from collections.abc import Iterator
from dataclasses import dataclass

from roadproof.examples import Examples
from roadproof.metrics.names import Metric
from roadproof.metrics.scores import paired_difference, point_score
from roadproof.models.features import Matrix
from roadproof.models.folds import Rows
from roadproof.seeds import derive_seed

METRICS: tuple[Metric, ...] = ("log_loss", "average_precision", "mcc")
_RESAMPLES = 400


@dataclass(frozen=True)
class Contrast:
    """`difference` is `value` minus `reference`; `low` and `high` are its paired 95% interval."""

    metric: Metric
    value: float
    reference: float
    difference: float
    low: float
    high: float
    valid: bool
    reason: str | None


def contrasts(
    examples: Examples, rows: Rows, proba: Matrix, reference: Matrix, seed: int
) -> Iterator[Contrast]:
    """One per metric. MCC is that of the most probable class."""
    y, cluster, focus = examples.y[rows], examples.cluster[rows], examples.focus
    weights, seed = examples.weight_of(rows), derive_seed(seed, "contrasts")
    for metric in METRICS:
        gap = paired_difference(
            metric,
            y,
            proba,
            reference,
            cluster,
            focus,
            weights=weights,
            resamples=_RESAMPLES,
            seed=seed,
        )
        value, other = (
            point_score(metric, y, one, focus, weights=weights) for one in (proba, reference)
        )
        yield Contrast(metric, value, other, gap.value, gap.low, gap.high, gap.valid, gap.reason)
