"""LightGBM. The shipped model averages the best trials in one booster, which a browser can run."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import lightgbm as lgb

from roadproof.models.family import Family, Parameters, Range, Watch, both_classes, split_rounds
from roadproof.models.features import Matrix

_SHARE_AVERAGED = 0.4
_MOST_MEMBERS = 10
_MOST_LEAVES = 25_000  # what a browser explains within one frame
_MOST_RECORDS = 2_000_000  # over all members: averaging gains little where records abound


@dataclass(frozen=True)
class Trees:
    booster: lgb.Booster
    threads: int = 0

    def predict(self, x: Matrix) -> Matrix:
        return both_classes(self.booster.predict(x, num_threads=self.threads))

    def to_files(self) -> dict[str, bytes]:
        return {"estimator.txt": average([self.booster]).encode()}


class LightGBM(Family):
    thread_safe = True
    space: ClassVar = {
        "learning_rate": Range(0.06, 0.15),
        "num_leaves": Range(4, 96),
        "min_data_in_leaf": Range(5, 200),
        "lambda_l2": Range(1.0, 100.0),
        "feature_fraction": Range(0.25, 0.8, log=False),
        "cat_smooth": Range(10.0, 300.0),
        "extra_trees": (False, True),
        # Scales the gain of splits on place rates, which are noise where place matters little.
        "rate_weight": (0.0, 0.5, 1.0),
    }
    starts: ClassVar = [
        (0.1, 10, 30, 10.0, 0.4, 100.0, False, 0.5),
        (0.1, 14, 30, 10.0, 0.6, 100.0, True, 1.0),
        (0.1, 6, 20, 5.0, 0.5, 50.0, False, 0.0),
        (0.08, 32, 60, 40.0, 0.4, 100.0, False, 1.0),
    ]

    @cached_property
    def _fixed(self) -> Parameters:
        binary = self.train.n_classes == 2
        return {
            "objective": "binary" if binary else "multiclass",
            "num_class": 1 if binary else self.train.n_classes,
            "num_threads": self.threads,
            "deterministic": True,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbosity": -1,
        }

    @cached_property
    def _binned(self) -> list[lgb.Dataset]:
        train = lgb.Dataset(
            self.train.x,
            self.train.y,
            weight=self.train.weight,
            categorical_feature=self.train.categorical,
            params=self._fixed,
        ).construct()
        scored = self.scored
        return [train, train.create_valid(scored.x, scored.y, scored.weight, params=self._fixed)]

    def _native(self, tuned: Parameters) -> Parameters:
        native = self._fixed | tuned
        if "rate_weight" in tuned:
            weight, inputs = native.pop("rate_weight"), self.train.inputs
            native["feature_contri"] = [weight if one.kind == "rate" else 1.0 for one in inputs]
        if "cat_smooth" in tuned:
            # No category with fewer records than these is split on, which in a small table is all.
            records = len(self.train.y)
            native["cat_smooth"] = min(tuned["cat_smooth"], records / 100)
            native["min_data_per_group"] = min(100, 1 + records // 50)
        return native

    def fit(self, parameters: Parameters, seed: int, watch: Watch | None = None) -> Trees:
        tuned, rounds = split_rounds(parameters, default=100)
        booster = lgb.Booster(self._native(tuned) | {"seed": seed}, self._binned[0])
        if watch:
            booster.add_valid(self._binned[1], "scored")
        for _ in range(rounds):
            booster.update()
            if watch and watch.stop(booster.eval_valid()[0][2], patience=20):
                break
        booster.best_iteration = watch.best_round if watch else 0
        return Trees(booster, self.threads)

    def ship(self, ranked: Sequence[Parameters], growth: float, seed: int) -> Trees:
        better = ranked[: math.ceil(len(ranked) * _SHARE_AVERAGED)]
        members: list[lgb.Booster] = []
        leaves = 0
        for index, trial in zip(range(_MOST_MEMBERS), itertools.cycle(better)):
            rounds = round(trial.get("rounds", 1) * growth**0.5)
            leaves += rounds * trial.get("num_leaves", 31) * self._fixed["num_class"]
            if members and (leaves > _MOST_LEAVES or index * len(self.train.y) > _MOST_RECORDS):
                break
            members.append(self.fit(trial | {"rounds": rounds}, seed + index).booster)
        return Trees(lgb.Booster(model_str=average(members)), self.threads)

    @classmethod
    def load(cls, files: Mapping[str, bytes]) -> Trees:
        return Trees(lgb.Booster(model_str=files["estimator.txt"].decode()))


def average(boosters: Sequence[lgb.Booster]) -> str:
    """The text of one booster whose raw score is the mean of these boosters' raw scores.

    The training parameters are left out, as they include the machine's thread count.
    """

    def scaled(line: re.Match[str]) -> str:
        return line[1] + " ".join(repr(float(one) / len(boosters)) for one in line[2].split())

    trees = []
    for booster in boosters:
        text = booster.model_to_string().partition("end of trees")[0]
        text = re.sub(r"(?m)^(leaf_value=|internal_value=)(.*)$", scaled, text)
        header, *own = re.split(r"(?m)^Tree=\d+\n", text)
        trees += own
    numbered = "".join(f"Tree={index}\n{tree}" for index, tree in enumerate(trees))
    return re.sub(r"(?m)^tree_sizes=.*\n", "", header) + numbered + "end of trees\n"


FAMILY = LightGBM
