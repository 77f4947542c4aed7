"""CatBoost. Categories come as indicators and rates, like other families', not as its counters."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import catboost
import numpy as np
from scipy.special import expit, softmax

from roadproof.models.dense import DenseFamily, Encoded
from roadproof.models.family import Parameters, Range, Watch, both_classes, split_rounds
from roadproof.models.features import Matrix

_DEFAULT_ROUNDS = 1000


@dataclass(frozen=True)
class Trees:
    model: catboost.CatBoost

    def predict(self, x: Matrix) -> Matrix:
        raw = self.model.predict(x, prediction_type="RawFormulaVal", thread_count=1)
        return both_classes(expit(raw)) if raw.ndim == 1 else softmax(raw, axis=1)

    def to_files(self) -> dict[str, bytes]:
        # The rest of the metadata describes the run: its time, threads and a random id.
        metadata = self.model.get_metadata()
        for key in set(metadata.keys()) - {"class_params"}:
            del metadata[key]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "estimator.cbm")
            self.model.save_model(str(path))
            return {path.name: path.read_bytes()}


@dataclass(frozen=True)
class _Stopper:
    watch: Watch | None
    rounds: int

    def after_iteration(self, info: Any) -> bool:
        if self.watch is None:
            return info.iteration < self.rounds
        (losses,) = info.metrics["validation"].values()
        return not self.watch.stop(losses[-1], patience=30)


class CatBoost(DenseFamily):
    space: ClassVar = {
        "learning_rate": Range(0.1, 0.3),
        "depth": Range(3, 7, log=False),
        "l2_leaf_reg": Range(1.0, 100.0),
        "random_strength": Range(0.1, 5.0),
        "rsm": Range(0.2, 0.8, log=False),
    }
    starts: ClassVar = [(0.15, 5, 10.0, 1.0, 0.4)]

    @cached_property
    def _binned(self) -> catboost.Pool:
        pool = catboost.Pool(
            self.x, self.train.y, weight=self.train.weight, thread_count=self.threads
        )
        pool.quantize(random_seed=0)
        return pool

    @cached_property
    def _scored(self) -> catboost.Pool:
        # CatBoost refuses to score a class that it was not trained on.
        seen = np.isin(self.scored.y, self.train.y)
        weight = None if self.scored.weight is None else self.scored.weight[seen]
        return catboost.Pool(
            self.scored_x[seen], self.scored.y[seen], weight=weight, thread_count=self.threads
        )

    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Encoded:
        tuned, rounds = split_rounds(parameters, _DEFAULT_ROUNDS)
        objective: Parameters = {"loss_function": "Logloss"}
        if self.train.n_classes > 2:
            objective = {"loss_function": "MultiClass", "classes_count": self.train.n_classes}
        run = {"random_seed": seed, "thread_count": self.threads, "allow_writing_files": False}
        # The default learning rate depends on the round limit and on there being a scored set, so
        # a refit keeps both, and is stopped from outside.
        limit = rounds if tuned else _DEFAULT_ROUNDS
        model = catboost.CatBoost(objective | tuned | run | {"iterations": limit})
        stopper = _Stopper(watch, rounds)
        model.fit(self._binned, eval_set=self._scored, callbacks=[stopper], silent=True)
        return Encoded(self.encoders, Trees(model))

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Encoded:
        model = catboost.CatBoost().load_model(blob=files["estimator.cbm"])
        return Encoded.load(files, Trees(model))


FAMILY = CatBoost
