"""Fitting one family on one fold, in the same way for searches, ablations and learning curves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.models.families.prior import Prior
from roadproof.models.family import Family, Parameters, Watch, family_named
from roadproof.models.features import Design, Matrix
from roadproof.models.thinning import Thinning
from roadproof.seeds import derive_seed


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


class Trainer:
    """One family on one fold. It fits and stops early on what the thinning keeps, and scores all."""

    def __init__(
        self, family: str, train: Design, scored: Design, thinning: Thinning, seed: int
    ) -> None:
        self.thinning, self.size = thinning, len(scored.y)
        self._watched = thinning.rows(scored.y, derive_seed(seed, "thinning", "scored"))
        train = thinning.design(train, derive_seed(seed, "thinning", "train"))
        self._family = prepare(family, train, scored.rows(self._watched))
        self._answer = self._family.asking(scored.x)

    def attempt(self, parameters: Parameters, seed: int, rival: Matrix | None = None) -> Outcome:
        """Fit, stopping early on the scored records, so that their scores are a little optimistic.

        It stops sooner if it cannot catch `rival`, the best trial's probabilities for them.
        """
        train, watch = self._family.train, Watch()
        if rival is not None:
            watched = self.thinning.applied(rival[self._watched])
            watch.rival = log_loss(self._family.scored.y, watched, self._family.scored.weight)
        unlimited = {name: value for name, value in parameters.items() if name != "rounds"}
        proba = self._answer(self._family.fit(unlimited, seed, watch)).astype(np.float64)
        # Libraries differ in how small a probability they give to a class that they never saw, and
        # one record of it would then decide the log loss.
        proba[:, np.bincount(train.y, minlength=train.n_classes) == 0] = 0.5 / len(train.y)
        proba = self.thinning.undone(proba / proba.sum(axis=1, keepdims=True))
        return Outcome(proba, watch.best_round)


def log_loss(y: NDArray[np.int64], proba: Matrix, weights: Matrix | None = None) -> float:
    """Mean log loss in nats, without the checks of `point_score`, for use after every round."""
    return float(
        -np.average(np.log(np.maximum(proba[np.arange(len(y)), y], 1e-15)), weights=weights)
    )
