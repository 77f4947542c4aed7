"""What a model family provides. Each is a module of `families` whose `FAMILY` subclasses this."""

import importlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from roadproof.errors import RoadproofError
from roadproof.models.features import Design, Matrix
from roadproof.models.threads import allowed

Parameters = dict[str, Any]

_MOST_ROUNDS = 1500


@dataclass(frozen=True)
class Range:
    """The values that a parameter may take: whole numbers if `low` is an `int`."""

    low: float
    high: float
    log: bool = True


class Estimator(Protocol):
    """A fitted model."""

    def predict(self, x: Matrix) -> Matrix:
        """One probability per class for each row."""

    def to_files(self) -> dict[str, bytes]:
        """Files named `estimator.*`, in a format that runs no code when it is read."""


@dataclass
class Watch:
    """Stops an iterative fit that has ceased to improve, or cannot catch the best trial."""

    rival: float = math.inf
    """The best trial's log loss on the same records."""
    losses: list[float] = field(default_factory=list)
    best_round: int = 0
    """How many rounds gave the least loss."""

    def stop(self, loss: float, patience: int) -> bool:
        """Record one round's log loss on the scored records, and say whether to stop."""
        if not self.losses or loss < self.losses[-1]:
            self.best_round = len(self.losses) + 1
        self.losses.append(min([loss, *self.losses[-1:]]))
        if len(self.losses) <= patience:
            return False
        # Losses fall ever more slowly, so keeping up the recent pace for as many rounds again is
        # a generous forecast.
        gain = self.losses[-1 - patience] - self.losses[-1]
        forecast = self.losses[-1] - gain * len(self.losses) / patience
        return gain <= 1e-4 * self.losses[-1] or forecast > self.rival


class Family(ABC):
    """Fits one kind of model to fixed records, which it bins or encodes once for all trials."""

    space: ClassVar[Mapping[str, Range | tuple[Any, ...]]] = {}
    """The range or choices of each parameter that is searched."""
    starts: ClassVar[Sequence[tuple[Any, ...]]] = ()
    """Values for `space`, in its order, that are tried straight after the library's defaults."""
    thread_safe: ClassVar[bool] = False
    """Whether fits in several threads at once give what they give alone."""

    most_shipped: ClassVar[int | None] = None
    """The most records that fit a shipped model, after thinning. None fits it on every record."""

    def __init__(self, train: Design, scored: Design | None = None) -> None:
        self.train = train
        # The final fit has no watch, and so scores nothing.
        self.scored = scored or train

    @abstractmethod
    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Estimator:
        """Fit one model. No parameters means the library's defaults.

        An iterative family that is given a `watch` reports its loss on `self.scored` to it, and
        keeps its best round. Given none, it runs for `parameters["rounds"]`. Both the fit and
        that loss apply the records' `weight`, if they have one.
        """

    @classmethod
    @abstractmethod
    def load(cls, files: Mapping[str, bytes]) -> Estimator:
        """Read what `Estimator.to_files` wrote."""

    def asking(self, x: Matrix) -> Callable[[Any], Matrix]:
        """What gives any of its estimators' probabilities for these rows, prepared only once."""
        return lambda estimator: estimator.predict(x)

    def ship(self, ranked: Sequence[Parameters], growth: float, seed: int) -> Estimator:
        """The final model, from the best trials first, on `growth` times as many records."""
        return self.fit(ranked[0], seed)

    @property
    def threads(self) -> int:
        """The CPUs that may be used, but no more than the records can keep busy."""
        return min(allowed(), 1 + len(self.train.y) // 4000)


def family_named(name: str) -> type[Family]:
    """The family's class. Its library is imported only now."""
    try:
        return importlib.import_module(f"roadproof.models.families.{name}").FAMILY
    except ModuleNotFoundError as error:
        raise RoadproofError(
            f"The model family {name!r} needs the module {error.name!r}. Install it, or leave the "
            "family out of `models.families`."
        ) from error


def split_rounds(parameters: Parameters, default: int) -> tuple[Parameters, int]:
    """A boosting library's own parameters, and the most rounds to run: `default` for trial 1."""
    tuned = {name: value for name, value in parameters.items() if name != "rounds"}
    return tuned, parameters.get("rounds", _MOST_ROUNDS if tuned else default)


def both_classes(proba: Any) -> Matrix:
    """One column per class, where a library gives only the second of two."""
    proba = np.asarray(proba, dtype=np.float64)
    return np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba


def json_bytes(value: object) -> bytes:
    """Compact JSON, the same on every run."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
