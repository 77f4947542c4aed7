"""The model of a study's labels: learnt corrections to the scores that the rules give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from roadproof.models.calibration import Calibration

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Features = dict[str, float]

_PENALTY = 2.0
# The share of labels taken to be drawn at random, so that a wrong label cannot pull far.
_NOISE = 0.05
_STEPS = 60


@dataclass(frozen=True)
class Vocabulary:
    """The features that at least two training narratives hold."""

    names: list[str]

    @classmethod
    def of(cls, rows: Sequence[Features]) -> Self:
        counts = Counter(name for row in rows for name in row)
        return cls(sorted(name for name, count in counts.items() if count > 1))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def matrix(self, rows: Sequence[Features]) -> csr_array:
        places = self._places
        kept = [[name for name in row if name in places] for row in rows]
        columns = [places[name] for names in kept for name in names]
        values = [row[name] for row, names in zip(rows, kept, strict=True) for name in names]
        starts = np.cumsum([0, *map(len, kept)])
        return csr_array((values, columns, starts), shape=(len(rows), len(places)), dtype=float)


@dataclass(frozen=True)
class LabelModel:
    """Ridge logistic regression, offset by the rules' scores, so that few labels change little.

    It speaks only for the classes `seen` among the labels. Any other keeps the probability that
    its rules give it.
    """

    seen: list[int]
    weights: Floats
    """(features, seen classes)"""
    calibration: Calibration | None = None

    @classmethod
    def fit(cls, x: csr_array, prior: Floats, y: Indices) -> Self:
        seen, dense = np.unique(y, return_inverse=True)
        shape = (x.shape[1], len(seen))
        if len(seen) < 2 or not x.shape[1]:
            return cls(seen.tolist(), np.zeros(shape))
        offset, actual, across = prior[:, seen], np.eye(len(seen))[dense], x.T.tocsr()

        def loss(point: Floats) -> tuple[float, Floats]:
            weights = point.reshape(shape)
            proba = softmax(offset + x @ weights, axis=1)
            meant = (1 - _NOISE) * (proba * actual).sum(axis=1, keepdims=True)
            likelihood = meant + _NOISE / len(seen)
            slope = across @ ((proba - actual) * meant / likelihood) + _PENALTY * weights
            return _PENALTY * (point**2).sum() / 2 - np.log(likelihood).sum(), slope.ravel()

        # One thread, so that the order of sums, and with it the weights, is the same everywhere.
        with threadpool_limits(1):
            start, options = np.zeros(shape).ravel(), {"maxiter": _STEPS}
            best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        return cls(seen.tolist(), best.x.reshape(shape).round(4))

    def calibrated_on(self, proba: Floats, y: Indices) -> Self:
        """`proba` must come from models that did not train on `y`."""
        if len(self.seen) < 2:
            return self
        among = proba[:, self.seen]
        shares = among / among.sum(axis=1, keepdims=True)
        return replace(self, calibration=Calibration.fit(shares, np.searchsorted(self.seen, y)))

    def probabilities(self, x: csr_array, prior: Floats) -> Floats:
        proba = softmax(prior, axis=1)
        if len(self.seen) < 2:
            return proba
        learnt = softmax(prior[:, self.seen] + x @ self.weights, axis=1)
        return self.calibrate(self._share_out(proba, learnt))

    def calibrate(self, proba: Floats) -> Floats:
        if self.calibration is None:
            return proba
        return self._share_out(proba, self.calibration.apply(proba[:, self.seen]))

    def _share_out(self, proba: Floats, shares: Floats) -> Floats:
        shared = proba.copy()
        shared[:, self.seen] = shares * proba[:, self.seen].sum(axis=1, keepdims=True)
        return shared
