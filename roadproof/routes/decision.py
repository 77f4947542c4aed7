"""From a contender's raw probabilities to calibrated ones, and to a class chosen for macro F1."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar

from roadproof.models.calibration import Calibration
from roadproof.models.thresholds import Prediction
from roadproof.routes.tracks import Floats, Indices

_STEPS = 30
_RAREST = 0.01
_UNSEEN = 1e-12
_SPREAD = 0.2  # of the prior on the log of the temperature, so that a few rows change little


@dataclass(frozen=True)
class Decision:
    """The class with the greatest `weights` × (probability − `hurdles`) is predicted.

    Macro F1 counts a rare manoeuvre as much as a common one, so the best call is often not the
    likeliest class. But a class that is not the likeliest must reach its `floors`, or the score
    would gain from calling some hopeless class whenever the others are in doubt. The probabilities
    themselves are left calibrated.
    """

    calibration: Calibration
    weights: list[float]
    hurdles: list[float]
    floors: list[float]
    """Each class's mean probability: below it, the row holds no sign of the class."""

    @classmethod
    def fit(cls, calibration: Calibration, raw: Floats) -> Self:
        """Maximise the macro F1 that these rows' calibrated probabilities expect. It takes no label.

        Calling class k for one more row raises its F1 by (2p − F1) / (true + called rows), so the
        best rule is a fixed point, which averaged steps approach.
        """
        proba = calibration.apply(raw)
        actual = proba.mean(axis=0)
        called, right, floors = actual, actual / 2, np.maximum(actual, _RAREST)
        for step in range(_STEPS):
            weights = 1 / np.maximum(actual + called, _RAREST)
            terms = (one.round(6).tolist() for one in (weights, right * weights, floors))
            rule = cls(calibration, *terms)
            calls = np.eye(len(actual))[rule._call(proba)]
            called = called + (calls.mean(axis=0) - called) / (step + 2)
            right = right + ((calls * proba).mean(axis=0) - right) / (step + 2)
        return rule

    def apply(self, raw: Floats, abstain_below: float) -> Prediction:
        proba = self.calibration.apply(raw)
        return Prediction(proba, self._call(proba), proba.max(axis=1) < abstain_below)

    def _call(self, proba: Floats) -> Indices:
        allowed = proba >= np.minimum(self.floors, proba.max(axis=1, keepdims=True))
        return np.where(allowed, self.weights * (proba - self.hurdles), -np.inf).argmax(axis=1)


def tempered(raw: Floats, y: Indices) -> Calibration:
    """The one temperature with the least log loss. A shift for each class would learn the mix of
    manoeuvres on a few calibration routes, which other routes do not share."""
    # A class that the model never saw says nothing about how confident the model is.
    usable = np.flatnonzero(raw[np.arange(len(y)), y] > _UNSEEN)
    none = [0.0] * raw.shape[1]

    def loss(power: float) -> float:
        proba = Calibration(math.exp(power), none).apply(raw[usable])
        return (power / _SPREAD) ** 2 / 2 - np.log(proba[np.arange(len(usable)), y[usable]]).sum()

    return Calibration(round(math.exp(minimize_scalar(loss, bounds=(-2, 2)).x), 6), none)
