"""From a contender's raw probabilities to calibrated ones, and to a class chosen for macro F1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadproof.models.calibration import Calibration
from roadproof.models.thresholds import Prediction
from roadproof.routes.tracks import Floats, Indices

_STEPS = 40
_RAREST = 1e-3


@dataclass(frozen=True)
class Decision:
    """The class with the greatest `weights` × (probability − `hurdles`) is predicted.

    Macro F1 counts a rare manoeuvre as much as a common one, so the best call is often not the
    likeliest class. The probabilities themselves are left calibrated.
    """

    calibration: Calibration
    weights: list[float]
    hurdles: list[float]

    @classmethod
    def fit(cls, raw: Floats, y: Indices) -> Self:
        """Calibrate on these rows, then maximise the macro F1 that their probabilities expect.

        Calling class k for one more row raises its F1 by (2p − F1) / (true + called rows), so the
        best rule is a fixed point, which averaged steps approach. Labels only calibrate.
        """
        calibration = Calibration.fit(raw, y)
        proba = calibration.apply(raw)
        actual = proba.mean(axis=0)
        called, right = actual, actual / 2
        for step in range(_STEPS):
            weights = 1 / np.maximum(actual + called, _RAREST)
            hurdles = right * weights
            calls = np.eye(len(actual))[(weights * (proba - hurdles)).argmax(axis=1)]
            called = called + (calls.mean(axis=0) - called) / (step + 2)
            right = right + ((calls * proba).mean(axis=0) - right) / (step + 2)
        return cls(calibration, weights.round(6).tolist(), hurdles.round(6).tolist())

    def apply(self, raw: Floats, abstain_below: float) -> Prediction:
        proba = self.calibration.apply(raw)
        predicted = (self.weights * (proba - self.hurdles)).argmax(axis=1)
        return Prediction(proba, predicted, proba.max(axis=1) < abstain_below)
