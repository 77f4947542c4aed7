"""Scores of predicted classes: all that can be read from a confusion matrix.

A matrix is indexed [..., true class, predicted class], so one formula serves a single matrix and a
stack of resampled ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roadproof.metrics.inputs import Floats, class_indices, sample_weights
from roadproof.metrics.rates import ratio


@dataclass(frozen=True)
class ClassScore:
    """One class against the rest. `support` counts its rows, whatever their weights.

    Precision is NaN if the class is never predicted, recall if it never occurs, F1 if both.
    """

    label: str
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Confusion:
    """How many rows of class `label` were given `prediction`."""

    label: str
    prediction: str
    rows: int


def class_scores(
    y: ArrayLike, predicted: ArrayLike, classes: Sequence[str], weights: ArrayLike | None = None
) -> list[ClassScore]:
    """One row for each of `classes`, which `y` and `predicted` index."""
    matrix = _matrix(y, predicted, len(classes), weights)
    support = _matrix(y, predicted, len(classes), None).sum(axis=1)
    right, actual, called = _margins(matrix)
    columns = ratio(right, called), ratio(right, actual), _f1(matrix, np.nan), support
    return [
        ClassScore(str(label), float(precision), float(recall), float(f1), int(rows))
        for label, precision, recall, f1, rows in zip(classes, *columns, strict=True)
    ]


def confusion(y: ArrayLike, predicted: ArrayLike, classes: Sequence[str]) -> list[Confusion]:
    """Every pair of `classes`, those with no rows included."""
    return [
        Confusion(str(classes[label]), str(classes[prediction]), int(rows))
        for (label, prediction), rows in np.ndenumerate(_matrix(y, predicted, len(classes), None))
    ]


def confusion_shares(
    y: ArrayLike, predicted: ArrayLike, classes: int, weights: ArrayLike | None
) -> Floats:
    """Each pair's share of the weight, in the order of `confusion`."""
    matrix = _matrix(y, predicted, classes, weights)
    return matrix.ravel() / matrix.sum()


def accuracy(matrix: Floats) -> Floats:
    right, actual, _ = _margins(matrix)
    return ratio(right.sum(-1), actual.sum(-1))


def balanced_accuracy(matrix: Floats) -> Floats:
    """The mean recall of the classes that occur."""
    right, actual, _ = _margins(matrix)
    return ratio(ratio(right, actual, 0).sum(-1), (actual > 0).sum(-1))


def macro_f1(matrix: Floats, unweighted: Floats) -> Floats:
    """The mean F1 of the classes that occur or are predicted, even if only at weight zero."""
    _, actual, called = _margins(unweighted)
    mean = ratio(_f1(matrix, 0).sum(-1), (actual + called > 0).sum(-1))
    return np.where(matrix.any(axis=(-2, -1)), mean, np.nan)


def weighted_f1(matrix: Floats) -> Floats:
    actual = matrix.sum(-1)
    return ratio((_f1(matrix, 0) * actual).sum(-1), actual.sum(-1))


def mcc(matrix: Floats) -> Floats:
    """The Matthews correlation; 0 where the labels or the predictions are constant."""
    shares = ratio(matrix, matrix.sum(axis=(-2, -1), keepdims=True))
    right, actual, called = _margins(shares)
    covariance = right.sum(-1) - (actual * called).sum(-1)
    return ratio(covariance, np.sqrt(_spread(actual) * _spread(called)), 0)


def _spread(shares: Floats) -> Floats:
    """1 - Σ share², in a form that is exactly 0 for a single class."""
    return (shares * (shares.sum(-1, keepdims=True) - shares)).sum(-1)


def _f1(matrix: Floats, otherwise: float) -> Floats:
    right, actual, called = _margins(matrix)
    return ratio(2 * right, actual + called, otherwise)


def _margins(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    return matrix.diagonal(axis1=-2, axis2=-1), matrix.sum(-1), matrix.sum(-2)


def _matrix(y: ArrayLike, predicted: ArrayLike, classes: int, weights: ArrayLike | None) -> Floats:
    rows = np.size(y)
    cell = class_indices(y, "y", rows, classes) * classes
    cell += class_indices(predicted, "predicted", rows, classes)
    totals = np.bincount(cell, sample_weights(weights, rows), classes**2)
    return totals.astype(float).reshape(classes, classes)
