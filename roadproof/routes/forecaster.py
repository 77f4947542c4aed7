"""A routes study's model as it is frozen: with its encoder's identity, its terms and its card."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.evaluation.wording import inert_markdown
from roadproof.examples import Examples
from roadproof.models.thresholds import Prediction
from roadproof.routes.frames.embedding import Embedder
from roadproof.routes.judging import Contest, Terms
from roadproof.routes.model import RouteModel

_TERMS, _ENCODER = "terms.json", "encoder.json"
_LIMITS = [
    "**This model is for ranking and indexing recorded footage, never for driving a vehicle.**",
    "Its labels come from GPS by rule, and are not a person's. Much of its skill is memory of what",
    "earlier routes did at each place, so it holds only for the streets, fleet and loggers that it",
    "was fitted on.",
]


@dataclass(frozen=True)
class Forecaster:
    """It answers for its rivals on the holdout too, since they are frozen with it."""

    model: RouteModel
    terms: Terms

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.classes

    def predict(self, fields: pa.Table) -> Prediction:
        return self.model.predict(fields)

    def baselines(self, n: int, seed: int) -> dict[str, Prediction]:
        return self.model.baselines(n, seed)

    def contest(self, examples: Examples) -> Contest:
        """Every contender's forecasts for these rows."""
        return Contest.of(examples, self.model.contenders(examples.fields), self.terms)

    def judge(
        self, examples: Examples, part: str, seed: int
    ) -> tuple[dict[str, pa.Table], pa.Table]:
        """The aggregate tables, and each record's prediction."""
        contest = self.contest(examples)
        return contest.tables(part, seed), contest.predictions()

    def to_files(self, encoder: str, embedder: Embedder | None) -> dict[str, bytes]:
        """`encoder` is the name that the study gives it. Its weights are not among the files."""
        files = self.model.to_files() | {_TERMS: self.terms.model_dump_json().encode()}
        first = (
            "the earliest routes" if self.model.history.dated else "undated routes, drawn by seed"
        )
        told = [
            f"It was fitted on {first}, and its temperature on others.",
            "`model/` holds it and its rivals, as safetensors, LightGBM's text and JSON.",
            "**`model/history.safetensors` holds the places and times of the development routes.** "
            "Share it only where the tracks may be shared.",
        ]
        if embedder and self.model.networks:
            files[_ENCODER] = json.dumps({"name": encoder, "identity": embedder.identity}).encode()
            told.append(
                f"Frames pass through a frozen encoder, {inert_markdown(embedder.description)}, "
                "which `model/encoder.json` identifies."
            )
        validation = (
            "Validation routes stopped the fits and chose the model, so their figures flatter."
        )
        card = {"model": told, "validation": validation, "limits": _LIMITS}
        return files | {"card.json": json.dumps(card, indent=1).encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], embedding: Callable[[str], Embedder]) -> Self:
        """The inverse of `to_files`. `embedding` makes the encoder of a name."""
        embedder = None
        if _ENCODER in files:
            frozen = json.loads(files[_ENCODER])
            embedder = embedding(frozen["name"])
            if embedder.identity != frozen["identity"]:
                raise RoadproofError(
                    f"The encoder {frozen['name']} is not the one that this model was trained with. "
                    "Put its weights back, or change the study's `encoder` and build again."
                )
        return cls(RouteModel.from_files(files, embedder), Terms.model_validate_json(files[_TERMS]))
