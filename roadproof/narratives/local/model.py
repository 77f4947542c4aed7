"""The model of a study's labels: learnt corrections to the scores that the rules give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack
from scipy.special import softmax

from roadproof.models.calibration import Calibration

if TYPE_CHECKING:
    from lightgbm import Booster

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Features = frozenset[str]

_ROUNDS, _SMALLEST_LEAF = 80, 8
# Labels follow the rules less strictly than the rules' own scores suppose.
_RULES_WEIGHT = 0.6
# One thread, so that every machine grows the same trees.
_PARAMETERS = {
    "objective": "multiclass",
    "learning_rate": 0.12,
    "num_leaves": 8,
    "min_data_in_leaf": _SMALLEST_LEAF,
    "feature_fraction": 0.2,
    "lambda_l2": 5.0,
    "feature_pre_filter": False,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
# A feature is kept if this share of all narratives holds it, or this share of one class.
_OF_ALL, _OF_A_CLASS = 1 / 150, 1 / 5


@dataclass(frozen=True, eq=False)
class LabelModel:
    """Boosted trees that start from the rules' scores, so that few labels change little.

    It speaks only for the classes `seen` among the labels. Any other keeps the probability that
    its rules give it. With too few labels to fill two leaves, or one class, there are no `trees`.
    """

    seen: list[int]
    features: list[str]
    trees: str | None
    """In LightGBM's text format. The columns are `features`, then the rules' scores."""
    calibration: Calibration | None = None

    @classmethod
    def fit(cls, rows: Sequence[Features], prior: Floats, y: Indices, seed: int) -> Self:
        seen, dense = np.unique(y, return_inverse=True)
        if len(seen) < 2 or len(y) < 2 * _SMALLEST_LEAF:
            return cls(seen.tolist(), [], None)
        import lightgbm

        features = _common(rows, dense)
        data = lightgbm.Dataset(
            _matrix(rows, features, prior), dense, init_score=_RULES_WEIGHT * prior[:, seen]
        )
        parameters = _PARAMETERS | {"num_class": len(seen), "seed": seed}
        return cls(
            seen.tolist(), features, lightgbm.train(parameters, data, _ROUNDS).model_to_string()
        )

    @cached_property
    def _booster(self) -> "Booster":
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)

    def calibrated_on(self, proba: Floats, y: Indices) -> Self:
        """`proba` must come from models that did not train on `y`."""
        if self.trees is None:
            return self
        among = proba[:, self.seen]
        shares = among / among.sum(axis=1, keepdims=True)
        return replace(self, calibration=Calibration.fit(shares, np.searchsorted(self.seen, y)))

    def probabilities(self, rows: Sequence[Features], prior: Floats) -> Floats:
        proba = softmax(prior, axis=1)
        if self.trees is None or not rows:
            return proba
        x = _matrix(rows, self.features, prior)
        corrections = np.asarray(self._booster.predict(x, raw_score=True, num_threads=1))
        learnt = softmax(_RULES_WEIGHT * prior[:, self.seen] + corrections, axis=1)
        return self.calibrate(self._share_out(proba, learnt))

    def calibrate(self, proba: Floats) -> Floats:
        if self.calibration is None:
            return proba
        return self._share_out(proba, self.calibration.apply(proba[:, self.seen]))

    def _share_out(self, proba: Floats, shares: Floats) -> Floats:
        shared = proba.copy()
        shared[:, self.seen] = shares * proba[:, self.seen].sum(axis=1, keepdims=True)
        return shared


def _common(rows: Sequence[Features], y: Indices) -> list[str]:
    by_class: list[Counter[str]] = [Counter() for _ in range(y.max() + 1)]
    for row, label in zip(rows, y, strict=True):
        by_class[label].update(row)
    overall: Counter[str] = sum(by_class, Counter())
    kept = {name for name, count in overall.items() if count >= _OF_ALL * len(y)}
    for counts, size in zip(by_class, np.bincount(y).tolist(), strict=True):
        kept.update(name for name, count in counts.items() if count >= _OF_A_CLASS * size)
    return sorted(name for name in kept if overall[name] >= _SMALLEST_LEAF)


def _matrix(rows: Sequence[Features], features: list[str], prior: Floats) -> csr_matrix:
    places = {name: place for place, name in enumerate(features)}
    held = [sorted(places[name] for name in row if name in places) for row in rows]
    columns = [place for row in held for place in row]
    starts = np.cumsum([0, *map(len, held)])
    marks = csr_matrix((np.ones(len(columns)), columns, starts), shape=(len(rows), len(features)))
    return hstack([marks, csr_matrix(prior)], format="csr")
