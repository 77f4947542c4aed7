"""Cluster intervals on simulated days: speed against a scikit-learn loop, and coverage."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.timing import Comparison, Seconds, timed
from roadproof.metrics import cluster_interval
from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.names import Metric
from roadproof.metrics.predictions import Predictions
from roadproof.metrics.resampling import Clusters, Scorer
from roadproof.metrics.scores import point_score, score_all

ROWS, DAYS, RESAMPLES, PEER_RESAMPLES = 700_000, 182, 1000, 20


def simulate_days(
    rng: np.random.Generator, rows: int, days: int, intercept: float
) -> tuple[Indices, Floats, Indices]:
    """Labels, probabilities and days. The model sees each row's risk but not its day's effect."""
    day, signal = rng.integers(days, size=rows), intercept + rng.normal(size=rows)
    y = signal + rng.normal(scale=0.7, size=days)[day] > rng.logistic(size=rows)
    p = 1 / (1 + np.exp(-signal))
    return y.astype(np.intp), np.column_stack([1 - p, p]), day


def coverage(
    metric: Metric, simulations: int, rows_a_day: int, resamples: int = RESAMPLES, days: int = 180
) -> tuple[float, float]:
    """How often day-clustered and row-wise intervals hold the population's value."""
    rng = np.random.default_rng(0)
    truth = point_score(metric, *simulate_days(rng, 4_000_000, 4_000_000, -2)[:2], 1)
    covered = np.zeros(2)
    for seed in range(simulations):
        y, proba, day = simulate_days(rng, days * rows_a_day, days, -2)
        found = [cluster_interval(y, proba, by, metric, resamples, seed) for by in (day, None)]
        covered += [score.low <= truth <= score.high for score in found]
    by_day, by_row = covered / simulations
    return by_day, by_row


def against_scikit_learn(rows: int, intercept: float) -> Comparison:
    y, proba, day = simulate_days(np.random.default_rng(0), rows, DAYS, intercept)
    score, clusters = proba[:, 1].copy(), Clusters.of(day, rows)
    (counts,) = clusters.draw(PEER_RESAMPLES, seed=0)
    rows_of = [np.flatnonzero(day == one) for one in range(DAYS)]

    def loop() -> list[float]:
        drawn = (np.repeat(np.arange(DAYS), times) for times in counts.T)
        resamples = (np.concatenate([rows_of[one] for one in days]) for days in drawn)
        return [average_precision_score(y[rows], score[rows]) for rows in resamples]

    peer_seconds, expected = timed(loop)
    (found,) = Scorer(Predictions.checked(y, proba, 1), clusters, ["average_precision"])(counts)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
    seconds, _ = timed(lambda: cluster_interval(y, score, day, resamples=RESAMPLES), repeats=3)
    return Comparison(
        f"cluster_interval, {rows:,} simulated rows ({y.mean():.0%} positive), {DAYS} days, "
        f"{RESAMPLES:,} resamples",
        seconds,
        f"scikit-learn loop ({PEER_RESAMPLES} resamples timed, then scaled)",
        Seconds.of(peer_seconds * RESAMPLES / PEER_RESAMPLES, peer_seconds.megabytes),
    )


def run() -> Iterator[Comparison | str]:
    yield against_scikit_learn(ROWS // 100, intercept=-4.15)
    yield against_scikit_learn(ROWS, intercept=-4.15)
    yield against_scikit_learn(ROWS, intercept=0)
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([3, 1, 0.3], 250_000)
    y = rng.multinomial(1, proba).argmax(axis=1)
    seconds, _ = timed(lambda: score_all(y, proba, None, 2), repeats=2)
    yield Comparison("every metric row-wise, 250,000 simulated rows, 3 classes", seconds)
    for metric, days in product(("average_precision", "log_loss", "mcc"), (180, 20, 5)):
        by_day, by_row = coverage(metric, simulations=1000, rows_a_day=9000 // days, days=days)
        yield (
            f"coverage of 95% {metric} intervals, 1,000 simulations of {days} days: "
            f"{by_day:.1%} by day, {by_row:.1%} row-wise"
        )
