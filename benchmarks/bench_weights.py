"""Whether to fit with sampling weights, and how often weighted intervals hold the truth.

The CISS rows need ROADPROOF_REAL_DATA. No record of its holdout year, 2021, is used.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import expit

from roadproof.examples import Examples
from roadproof.metrics import cluster_interval
from roadproof.metrics.scores import point_score
from roadproof.metrics.shares import label_shares
from roadproof.models.calibration import Calibration
from roadproof.models.final import finalise
from roadproof.models.folds import partition
from roadproof.models.search import search_family
from roadproof.models.settings import Modelling

_MODELLING = Modelling(trials=5, folds=3)
_CISS = """SELECT CAIS >= 3 AS serious, CASEWGT, CRASHYEAR, CRASHMONTH, DAYOFWEEK, EVENTS, VEHICLES,
        MANCOLL, vehicles.* EXCLUDE (CASEID)
    FROM read_csv($crashes) LEFT JOIN (
        SELECT CASEID, min(COLUMNS('SPEEDLIMIT|BODYCAT|CRASHCONF|LIGHTCOND|RELTOJUNCT|SURFCOND'))
        FROM read_csv($vehicles) GROUP BY 1) AS vehicles USING (CASEID)
    WHERE CAIS <= 6 ORDER BY CASEID"""
Splits = Iterator[tuple[Examples, Examples]]


def run() -> Iterator[str]:
    if folder := os.environ.get("ROADPROOF_REAL_DATA"):
        yield _compared("CISS", _ciss(Path(folder, "ciss")))
    yield _compared("simulated, sampled by outcome", _simulated(1, 1))
    yield _compared("simulated, sampled by outcome and a feature", _simulated(2, 0.3))
    for design in ((32, 100, 0.5, 1), (32, 100, 1.2, 1), (32, 100, 1.8, 1), (1000, 1, 0, 1.5)):
        yield _coverage(*design)
    yield _coverage(1000, 1, 0, 2.5)


def _examples(fields: pa.Table, y: NDArray[np.bool_], weight: NDArray[np.float64]) -> Examples:
    order, classes = np.arange(len(y)), ("other", "serious")
    return Examples(pa.array(order), fields, y * 1, classes, 1, order, order < 0, weight=weight)


def _ciss(folder: Path) -> Splits:
    """Each development year, scored by a model of the other three."""
    years = range(2017, 2021)
    files = {"crashes": [str(folder / f"crash_{year}.csv") for year in years]}
    rows = duckdb.sql(_CISS, params=files | {"vehicles": str(folder / "vehicles.csv")})
    table = rows.to_arrow_table()
    serious, weight, year = (table[at].to_numpy() for at in range(3))
    examples = _examples(table.select(table.column_names[3:]), serious, weight)
    for one in years:
        yield examples.take(year != one), examples.take(year == one)


def _simulated(inside: float, outside: float) -> Splits:
    """Serious crashes are oversampled, by these factors more in and outside a harmless region."""
    size = 200_000
    for rng in map(np.random.default_rng, range(4)):
        x = rng.normal(size=(8, size))
        y = rng.random(size) < expit(-4 + x[0] + 0.7 * x[1] * (x[2] > 0) + 0.5 * x[3])
        chance = np.where(y, 0.2 * np.where(x[4] > 0, inside, outside), 0.035)
        chance = np.minimum(chance * rng.lognormal(sigma=0.6, size=size), 1)
        whole = _examples(pa.table(list(x), list("abcdefgh")), y, 1 / chance)
        census = np.arange(size) < size // 4
        sample = whole.take(~census & (rng.random(size) < chance))
        yield sample, replace(whole.take(census), weight=None)


def _compared(name: str, splits: Splits) -> str:
    means = np.mean([[_scores(*split, one) for one in (False, True)] for split in splits], axis=0)
    plain, weighted = (f"log loss {loss:.4f}, average precision {ap:.3f}" for loss, ap in means)
    return f"{name}: fitted without weights, {plain}; with them, {weighted}"


def _scores(sample: Examples, scored: Examples, weighted: bool) -> list[float]:
    """Either model is shifted to the population's class shares, and calibrated by weight."""
    seen = sample if weighted else replace(sample, weight=None)
    search = search_family(seen, "lightgbm", _MODELLING, 0)
    model, parts = finalise(seen, search, _MODELLING, 0).model, partition(seen, _MODELLING, 0)
    shift = Calibration(1, np.log(np.divide(sample.shares(parts.fitting), model.shares)).tolist())
    shifted, held = replace(model, calibration=shift), sample.take(parts.calibration)
    raw, later = (shifted.predict(one.fields).proba for one in (held, scored))
    proba = Calibration.fit(raw, held.y, held.weight).apply(later)
    return [
        point_score("log_loss", scored.y, proba, 1, weights=scored.weight),
        point_score("average_precision", scored.y, proba, 1, weights=scored.weight),
    ]


def _coverage(clusters: int, size: int, between: float, within: float) -> str:
    """Of a share of 0.2, and of the accuracy of always naming that class. Weights are log-normal."""
    cluster, trials = np.repeat(np.arange(clusters), size), []
    for seed in range(400):
        rng = np.random.default_rng(seed)
        weights = rng.lognormal(0, between, clusters)[cluster]
        weights *= rng.lognormal(0, within, len(cluster))
        y = (rng.random(len(cluster)) < rng.beta(4, 16, clusters)[cluster]) * 1
        share = label_shares(y, "ab", cluster, weights)[1]
        score = cluster_interval(y, np.ones(len(y)), cluster, "accuracy", sample_weight=weights)
        held = share.weighted_low <= 0.2 <= share.weighted_high, score.low <= 0.2 <= score.high
        trials.append((share.effective_clusters, *held, score.valid))
    effective, share_held, score_held, valid = np.mean(trials, axis=0)
    return (
        f"{clusters} clusters of {size}, worth {effective:.0f}: share held {share_held:.1%}, "
        f"score held {score_held:.1%}, score valid {valid:.0%}"
    )
