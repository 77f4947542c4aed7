"""What the holdout and `roadproof score` need of a model, whatever the kind of study."""

from typing import Protocol, runtime_checkable

import pyarrow as pa

from roadproof.models.thresholds import Prediction


class Predictor(Protocol):
    """A frozen model."""

    @property
    def classes(self) -> tuple[str, ...]:
        """What it chooses among."""

    def predict(self, fields: pa.Table) -> Prediction:
        """Each record's probabilities, class and review flag."""

    def baselines(self, n: int, seed: int) -> dict[str, Prediction]:
        """What `majority` and `class_shares` predict for `n` records."""


@runtime_checkable
class Describer(Protocol):
    """A model that finds more in a record than its class."""

    def describe(self, fields: pa.Table) -> tuple[Prediction, pa.Table]:
        """What `predict` gives, and a row for each record of what else it found."""
