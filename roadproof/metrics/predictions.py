"""One model's predictions for some rows, checked once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadproof.errors import RoadproofError
from roadproof.metrics.inputs import Floats, Indices, class_indices, probabilities, sample_weights


@dataclass(frozen=True)
class Predictions:
    """True class indices, (rows, classes) probabilities, the focus class's index and weights."""

    y: Indices
    proba: Floats
    focus: int
    weights: Floats
    decided: Indices | None = None
    weighted: bool = False
    """Whether the weights were given, and are not the ones that stand in for none."""

    @classmethod
    def checked(
        cls,
        y: ArrayLike,
        proba: ArrayLike,
        focus: int,
        predicted: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        matrix = probabilities(proba)
        rows, classes = matrix.shape
        if focus not in range(classes):
            raise RoadproofError(f"focus is {focus!r}: give a class index from 0 to {classes - 1}.")
        return cls(
            class_indices(y, "y", rows, classes),
            matrix,
            int(focus),
            sample_weights(weights, rows),
            None if predicted is None else class_indices(predicted, "predicted", rows, classes),
            weights is not None,
        )

    @property
    def classes(self) -> int:
        return self.proba.shape[1]

    @cached_property
    def predicted(self) -> Indices:
        """The decided classes, or else the most probable; a tie goes to the first."""
        return self.proba.argmax(axis=1) if self.decided is None else self.decided

    @cached_property
    def is_focus(self) -> NDArray[np.bool_]:
        return self.y == self.focus

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the weight."""
        return np.bincount(self.y, self.weights, self.classes) / self.weights.sum()

    def probability_of(self, classes: Indices) -> Floats:
        return self.proba[np.arange(len(classes)), classes]
