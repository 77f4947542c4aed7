"""The shipped model: fields in, calibrated probabilities and decisions out."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.models.calibration import Calibration
from roadproof.models.family import Estimator, family_named, json_bytes
from roadproof.models.features import Features
from roadproof.models.thresholds import Prediction, Thresholds
from roadproof.seeds import derive_seed

FORMAT = 1
_BLOCK_ROWS = 250_000


@dataclass(frozen=True)
class Model:
    """Fields → `features` → `estimator` → `calibration` → `thresholds`."""

    family: str
    classes: tuple[str, ...]
    fields: tuple[str, ...]
    shares: tuple[float, ...]
    """Each class's share of the training records, by weight if they have one."""
    features: Features
    estimator: Estimator
    calibration: Calibration
    thresholds: Thresholds

    @property
    def focus(self) -> int:
        return self.thresholds.focus

    def predict(self, fields: pa.Table) -> Prediction:
        """Score records. Other columns are ignored; blanks and unseen categories are allowed."""
        if missing := [name for name in self.fields if name not in fields.column_names]:
            raise RoadproofError(
                f"The records lack {', '.join(missing)}, which the model needs. Add the column, "
                "blank if it is unknown."
            )
        proba = np.empty((fields.num_rows, len(self.classes)))
        for start in range(0, fields.num_rows, _BLOCK_ROWS):
            raw = self.estimator.predict(self.features.matrix(fields.slice(start, _BLOCK_ROWS)))
            proba[start : start + _BLOCK_ROWS] = self.calibration.apply(raw)
        return self.thresholds.apply(proba)

    def baselines(self, n: int, seed: int) -> dict[str, Prediction]:
        """What `majority` and `class_shares` predict for `n` records."""
        return baselines(self.shares, n, seed)

    def to_files(self) -> dict[str, bytes]:
        """The estimator's own files, and one JSON file for each other stage."""
        about = {name: getattr(self, name) for name in ("family", "classes", "fields", "shares")}
        return self.estimator.to_files() | {
            "model.json": json_bytes({"format": FORMAT, **about}),
            "features.json": json_bytes(self.features.to_json()),
            "calibration.json": json_bytes(asdict(self.calibration)),
            "thresholds.json": json_bytes(asdict(self.thresholds)),
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        about = json.loads(files["model.json"])
        if about["format"] != FORMAT:
            raise RoadproofError(
                f"model.json has format {about['format']}, and this version of Roadproof reads "
                f"format {FORMAT}. Use the version that wrote it."
            )
        return cls(
            family=about["family"],
            classes=tuple(about["classes"]),
            fields=tuple(about["fields"]),
            shares=tuple(about["shares"]),
            features=Features.from_json(json.loads(files["features.json"])),
            estimator=family_named(about["family"]).load(files),
            calibration=Calibration(**json.loads(files["calibration.json"])),
            thresholds=Thresholds(**json.loads(files["thresholds.json"])),
        )


def baselines(shares: Sequence[float], n: int, seed: int) -> dict[str, Prediction]:
    """Always the commonest class, and a draw from the shares. Both state the shares as odds."""
    proba, never = np.tile(shares, (n, 1)), np.zeros(n, dtype=bool)
    drawn = np.random.default_rng(derive_seed(seed, "class shares")).choice(
        len(shares), n, p=shares
    )
    return {
        "majority": Prediction(proba, proba.argmax(axis=1), never),
        "class_shares": Prediction(proba, drawn, never),
    }
