"""Gradient boosting over telemetry and place history."""

import lightgbm as lgb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.models import threads
from roadproof.routes.history import History, columns
from roadproof.routes.settings import MANOEUVRES, SIGNALS
from roadproof.routes.tracks import Floats, Indices

Inputs = NDArray[np.float32]

_MOST_ROUNDS = 400
_PATIENCE = 20
_FOLDS = 4
_PARAMETERS = {
    "objective": "multiclass",
    "num_class": len(MANOEUVRES),
    "learning_rate": 0.08,
    "num_leaves": 32,
    "lambda_l2": 30,
    "feature_fraction": 0.4,
    "extra_trees": True,  # exact thresholds would learn to recognise single routes
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def inputs(fields: pa.Table, history: History) -> Inputs:
    """`SIGNALS`, then `history.NAMES`."""
    return np.column_stack([columns(fields, SIGNALS).astype(np.float32), history.recall(fields)])


def boost(x: Inputs, y: Indices, seed: int, until: tuple[Inputs, Indices] | int) -> lgb.Booster:
    """Fit for this many rounds, or while the log loss of these other rows improves."""
    parameters = _PARAMETERS | {
        # Neighbouring anchors are near copies, so a leaf must be larger than one manoeuvre.
        "min_data_in_leaf": int(np.clip(len(y) // 200, 5, 200)),
        "seed": seed,
        "num_threads": threads.allowed(),
    }
    train = lgb.Dataset(x, y, params=parameters)
    if isinstance(until, int):
        return lgb.train(parameters, train, until)
    stop = lgb.early_stopping(_PATIENCE, verbose=False)
    return lgb.train(
        parameters, train, _MOST_ROUNDS, [train.create_valid(*until)], callbacks=[stop]
    )


def probabilities(booster: lgb.Booster, x: Inputs) -> Floats:
    """Rows × `MANOEUVRES`, before calibration."""
    if not len(x):
        return np.empty((0, len(MANOEUVRES)))
    return np.asarray(booster.predict(x, num_threads=threads.allowed()))


def out_of_fold(x: Inputs, y: Indices, route: Indices, seed: int, rounds: int) -> Floats:
    """Each row's probabilities from a booster that was not fitted on its route."""
    fold = np.unique(route, return_inverse=True)[1] % _FOLDS
    proba = np.full((len(y), len(MANOEUVRES)), 1 / len(MANOEUVRES))
    for held in (fold == number for number in np.unique(fold) if fold.any()):
        proba[held] = probabilities(boost(x[~held], y[~held], seed, rounds), x[held])
    return proba
