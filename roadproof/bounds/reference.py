"""The reference model: one fixed, untuned LightGBM, cross-fitted on the binned features.

Whatever it scores out of fold can be achieved. A weak fit therefore only widens the intervals.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from roadproof.bounds.binning import Feature
from roadproof.bounds.cells import Cells
from roadproof.metrics.inputs import Floats, Indices
from roadproof.seeds import derive_seed

MOST_TRAINING_ROWS = 100_000
MOST_CATEGORIES = 255
ROUNDS = 60

_PARAMETERS = {
    "learning_rate": 0.15,
    "num_leaves": 31,
    # A split's gain is about chi-squared, so the trees stay small where records are few.
    "min_gain_to_split": 6,
    "lambda_l2": 5,
    "max_delta_step": 3,
    "max_cat_to_onehot": 16,
    # Folds run side by side on one thread each, so no sum depends on the number of cores.
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbose": -1,
}


def reference_chances(
    cells: Cells, features: Sequence[Feature], fold: Indices, seed: int
) -> Floats:
    """Shape (records, classes): each record's chances, from a model that never saw its fold."""
    import lightgbm

    classes = cells.counts.shape[1]
    chances = np.full((len(fold), classes), 1 / classes)
    inputs = np.zeros((len(cells.first), max(len(features), 1)), np.uint16)
    for position, feature in enumerate(features):
        inputs[:, position] = _input(feature)[cells.first]
    categorical = [position for position, feature in enumerate(features) if not feature.ordered]
    task = {"objective": "multiclass", "num_class": classes} if classes > 2 else {}

    def fit(held_out: int) -> None:
        fold_seed = derive_seed(seed, "bounds", "reference", held_out)
        train, test = np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)
        if len(train) > MOST_TRAINING_ROWS:
            train = np.random.default_rng(fold_seed).choice(train, MOST_TRAINING_ROWS, False)
        if not len(train) or classes < 2:
            return
        rows = inputs[cells.of_record[train]].astype(np.float32)
        model = lightgbm.train(
            {"objective": "binary", **task, **_PARAMETERS, "seed": fold_seed},
            lightgbm.Dataset(rows, cells.y[train], categorical_feature=categorical),
            ROUNDS,
        )
        asked, place = np.unique(cells.of_record[test], return_inverse=True)
        answer = np.asarray(model.predict(inputs[asked].astype(np.float32), num_threads=1))
        answer = answer if classes > 2 else np.column_stack([1 - answer, answer])
        # One record's worth of doubt keeps the loss finite for a class that training lacked.
        chances[test] = ((answer * len(train) + 1 / classes) / (len(train) + 1))[place]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fit, np.unique(fold).tolist()))
    return chances


def _input(feature: Feature) -> NDArray[np.integer]:
    """The codes, with the categories past the 255 commonest made one."""
    if feature.ordered:
        return feature.codes
    rank = np.argsort(np.argsort(-np.bincount(feature.codes), kind="stable"))
    return np.minimum(rank, MOST_CATEGORIES)[feature.codes]
