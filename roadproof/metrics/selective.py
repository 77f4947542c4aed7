"""Selective prediction: what is gained by leaving the least sure rows to a person."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roadproof.metrics import classes
from roadproof.metrics.inputs import numbers
from roadproof.metrics.predictions import Predictions

_STEPS = 100


@dataclass(frozen=True)
class Selection:
    """The `rows` whose confidence is at least `threshold`. Scores are NaN if there are none.

    `coverage` is their share of all rows, by weight, and `risk` is one minus their accuracy.
    """

    threshold: float
    coverage: float
    accuracy: float
    macro_f1: float
    risk: float
    rows: int


def risk_coverage(
    y: ArrayLike,
    proba: ArrayLike,
    *,
    predicted: ArrayLike | None = None,
    thresholds: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> list[Selection]:
    """One row for each distinct threshold, lowest first.

    Confidence is the greatest probability, whichever class is predicted, as it is when a model
    abstains. The default thresholds are its percentiles, from the least, which keeps every row.
    """
    given = Predictions.checked(y, proba, 0, predicted, weights)
    confidence, size = given.proba.max(axis=1), given.classes
    if thresholds is None:
        thresholds = np.sort(confidence)[np.arange(_STEPS) * len(confidence) // _STEPS]
    levels = np.unique(numbers(thresholds, "thresholds"))
    passed = np.searchsorted(levels, confidence, side="right")
    cell = (passed * size + given.y) * size + given.predicted
    kept, counted = (
        np.bincount(cell, amount, (len(levels) + 1) * size**2)
        .reshape(-1, size, size)[::-1]
        .cumsum(axis=0, dtype=float)[::-1]
        for amount in (given.weights, None)
    )
    accuracy = classes.accuracy(kept)
    coverage = kept.sum(axis=(1, 2)) / kept[0].sum()
    figures = np.column_stack([coverage, accuracy, classes.macro_f1(kept, counted), 1 - accuracy])
    return [
        Selection(level, share, right, f1, risk, int(matrix.sum()))
        for level, (share, right, f1, risk), matrix in zip(
            levels.tolist(), figures[1:].tolist(), counted[1:], strict=True
        )
    ]
