"""A reader with its checks: the model that a narratives study freezes and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from roadproof.examples import Examples
from roadproof.models.calibration import Calibration
from roadproof.models.model import baselines
from roadproof.models.thresholds import Prediction
from roadproof.narratives.calls import INVOLVED, VEHICLE_FIELDS, calls_of
from roadproof.narratives.checks import Checked, check, confidence_threshold
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.reading import Reading

_ABOUT = "model.json"


class Reader(Protocol):
    """What the local reader and the Claude reader both do."""

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """A reading for each text."""


class Checker(BaseModel, frozen=True):
    """All of the model but its reader. It replays on stored readings at no cost."""

    format: int = 1
    family: str
    """Which reader it goes with."""
    fields: list[str]
    configurations: dict[str, Configuration]
    shares: list[float]
    """Each configuration's share of the labels."""
    disabled: list[str]
    below: float = 0
    """A reading that is less confident than this is flagged."""
    calibration: Calibration | None = None
    """With sampling weights: what turns the reader's probabilities into the population's."""

    def check(self, texts: Sequence[str], readings: Sequence[Reading]) -> list[Checked]:
        """Each reading after the rules."""
        return [
            check(text, reading, self.configurations, disabled=self.disabled, below=self.below)
            for text, reading in zip(texts, readings, strict=True)
        ]

    def flagging(self, share: float, texts: Sequence[str], readings: Sequence[Reading]) -> Self:
        """The checker that flags this share of these cases. No label goes into that."""
        below = confidence_threshold(self.check(texts, readings), share)
        return self.model_copy(update={"below": below})

    def for_population(
        self, examples: Examples, checked: Sequence[Checked], rows: NDArray[np.intp]
    ) -> Self:
        """The checker with the examples' weighted shares, calibrated by weight on those at `rows`.

        Their readings must come from a reader that was not fitted on them, or shown them.
        """
        sizes = np.array(examples.shares()) * len(examples) + 0.5
        update: dict[str, object] = {"shares": (sizes / sizes.sum()).tolist()}
        if len(rows):
            proba = self.prediction([checked[at] for at in rows]).proba
            update["calibration"] = Calibration.fit(
                proba, examples.y[rows], examples.weight_of(rows)
            )
        return self.model_copy(update=update)

    def prediction(self, checked: Sequence[Checked]) -> Prediction:
        """A case that could not be read counts as the class shares, and is flagged."""
        names = list(self.configurations)
        proba = np.array(
            [[one.reading.probabilities.get(name, 0.0) for name in names] for one in checked]
        ).reshape(-1, len(names))
        unread = proba.sum(axis=1) == 0
        if self.calibration:
            proba = self.calibration.apply(proba)
        proba[unread] = self.shares
        called = [one.reading.configuration.value for one in checked]
        predicted = [
            names.index(name) if name in names else row.argmax()
            for name, row in zip(called, proba, strict=True)
        ]
        flagged = np.array([one.needs_review for one in checked], dtype=bool)
        return Prediction(proba, np.array(predicted, dtype=np.intp), flagged)

    def to_files(self) -> dict[str, bytes]:
        """Its one file, which goes beside the reader's."""
        absent = None if self.calibration else {"calibration"}
        return {_ABOUT: self.model_dump_json(exclude=absent).encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """The inverse of `to_files`."""
        return cls.model_validate_json(files[_ABOUT])


@dataclass(frozen=True)
class NarrativeModel:
    """Text → `reader` → `checker`."""

    reader: Reader
    checker: Checker

    @property
    def classes(self) -> tuple[str, ...]:
        """The configurations."""
        return tuple(self.checker.configurations)

    def read(self, texts: Sequence[str]) -> list[Checked]:
        """Each narrative, read and checked."""
        return self.checker.check(texts, self.reader.read(texts))

    def checked(self, fields: pa.Table) -> list[Checked]:
        """Each record's narrative, read and checked."""
        return self.read(fields[self.checker.fields[0]].fill_null("").to_pylist())

    def predict(self, fields: pa.Table) -> Prediction:
        """The configuration of each record."""
        return self.checker.prediction(self.checked(fields))

    def describe(self, fields: pa.Table) -> tuple[Prediction, pa.Table]:
        """That, and each record's vehicles and people, from one reading."""
        checked = self.checked(fields)
        return self.checker.prediction(checked), _particulars([one.reading for one in checked])

    def baselines(self, n: int, seed: int) -> dict[str, Prediction]:
        """What `majority` and `class_shares` predict for `n` records."""
        return baselines(self.checker.shares, n, seed)


def _particulars(readings: Sequence[Reading]) -> pa.Table:
    """A row for each reading: the people involved, then each vehicle in the reading's order.

    There are columns for two vehicles, or for as many as any reading has. Null is "not stated".
    """
    read = [calls_of(reading) for reading in readings]
    columns = {name: [calls[name].value for calls in read] for name in INVOLVED}
    for at in range(max([2, *(len(reading.vehicles) for reading in readings)])):
        vehicles = [one.vehicles[at] if at < len(one.vehicles) else None for one in readings]
        columns[f"vehicle_{at + 1}"] = [one.name if one else None for one in vehicles]
        for field in VEHICLE_FIELDS:
            values = [getattr(one, field).value if one else None for one in vehicles]
            columns[f"vehicle_{at + 1}_{field}"] = values
    return pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})
