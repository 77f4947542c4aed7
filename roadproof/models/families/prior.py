"""The class shares alone: what any other family has to beat."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from roadproof.models.family import Family, Parameters, Watch, json_bytes
from roadproof.models.features import Matrix


@dataclass(frozen=True)
class Shares:
    shares: list[float]

    def predict(self, x: Matrix) -> Matrix:
        return np.tile(self.shares, (len(x), 1))

    def to_files(self) -> dict[str, bytes]:
        return {"estimator.json": json_bytes(self.shares)}


class Prior(Family):
    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Shares:
        counts = self.train.class_totals
        return Shares((counts / counts.sum()).tolist())

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Shares:
        return Shares(json.loads(files["estimator.json"]))


FAMILY = Prior
