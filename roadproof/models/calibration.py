"""Correcting a model's probabilities, on records that neither trained nor selected it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from roadproof.metrics.rates import effective_size
from roadproof.models.features import Matrix

_FLOOR = 1e-12
# Standard deviations of the priors on log(scale) and on each shift.
_SCALE_SPREAD, _SHIFT_SPREAD = 0.2, 0.25


@dataclass(frozen=True)
class Calibration:
    """softmax(scale × log(max(p, 1e-12)) + shift): Platt scaling, for any number of classes."""

    scale: float
    shift: list[float]

    @classmethod
    def fit(cls, proba: Matrix, y: NDArray[np.int64], weights: Matrix | None = None) -> Self:
        """Most probable under priors centred on no change, so a few records change little.

        Against those priors, weighted records count as their effective number.
        """
        # A class that the model never saw says nothing about how confident the model is.
        usable = proba[np.arange(len(y)), y] > _FLOOR
        logs, actual = _logs(proba[usable]), np.eye(proba.shape[1])[y[usable]]
        worth: Matrix | float = 1.0
        if weights is not None:
            worth = weights[usable, None] * (effective_size(weights) / weights.sum())
        spread = np.array([_SCALE_SPREAD, *[_SHIFT_SPREAD] * proba.shape[1]])

        def loss(point: Matrix) -> tuple[float, Matrix]:
            scale = np.exp(point[0])
            fitted = log_softmax(scale * logs + point[1:], axis=1)
            error = worth * (np.exp(fitted) - actual)
            slope = np.array([scale * (error * logs).sum(), *error.sum(axis=0)])
            value = ((point / spread) ** 2).sum() / 2 - (worth * fitted * actual).sum()
            return value, slope + point / spread**2

        bounds = [(-5, 5)] * len(spread)
        best = minimize(loss, np.zeros(len(spread)), jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(round(float(np.exp(best[0])), 6), best[1:].round(6).tolist())

    def apply(self, proba: Matrix) -> Matrix:
        return softmax(self.scale * _logs(proba) + self.shift, axis=1)


def _logs(proba: Matrix) -> Matrix:
    return np.log(np.maximum(proba, _FLOOR))
