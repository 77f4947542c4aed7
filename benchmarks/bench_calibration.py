"""Calibration error on later months of simulated US Accidents reports, 3% of them positive."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.bench_search import Task, examples_of
from benchmarks.timing import Comparison, timed
from roadproof.metrics.scores import point_score
from roadproof.models.final import finalise
from roadproof.models.search import search_family
from roadproof.simulate.us_accidents import write_us_accidents

REPORTS, TEST_ROWS, TRIALS = 3_750_000, 500_000, 3
TASK = Task(
    "us-accidents",
    "*.csv",
    "Severity = '4'",
    "Source = 'Source1' AND Start_Time >= '2021-01-01'",
    "Start_Time",
    "Start_Time >= '2022-04-01'",
)


def run() -> Iterator[Comparison | str]:
    for drift, world in (
        (0, "stable places"),
        (1, "new hot spots each month, which no column shows"),
    ):
        yield f"With a shared day effect and {world}:"
        yield from measure(drift)


def measure(drift: float) -> Iterator[Comparison | str]:
    with tempfile.TemporaryDirectory() as folder:
        write_us_accidents(Path(folder), REPORTS, drift=drift)
        examples, modelling = examples_of(TASK, Path(folder))
    assert examples.time is not None
    later = examples.time >= np.datetime64("2022-10-01")
    development = examples.take(~later)
    test = examples.take(np.flatnonzero(later)[:TEST_ROWS])
    modelling = modelling.model_copy(update={"trials": TRIALS})

    seconds, search = timed(lambda: search_family(development, "lightgbm", modelling, 0))
    yield Comparison(f"{TRIALS} trials on a sample of {len(development):,} records", seconds)
    seconds, final = timed(lambda: finalise(development, search, modelling, 0))
    yield Comparison(f"final model on {final.training_rows:,} records", seconds)

    model = final.model
    raw = model.estimator.predict(model.features.matrix(test.fields))
    for name, proba in (("uncalibrated", raw), ("calibrated", model.calibration.apply(raw))):
        width, mass = (point_score(one, test.y, proba, 1) for one in ("ece", "ece_equal_mass"))
        yield (
            f"{name}, {len(test):,} later records, {test.y.mean():.2%} positive: "
            f"ECE {width:.4f} in equal-width bins, {mass:.4f} in equal-mass bins"
        )
