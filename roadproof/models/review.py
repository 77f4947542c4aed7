"""The records that a person should look at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from roadproof.examples import Examples
from roadproof.models.folds import Rows
from roadproof.models.thresholds import Prediction

Reason = Literal["likely_label_error", "abstained"]

_UNLIKELY = 0.1
_LESS_THAN_USUAL = 10


@dataclass(frozen=True)
class Doubt:
    """One record and why it is doubted. Rank 1 is the most doubtful for its reason."""

    record_id: str
    reason: Reason
    rank: int
    prediction: str
    probability: float
    """Of the label, for a likely label error; of the likeliest class, for an abstention."""
    detail: str


def doubts(examples: Examples, rows: Rows, prediction: Prediction) -> list[Doubt]:
    """Likely label errors, then abstentions, given probabilities from models not trained on `rows`.

    A label is doubted when its probability is under 0.1, and under a tenth of the median among
    records with that label: a rare class is improbable everywhere, which is no sign of error.
    """
    y, proba, names = examples.y[rows], prediction.proba, examples.classes
    own, top = proba[np.arange(len(y)), y], proba.argmax(axis=1)
    usual = np.empty(len(y))
    for label in np.unique(y):
        usual[y == label] = np.median(own[y == label])
    suspect = (own < _UNLIKELY) & (own < usual / _LESS_THAN_USUAL) & (top != y)
    ids = examples.record_id.take(rows).to_pylist()

    def listed(
        reason: Reason,
        chosen: NDArray[np.bool_],
        probability: NDArray[np.float64],
        detail: Callable[[int], str],
    ) -> list[Doubt]:
        order = np.flatnonzero(chosen)[np.argsort(probability[chosen], kind="stable")].tolist()
        return [
            Doubt(
                ids[at], reason, rank, names[prediction.predicted[at]], probability[at], detail(at)
            )
            for rank, at in enumerate(order, 1)
        ]

    return listed(
        "likely_label_error",
        suspect,
        own,
        lambda at: (
            f"Labelled {names[y[at]]}, to which the model gives {own[at]:.2%}, against "
            f"{usual[at]:.1%} for a typical record with that label."
        ),
    ) + listed(
        "abstained",
        prediction.abstained & ~suspect,
        proba.max(axis=1),
        lambda at: f"The likeliest class, {names[top[at]]}, has only {proba[at, top[at]]:.1%}.",
    )
