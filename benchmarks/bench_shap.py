"""TreeSHAP on 400 trees of 63 leaves, against LightGBM's own and woodelf-explainer."""

import os
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import lightgbm as lgb
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import Comparison, timed
from roadproof.explain import shap_values
from roadproof.explain.treeshap import Floats

ROWS, LIGHTGBM_ROWS, FEATURES = 20_000, 1000, 30


def simulated_model() -> tuple[lgb.Booster, Floats]:
    """Numeric features only, so that both peers can explain it, and rows that it has not seen."""
    rng = np.random.default_rng(0)
    X, later = rng.normal(size=(2, ROWS, FEATURES))
    signal = X @ rng.normal(scale=0.4, size=FEATURES) + np.sin(2 * X[:, 0]) * X[:, 1]
    settings = {"objective": "binary", "num_leaves": 63, "learning_rate": 0.05, "num_threads": 1}
    data = lgb.Dataset(X, signal > rng.logistic(size=ROWS))
    return lgb.train(settings | {"verbose": -1}, data, 400), later


def against_lightgbm(booster: lgb.Booster, X: Floats, threads: int, repeats: int) -> Comparison:
    peer = partial(booster.predict, X, pred_contrib=True, num_threads=threads)
    peer_seconds, expected = timed(peer, repeats)
    seconds, found = timed(partial(shap_values, booster, X, threads), repeats + 2)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
    task = f"shap_values, warm, rows: {len(X):,}, threads: {threads}"
    return Comparison(task, seconds, "LightGBM", peer_seconds)


def against_woodelf(booster: lgb.Booster, X: Floats) -> Comparison:
    """Both sides read the model afresh. woodelf works in single precision."""
    import pandas as pd
    from woodelf import WoodelfExplainer

    frame = pd.DataFrame(X, columns=booster.feature_name())
    fresh = lgb.Booster(model_str=booster.model_to_string())
    with threadpool_limits(1):
        peer_seconds, expected = timed(
            lambda: WoodelfExplainer(booster).shap_values(frame, verbose=False)
        )
    seconds, found = timed(lambda: shap_values(fresh, frame, threads=1))
    np.testing.assert_allclose(found[:, :-1], expected, rtol=0, atol=1e-4)
    task = f"shap_values, reading the model too, rows: {len(X):,}, threads: 1"
    return Comparison(task, seconds, "woodelf-explainer", peer_seconds)


def run() -> Iterator[Comparison | str]:
    booster, X = simulated_model()
    for threads in sorted({1, os.cpu_count() or 1}):
        yield against_lightgbm(booster, X[:LIGHTGBM_ROWS], threads, repeats=1)
    yield against_lightgbm(booster, X[:1], threads=1, repeats=20)
    if find_spec("woodelf"):
        yield against_woodelf(booster, X)
    else:
        yield "woodelf-explainer is not installed, so it was not compared"
