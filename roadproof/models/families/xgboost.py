"""XGBoost, with its own handling of categories and blanks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import xgboost as xgb

from roadproof.models.family import Family, Parameters, Range, Watch, both_classes, split_rounds
from roadproof.models.features import Design, Matrix


@dataclass(frozen=True)
class Trees:
    booster: xgb.Booster

    def predict(self, x: Matrix) -> Matrix:
        return both_classes(self.booster.inplace_predict(_single(x)))

    def to_files(self) -> dict[str, bytes]:
        return {"estimator.json": bytes(self.booster.save_raw("json"))}


class XGBoost(Family):
    space: ClassVar = {
        "eta": Range(0.07, 0.25),
        "max_depth": Range(2, 8, log=False),
        "min_child_weight": Range(0.5, 50.0),
        "lambda": Range(1.0, 300.0),
        "colsample_bynode": Range(0.15, 0.9, log=False),
        "subsample": Range(0.5, 1.0, log=False),
        "max_cat_to_onehot": (4, 64),
    }
    starts: ClassVar = [(0.12, 4, 3.0, 30.0, 0.3, 0.8, 64), (0.12, 6, 10.0, 100.0, 0.3, 0.8, 4)]

    def _bin(self, design: Design, **options: Any) -> xgb.QuantileDMatrix:
        kinds = ["c" if one.kind == "category" else "q" for one in design.inputs]
        return xgb.QuantileDMatrix(
            _single(design.x),
            design.y,
            weight=design.weight,
            feature_types=kinds,
            enable_categorical=True,
            **options,
        )

    @cached_property
    def _binned(self) -> xgb.QuantileDMatrix:
        # One thread, as the quantile sketch depends on their number.
        return self._bin(self.train, nthread=1)

    @cached_property
    def _scored(self) -> xgb.QuantileDMatrix:
        return self._bin(self.scored, ref=self._binned, nthread=self.threads)

    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Trees:
        tuned, rounds = split_rounds(parameters, default=100)
        objective: Parameters = {"objective": "binary:logistic"}
        if self.train.n_classes > 2:
            objective = {"objective": "multi:softprob", "num_class": self.train.n_classes}
        booster = xgb.Booster(
            objective | tuned | {"seed": seed, "nthread": self.threads},
            [self._binned, self._scored] if watch else [self._binned],
        )
        for done in range(rounds):
            booster.update(self._binned, done)
            if watch and watch.stop(float(booster.eval(self._scored).rpartition(":")[2]), 20):
                break
        return Trees(booster[: watch.best_round] if watch else booster)

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Trees:
        return Trees(xgb.Booster(model_file=bytearray(files["estimator.json"])))


def _single(x: Matrix) -> Matrix:
    """XGBoost refuses numbers that overflow single precision."""
    return np.clip(x, -3e38, 3e38)


FAMILY = XGBoost
