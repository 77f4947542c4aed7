"""The public entry point: an interval from labels, scores and groups of any type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roadproof.errors import RoadproofError
from roadproof.metrics import inputs
from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.names import METRICS, RANKING, Metric
from roadproof.metrics.predictions import Predictions
from roadproof.metrics.resampling import Clusters
from roadproof.metrics.scores import Score, bootstrap
from roadproof.words import listed


def cluster_interval(
    y_true: Any,
    y_score: ArrayLike,
    groups: Any,
    metric: Metric = "average_precision",
    resamples: int = 1000,
    seed: int = 0,
    *,
    focus: Any = None,
    sample_weight: ArrayLike | None = None,
    classes: Sequence[Any] | None = None,
) -> Score:
    """A metric's `value`, and the `low` and `high` ends of its 95% cluster bootstrap interval.

    `y_score` is the focus class's probability (any score, for ROC-AUC and average precision), or
    a matrix with a column for each of `classes`, by default the sorted labels. `focus` is a label,
    by default the second of two. Rows with equal `groups` are resampled together; a row with no
    group, or every row if `groups` is None, is resampled alone.
    """
    score = inputs.numbers(y_score, "y_score")
    codes, labels = inputs.encode(y_true, "y_true")
    inputs.one_per_row(codes, "y_true", len(score))
    if (codes < 0).any():
        raise RoadproofError(f"y_true is blank in row {codes.argmin()}: leave out unlabelled rows.")
    if classes is None:
        classes = _implied_classes(labels, score, focus)
    classes = list(classes)
    y = np.array([_place(label, classes, "A label") for label in labels])[codes]
    if focus is not None:
        column = _place(focus, classes, "focus")
    elif len(classes) == 2 or (score.ndim > 1 and metric not in RANKING):
        column = 1
    else:
        raise RoadproofError(
            f"The classes are {listed(map(repr, classes))}: say which is scored with focus=."
        )
    if score.ndim == 1:
        y, proba, column = *_against_the_rest(y == column, score, metric), 1
    else:
        proba = inputs.probabilities(score, "y_score")
        if not proba.shape[1] == len(classes) == len(set(classes)):
            raise RoadproofError(
                f"y_score has {proba.shape[1]} columns for the classes {listed(map(repr, classes))}: "
                "name each column's class with classes=."
            )
    weights = inputs.sample_weights(sample_weight, len(y))
    given = Predictions(y, proba, column, weights, weighted=sample_weight is not None)
    return bootstrap([metric], given, Clusters.of(groups, len(y)), resamples, seed)[0]


def _implied_classes(labels: list[Any], score: Floats, focus: Any) -> list[Any]:
    """The labels, with any absent class whose place is beyond doubt."""
    indices = range(2 if score.ndim == 1 else score.shape[1])
    if all(label in indices for label in labels) and (labels[0] == 0 or len(indices) == 2):
        return list(indices)
    if score.ndim == 1 and len(labels) == 1 and focus not in (None, *labels):
        return [*labels, focus]
    return labels


def _against_the_rest(is_focus: Any, score: Floats, metric: Metric) -> tuple[Indices, Floats]:
    if metric in METRICS and metric not in RANKING:
        remedy = f"{metric} needs probabilities between 0 and 1"
        inputs.require((score >= 0) & (score <= 1), score, "y_score", remedy)
    return is_focus.astype(np.intp), np.array([1 - score, score]).T


def _place(label: Any, classes: list[Any], name: str) -> int:
    if label not in classes:
        raise RoadproofError(
            f"{name} is {label!r}: use one of the classes {listed(map(repr, classes))}."
        )
    return classes.index(label)
