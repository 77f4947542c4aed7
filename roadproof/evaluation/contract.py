"""The evaluation contract: what is frozen before a holdout is scored."""

from pydantic import BaseModel

from roadproof import digests
from roadproof.metrics.names import Metric


class FrozenModel(BaseModel, frozen=True):
    """One experiment's shipped model. A holdout figure belongs to exactly one of these."""

    family: str
    primary_metric: Metric
    validation_score: float
    """The primary metric on the development records."""
    classes: list[str]
    focus: str
    population: str
    """The hash of the experiment's filter, features and clusters."""
    selection_rule: str
    """The hash of the experiment's `models` section."""
    training_rows: str
    files: dict[str, str]
    """SHA-256 of the estimator, the features, the calibration and the thresholds."""


class Contract(BaseModel, frozen=True):
    """Two openings with equal contracts are one opening."""

    study: str
    round: int = 1
    seed: int
    resamples: int = 1000
    split: str
    """The hash of which records are in training, validation and the holdout."""
    code: str
    """The hash of the code that predicts and scores, and of its libraries' versions."""
    models: dict[str, FrozenModel]
    sealed_rows: str | None = None
    """The hash of the sealed rows. It is taken at the opening, since it depends on them."""

    def digest(self) -> str:
        """The hash that stands for it."""
        return digests.of_data(self)

    def differences(self, other: "Contract") -> list[str]:
        """The terms in which it differs, in words."""
        terms = ("seed", "split", "code", "sealed_rows")
        found = [t.replace("_", " ") for t in terms if getattr(self, t) != getattr(other, t)]
        names = dict.fromkeys([*self.models, *other.models])
        return found + [f"model {n}" for n in names if self.models.get(n) != other.models.get(n)]
