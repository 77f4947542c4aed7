"""A random forest, grown by scikit-learn and kept as plain arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numba
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from roadproof.models.dense import DenseFamily, Encoded
from roadproof.models.family import Parameters, Range, Watch
from roadproof.models.features import Matrix
from roadproof.models.threads import side_by_side

_BLOCK_ROWS = 1000  # few enough to stay in the processor's cache from one tree to the next


@dataclass(frozen=True)
class Forest:
    """All trees' nodes, end to end. Children count from their tree's root, and a leaf has -1."""

    roots: NDArray[Any]
    children: NDArray[Any]
    feature: NDArray[Any]
    threshold: NDArray[Any]
    shares: NDArray[Any]

    def predict(self, x: Matrix) -> Matrix:
        trees = self.roots, self.children, self.feature, self.threshold, self.shares
        blocks = np.array_split(x, 1 + len(x) // _BLOCK_ROWS)
        votes = np.vstack(side_by_side(lambda block: _votes(block, *trees), blocks))
        # Finitely many trees cannot show that a class is impossible.
        votes += 0.01
        return votes / votes.sum(axis=1, keepdims=True)

    def to_files(self) -> dict[str, bytes]:
        return {"estimator.safetensors": safetensors.numpy.save(vars(self))}


@numba.njit(cache=True, boundscheck=True, nogil=True)
def _votes(
    x: Matrix, roots: Matrix, children: Matrix, feature: Matrix, threshold: Matrix, shares: Matrix
) -> Matrix:
    votes = np.zeros((len(x), shares.shape[1]))
    at, walking = np.empty(len(x), np.intp), np.empty(len(x), np.intp)
    for root in roots:
        at[:], walking[:], left = root, np.arange(len(x)), len(x) * (children[root, 0] >= 0)
        # All rows go down a level together, so no step waits for the last or is a branch to guess.
        while left:
            walked, left = left, 0
            for row in walking[:walked]:
                node = at[row]
                node = root + children[node, np.intp(x[row, feature[node]] > threshold[node])]
                at[row], walking[left] = node, row
                left += children[node, 0] >= 0
        for row in range(len(x)):
            for label in range(shares.shape[1]):
                votes[row, label] += shares[at[row], label]
    return votes


class RandomForest(DenseFamily):
    most_shipped: ClassVar = 200_000
    space: ClassVar = {
        "min_samples_leaf": Range(2, 50),
        "max_features": Range(0.05, 0.35),
        "max_samples": Range(0.15, 0.7),
    }
    starts: ClassVar = [(8, 0.2, 0.4)]

    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Encoded:
        fitted = RandomForestClassifier(**parameters, random_state=seed, n_jobs=self.threads)
        if "max_samples" in parameters:  # as a count: a share of a few records draws a warning
            fitted.max_samples = math.ceil(parameters["max_samples"] * len(self.x))
        trees = [
            one.tree_ for one in fitted.fit(self.x, self.train.y, self.train.weight).estimators_
        ]
        ends = np.cumsum([tree.node_count for tree in trees])
        shares = np.zeros((ends[-1], self.train.n_classes), dtype=np.float32)
        shares[:, fitted.classes_] = np.vstack([tree.value[:, 0] for tree in trees])
        children = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        forest = Forest(
            roots=np.append(0, ends[:-1]),
            children=np.vstack(children, dtype=np.int32),
            feature=np.concatenate([tree.feature for tree in trees], dtype=np.int32),
            threshold=np.concatenate([tree.threshold for tree in trees]),
            shares=shares,
        )
        return Encoded(self.encoders, forest)

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Encoded:
        return Encoded.load(files, Forest(**safetensors.numpy.load(files["estimator.safetensors"])))


FAMILY = RandomForest
