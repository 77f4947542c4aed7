"""The reference model: one fixed, untuned LightGBM, cross-fitted on the binned features.

Whatever it scores out of fold can be achieved. A weak fit therefore only widens the intervals.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from roadproof.bounds.binning import Feature
from roadproof.bounds.cells import Cells
from roadproof.metrics.inputs import Floats, Indices
from roadproof.models.threads import allowed
from roadproof.seeds import derive_seed

MOST_TRAINING_ROWS = 100_000
MOST_CATEGORIES = 255
ROUNDS = 25

PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.3,
    "num_leaves": 31,
    # A split's gain is about chi-squared, so the trees stay small where records are few.
    "min_gain_to_split": 6,
    "lambda_l2": 10,
    "max_delta_step": 3,
    "max_cat_to_onehot": 16,
    "bin_construct_sample_cnt": 20_000,
    # Folds run side by side on one thread each, so no sum depends on the number of cores.
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbose": -1,
}


def reference_chances(
    cells: Cells, features: Sequence[Feature], fold: Indices, seed: int
) -> Floats:
    """Shape (records, classes): each record's chances, from a model that never saw its fold.

    The classes are split off one at a time, commonest first, each by a yes-or-no model fitted on
    the records that remain. The trees for the rare classes therefore read few records.
    """
    classes = cells.counts.shape[1]
    chances = np.empty((len(fold), classes))
    inputs = np.zeros((len(cells.first), max(len(features), 1)), np.float32)
    for position, feature in enumerate(features):
        inputs[:, position] = model_codes(feature)[cells.first]
    categorical = [position for position, feature in enumerate(features) if not feature.ordered]

    def fit(held_out: int) -> None:
        train, test = np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)
        asked, place = np.unique(cells.of_record[test], return_inverse=True)
        answer, unspent = np.zeros((len(asked), classes)), np.ones(len(asked))
        questions = inputs.take(asked, axis=0)
        for split_off, rows in links(cells.y, train, derive_seed(seed, "reference", held_out)):
            known, outcome = inputs.take(cells.of_record[rows], axis=0), cells.y[rows] == split_off
            answer[:, split_off] = unspent * _chance(known, outcome, categorical, questions)
            unspent -= answer[:, split_off]
        # One record's worth of doubt keeps the loss finite for a class that training lacked.
        chances[test] = ((answer * len(train) + 1 / classes) / (len(train) + 1))[place]

    with ThreadPoolExecutor(allowed()) as pool:
        list(pool.map(fit, np.flatnonzero(np.bincount(fold)).tolist()))
    return chances


def links(y: Indices, train: Indices, seed: int) -> Iterator[tuple[int, Indices]]:
    """Each class among the training records, commonest first, and the records that fit its link."""
    rng, totals = np.random.default_rng(seed), np.bincount(y[train])
    for split_off in np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist():
        if len(train) > MOST_TRAINING_ROWS:
            yield split_off, np.sort(rng.choice(train, MOST_TRAINING_ROWS, replace=False))
        else:
            yield split_off, train
        train = train[y[train] != split_off]


def _chance(
    known: NDArray[np.float32],
    outcome: NDArray[np.bool_],
    categorical: list[int],
    asked: NDArray[np.float32],
) -> Floats:
    import lightgbm

    if outcome.all():
        return np.ones(len(asked))
    rows = lightgbm.Dataset(known, outcome, categorical_feature=categorical)
    # Otherwise LightGBM writes the model out as text and reads it back.
    model = lightgbm.train(PARAMETERS, rows, ROUNDS, keep_training_booster=True)
    return np.asarray(model.predict(asked, num_threads=1))


def model_codes(feature: Feature) -> NDArray[np.integer]:
    """The codes, with the categories past the 255 commonest made one."""
    if feature.ordered:
        return feature.codes
    rank = np.argsort(np.argsort(-np.bincount(feature.codes), kind="stable"))
    return np.minimum(rank, MOST_CATEGORIES)[feature.codes]
