"""From calibrated probabilities to a class, or to a request for a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.metrics.decisions import budget_threshold, least_cost
from roadproof.models.features import Matrix
from roadproof.models.settings import Modelling

_ABSTAIN_SHARE = 0.05


@dataclass(frozen=True)
class Prediction:
    """An abstained record still has its probabilities and class."""

    proba: Matrix
    predicted: NDArray[np.intp]
    """Indexes into the classes."""
    abstained: NDArray[np.bool_]


@dataclass(frozen=True)
class Thresholds:
    """With neither `costs` nor `flag_from`, the most probable class is predicted."""

    focus: int
    costs: list[list[float]] | None
    """costs[true][predicted]: the class of least expected cost is predicted."""
    flag_from: float | None
    """The focus class is predicted from this probability up; below it, the likeliest other."""
    abstain_below: float
    """The model abstains when no class has this probability."""

    @classmethod
    def fit(
        cls,
        proba: Matrix,
        classes: Sequence[str],
        focus: int,
        modelling: Modelling,
        weights: Matrix | None = None,
    ) -> Self:
        """Turn the study's shares into probabilities, using these records. No label is needed.

        With `weights`, the shares are of the population.
        """
        decision, abstain = modelling.decision, modelling.abstain
        # A study that declares no classes cannot be checked before its records are read.
        if problem := decision.unknown_class(classes):
            raise RoadproofError(f"models.decision: {problem}.")
        costs = [
            [decision.costs.get(actual, {}).get(said, float(actual != said)) for said in classes]
            for actual in classes
        ]
        below = abstain.below
        if below is None:
            share = _ABSTAIN_SHARE if abstain.share is None else abstain.share
            below = _quantile(proba.max(axis=1), share, weights) if share else 0.0
        flag = (
            None
            if decision.flag is None
            else budget_threshold(proba[:, focus], decision.flag, weights)
        )
        return cls(focus, costs if decision.costs else None, flag, below)

    def apply(self, proba: Matrix) -> Prediction:
        predicted = proba.argmax(axis=1)
        if self.costs and len(proba):
            predicted = least_cost(proba, self.costs)
        elif self.flag_from is not None:
            others = np.where(np.arange(proba.shape[1]) == self.focus, -1, proba).argmax(axis=1)
            predicted = np.where(proba[:, self.focus] >= self.flag_from, self.focus, others)
        return Prediction(proba, predicted, proba.max(axis=1) < self.abstain_below)


def _quantile(values: Matrix, share: float, weights: Matrix | None) -> float:
    if weights is None:
        return float(np.quantile(values, share))
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
