"""Logistic regression with a ridge penalty, by scikit-learn."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from roadproof.models.dense import DenseFamily, Encoded
from roadproof.models.family import Parameters, Range, Watch, json_bytes
from roadproof.models.features import Matrix

_NEVER = -100.0


@dataclass(frozen=True)
class Coefficients:
    """One row of weights and one intercept per class."""

    weights: list[list[float]]
    intercepts: list[float]

    def predict(self, x: Matrix) -> Matrix:
        return softmax(np.einsum("ij,kj->ik", x, self.weights) + self.intercepts, axis=1)

    def to_files(self) -> dict[str, bytes]:
        return {"estimator.json": json_bytes(asdict(self))}


class Logistic(DenseFamily):
    space: ClassVar = {"C": Range(1e-3, 10.0)}
    starts: ClassVar = [(0.1,)]

    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Encoded:
        # One thread, as BLAS sums in an order that depends on their number. A weak penalty that
        # fails to converge just loses the search.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fitted = LogisticRegression(**parameters).fit(self.x, self.train.y, self.train.weight)
        weights = np.zeros((self.train.n_classes, self.x.shape[1]))
        intercepts = np.full(self.train.n_classes, _NEVER)
        intercepts[fitted.classes_] = 0
        modelled = fitted.classes_[-len(fitted.coef_) :]  # of two classes, only the second
        weights[modelled], intercepts[modelled] = fitted.coef_, fitted.intercept_
        return Encoded(self.encoders, Coefficients(weights.tolist(), intercepts.tolist()))

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Encoded:
        return Encoded.load(files, Coefficients(**json.loads(files["estimator.json"])))


FAMILY = Logistic
