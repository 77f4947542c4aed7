"""How much a random split flatters a model that will be used on later records."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from roadproof.audits import charts
from roadproof.audits.subject import Audit
from roadproof.examples import Examples
from roadproof.findings import Finding
from roadproof.metrics.names import Metric
from roadproof.metrics.scores import paired_difference, point_score
from roadproof.models.features import fold_designs
from roadproof.models.folds import Rows, sample
from roadproof.models.thinning import Thinning
from roadproof.models.threads import side_by_side
from roadproof.seeds import derive_seed
from roadproof.tables import table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOLDS = 4
_MOST_RECORDS = 200_000
_LEAST_POSITIVES = 20
_METRICS: tuple[Metric, ...] = ("average_precision", "roc_auc", "log_loss")
_MODEL = {"rounds": 100, "num_leaves": 31, "lambda_l2": 10.0, "feature_fraction": 0.7}
# The interval covers the choice of scored records only. This margin is for the fits' own noise.
_LEAST_RELATIVE_GAP = 0.03


@dataclass(frozen=True)
class SplitGap:
    """One metric on the latest records under both splits. `gap` is random minus forward."""

    metric: str
    random: float
    forward: float
    gap: float
    low: float
    high: float
    records: int
    scored: int
    share_kept: float
    """Of the commoner side's training records, in every fit. It is 1 unless they were thinned."""
    valid: bool
    reason: str | None


def audit_split_optimism(examples: Examples, seed: int) -> Audit:
    """Scores the latest quarter of the records twice, with one fixed model of the focus class.

    Forward, it is fitted on the three earlier quarters. At random, each record is scored by a fit
    on a random three quarters without it. The scored records and training sizes are thus the same,
    and the gap has a paired interval. Past 200,000 records it uses a seeded sample, and it thins a
    class as a search does. Without dates, or with too few of the focus class on either side, the
    table is empty. It ignores weights.
    """
    gaps = _gaps(replace(examples, weight=None), seed)
    findings = []
    if gaps and (gap := gaps[0]).valid and gap.low > _LEAST_RELATIVE_GAP * gap.forward:
        message = (
            f"A random split flatters the model. On the latest {gap.scored:,} of {gap.records:,} "
            f"records, average precision for '{examples.classes[examples.focus]}' is "
            f"{gap.random:.3f} under a random split and {gap.forward:.3f} when trained on earlier "
            f"records only: a gap of {gap.gap:.3f} (95% interval {gap.low:.3f} to {gap.high:.3f})."
        )
        if gap.share_kept < 1:
            message += f" Each fit kept a seeded {gap.share_kept:.0%} of the commoner side."
        remedy = "Split by date, and quote only scores on later records."
        findings.append(Finding("split_optimism", "warning", "split", message, remedy))
    tables = {"split_optimism": table_of(SplitGap, gaps)}
    return Audit(findings, tables, {"split_optimism": partial(_plot, gaps[:1])})


def _gaps(examples: Examples, seed: int) -> list[SplitGap]:
    if examples.time is None or not any(len(one.unique()) > 1 for one in examples.fields.columns):
        return []
    dated = np.flatnonzero(~np.isnat(examples.time))
    rows = sample(dated, _MOST_RECORDS, derive_seed(seed, "optimism", "sample"))
    if not len(rows):
        return []
    day = examples.time[rows].astype("datetime64[D]")
    examples = examples.take(rows)
    late = day >= np.sort(day)[len(day) - 1 - len(day) // _FOLDS]
    positive = examples.y == examples.focus
    sides = (when & kind for when in (late, ~late) for kind in (positive, ~positive))
    if min(side.sum() for side in sides) < _LEAST_POSITIVES:
        return []

    examples = replace(examples, y=positive.astype(np.int64), classes=("rest", "focus"), focus=1)
    draws = np.random.default_rng(derive_seed(seed, "optimism", "folds")).random(len(late))
    fold = (draws * _FOLDS).astype(int)
    splits = [(np.flatnonzero(~late), np.flatnonzero(late))]
    for one in np.unique(fold[late]):
        # Where many records share the day of the cut, fewer than three quarters come before it.
        fold_seed = derive_seed(seed, "optimism", "fold", one)
        train = sample(np.flatnonzero(fold != one), int((~late).sum()), fold_seed)
        splits.append((train, np.flatnonzero(late & (fold == one))))
    thinning = Thinning.of(examples.y[~late])
    forward, *pieces = side_by_side(lambda one: _predicted(examples, *one, thinning, seed), splits)
    random = np.empty_like(forward)
    for one, piece in zip(np.unique(fold[late]), pieces, strict=True):
        random[fold[late] == one] = piece

    y, focus, gaps = examples.y[late], examples.focus, []
    for metric in _METRICS:
        gap = paired_difference(
            metric, y, random, forward, examples.cluster[late], focus, seed=seed
        )
        scores = point_score(metric, y, random, focus), point_score(metric, y, forward, focus)
        sizes, told = (len(examples), len(y)), (gap.valid, gap.reason)
        gaps.append(
            SplitGap(metric, *scores, gap.value, gap.low, gap.high, *sizes, thinning.share, *told)
        )
    return gaps


def _predicted(
    examples: Examples, train: Rows, scored: Rows, thinning: Thinning, seed: int
) -> NDArray[np.float64]:
    from roadproof.models.families.lightgbm import LightGBM

    seed = derive_seed(seed, "optimism", "model")
    fitting, scoring = fold_designs(examples, train, scored, (), seed)
    trees = LightGBM(thinning.design(fitting, seed)).fit(_MODEL, seed)
    return thinning.undone(trees.predict(scoring.x))


def _plot(gaps: list[SplitGap]) -> "Figure":
    title = "The same model and records under a random and a forward split"
    bars, measure = [], "average precision on the latest records"
    for gap in gaps:
        bars = [charts.Bar("random split", gap.random), charts.Bar("forward split", gap.forward)]
        measure += f"; gap {gap.gap:.3f} (95% interval {gap.low:.3f} to {gap.high:.3f})"
    return charts.ranking(title, measure, bars, "")
