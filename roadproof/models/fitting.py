"""Fitting one family on one fold, in the same way for searches, ablations and learning curves."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.models.families.prior import Prior
from roadproof.models.family import Family, Parameters, Watch, family_named
from roadproof.models.features import Design, Matrix


@dataclass(frozen=True)
class Outcome:
    """Probabilities for a fold's scored records, and the best round (0 if there are no rounds)."""

    proba: Matrix
    rounds: int


def prepare(family: str, train: Design, scored: Design | None = None) -> Family:
    """The family on these records; the prior where one class or constant inputs leave no choice."""
    learnable = (train.y != train.y[0]).any() and any(
        len(np.unique(column)) > 1 for column in train.x.T
    )
    return (family_named(family) if learnable else Prior)(train, scored)


def attempt(family: Family, parameters: Parameters, seed: int, rival: float = math.inf) -> Outcome:
    """Fit, stopping early on the scored records, so that their scores are a little optimistic."""
    watch = Watch(rival)
    unlimited = {name: value for name, value in parameters.items() if name != "rounds"}
    proba = family.fit(unlimited, seed, watch).predict(family.scored.x).astype(np.float64)
    # Libraries differ in how small a probability they give to a class that they never saw, and
    # one record of it would then decide the log loss.
    unseen = np.bincount(family.train.y, minlength=family.train.n_classes) == 0
    proba[:, unseen] = 0.5 / len(family.train.y)
    return Outcome(proba / proba.sum(axis=1, keepdims=True), watch.best_round)


def log_loss(y: NDArray[np.int64], proba: Matrix, weights: Matrix | None = None) -> float:
    """Mean log loss in nats, without the checks of `point_score`, for use after every round."""
    return float(
        -np.average(np.log(np.maximum(proba[np.arange(len(y)), y], 1e-15)), weights=weights)
    )
