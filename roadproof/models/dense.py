"""Inputs as complete, evenly scaled numbers, for the families that take no category or blank."""

import json
from abc import ABC
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from roadproof.models.family import Estimator, Family, json_bytes
from roadproof.models.features import Design, Input, Matrix

_KNOTS = 100
_CALENDAR_CODES = {"weekday": range(7), "month": range(1, 13)}


@dataclass(frozen=True)
class Encoder:
    """One input: an indicator per code, or a normal score interpolated between knots."""

    codes: list[int]
    knots: list[float]
    scores: list[float]
    flags_blank: bool
    clock: bool

    @classmethod
    def fit(cls, one: Input, values: Matrix) -> Self:
        codes = list(_CALENDAR_CODES.get(one.kind, range(len(one.levels))))
        known = values[~np.isnan(values)]
        if codes or not len(known):
            return cls(codes, [], [], False, False)
        # The extremes are knots, so that a flag which is seldom set is not flattened.
        knots, tie = np.unique(np.quantile(known, np.linspace(0, 1, _KNOTS)), return_inverse=True)
        levels = (np.arange(_KNOTS) + 0.5) / _KNOTS
        scores = np.bincount(tie, ndtri(levels)) / np.bincount(tie)
        return cls(
            [], knots.tolist(), scores.tolist(), len(known) < len(values), one.kind == "hour"
        )

    def columns(self, values: Matrix) -> list[NDArray[Any]]:
        columns = [values == code for code in self.codes]
        if self.knots:
            columns.append(np.nan_to_num(np.interp(values, self.knots, self.scores)))
        if self.flags_blank:
            columns.append(np.isnan(values))
        if self.clock:
            columns += [np.nan_to_num(wave(values * np.pi / 12)) for wave in (np.sin, np.cos)]
        return columns


def encode(encoders: list[Encoder], x: Matrix) -> NDArray[Any]:
    """Single precision, one row per record."""
    columns = [one for at, encoder in enumerate(encoders) for one in encoder.columns(x[:, at])]
    return np.ascontiguousarray(np.array(columns, dtype=np.float32).T)


@dataclass(frozen=True)
class Encoded:
    """An estimator behind its encoders."""

    encoders: list[Encoder]
    inner: Estimator

    def predict(self, x: Matrix) -> Matrix:
        return self.inner.predict(encode(self.encoders, x))

    def to_files(self) -> dict[str, bytes]:
        encoders = json_bytes([asdict(encoder) for encoder in self.encoders])
        return self.inner.to_files() | {"estimator.encoders.json": encoders}

    @classmethod
    def load(cls, files: Mapping[str, bytes], inner: Estimator) -> Self:
        return cls([Encoder(**one) for one in json.loads(files["estimator.encoders.json"])], inner)


class DenseFamily(Family, ABC):
    """Encodes its records once, for all trials."""

    most_shipped: ClassVar = 1_000_000

    def __init__(self, train: Design, scored: Design | None = None) -> None:
        super().__init__(train, scored)
        self.encoders = [Encoder.fit(one, train.x[:, at]) for at, one in enumerate(train.inputs)]
        self.x = encode(self.encoders, train.x)

    @cached_property
    def scored_x(self) -> NDArray[Any]:
        return encode(self.encoders, self.scored.x)

    def asking(self, x: Matrix) -> Callable[[Encoded], Matrix]:
        encoded = self.scored_x if x is self.scored.x else encode(self.encoders, x)
        return lambda estimator: estimator.inner.predict(encoded)
