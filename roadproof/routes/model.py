"""The frozen model of a routes study: the shipped forecaster, with every rival that it faced."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import lightgbm as lgb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import softmax

from roadproof.errors import RoadproofError
from roadproof.models.families.lightgbm import average
from roadproof.models.model import baselines
from roadproof.models.thresholds import Prediction
from roadproof.routes import boosting
from roadproof.routes.decision import Decision
from roadproof.routes.frames.settings import SLOTS
from roadproof.routes.history import History, columns
from roadproof.routes.settings import MANOEUVRES
from roadproof.routes.tracks import Floats, Indices

if TYPE_CHECKING:
    from roadproof.routes.fusion import Fusion

Embeddings = NDArray[np.float32]
Embed = Callable[[pa.Array], Embeddings]
"""From frame references to a row of numbers for each."""
NETWORKS = ("one_frame", "three_frames", "fusion")
_FLOOR = 1e-4


@dataclass(frozen=True)
class Evidence:
    """All that the learned models read about some rows."""

    inputs: boosting.Inputs
    boosted: Floats
    """The booster's probabilities."""
    embeddings: Embeddings
    frames: Indices
    """Rows × `SLOTS`: indexes into `embeddings`, or -1."""

    def where(self, rows: NDArray[np.bool_]) -> Self:
        """The same about only these rows."""
        return type(self)(self.inputs[rows], self.boosted[rows], self.embeddings, self.frames[rows])

    def for_network(self, name: str) -> tuple[Embeddings, Indices, boosting.Inputs | None]:
        """The embeddings, frames and telemetry that one of `NETWORKS` takes."""
        frames = self.frames[:, -1:] if name == "one_frame" else self.frames
        if name != "fusion":
            return self.embeddings, frames, None
        odds = np.log(self.boosted + _FLOOR).astype(np.float32)
        return self.embeddings, frames, np.column_stack([self.inputs, odds])

    def raw(self, name: str, networks: Mapping[str, "Fusion"]) -> Floats:
        """A learned model's probabilities, before calibration."""
        if name == "telemetry" or not len(self.boosted):
            return self.boosted
        return softmax(networks[name].logits(*self.for_network(name)), axis=1)

    @property
    def filmed(self) -> NDArray[np.bool_]:
        """The rows that have a frame."""
        return np.asarray((self.frames >= 0).any(axis=1))

    def decided(
        self, name: str, raw: Floats, decisions: Mapping[str, Decision], abstain_below: float
    ) -> Prediction:
        """A learned model's forecasts. Without a frame `fusion` gives those of `telemetry`, since a
        network that learnt with a working camera does worse there."""
        own = decisions[name].apply(raw, abstain_below)
        if name != "fusion":
            return own
        other, filmed = decisions["telemetry"].apply(self.boosted, abstain_below), self.filmed
        return Prediction(
            np.where(filmed[:, None], own.proba, other.proba),
            np.where(filmed, own.predicted, other.predicted),
            np.where(filmed, own.abstained, other.abstained),
        )


def seen(fields: pa.Table, embed: Embed | None) -> tuple[Embeddings, Indices]:
    """The embedding of each distinct frame, and each row's frames among them."""
    if embed is None:
        return np.empty((0, 0), np.float32), np.full((len(fields), len(SLOTS)), -1)
    slots = [fields[name].cast(pa.string()).combine_chunks() for name in SLOTS]
    coded = pc.dictionary_encode(pa.concat_arrays(slots))
    frames = coded.indices.fill_null(-1).to_numpy().astype(np.int64).reshape(len(SLOTS), -1).T
    return embed(coded.dictionary), frames


class About(BaseModel, frozen=True):
    """model.json: all of the model but its trees, networks and place history."""

    format: Literal[1] = 1
    family: str
    """The learned model that is shipped."""
    classes: tuple[str, ...] = MANOEUVRES
    fields: tuple[str, ...]
    shares: tuple[float, ...]
    """Each class's share of the training rows."""
    persistence: list[list[float]]
    """The same, for each manoeuvre that may be under way at the anchor."""
    decisions: dict[str, Decision]
    abstain_below: float


@dataclass(frozen=True)
class RouteModel:
    """A row's forecast depends on that row alone, and never on its own route's labels."""

    about: About
    history: History
    booster: lgb.Booster
    networks: Mapping[str, "Fusion"]
    embed: Embed | None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.about.classes

    @property
    def family(self) -> str:
        return self.about.family

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns that it must be given."""
        return self.about.fields

    def predict(self, fields: pa.Table) -> Prediction:
        """The shipped model's forecasts. The predicted class need not be the likeliest."""
        return self._learned(fields, [self.family])[self.family]

    def contenders(self, fields: pa.Table) -> dict[str, Prediction]:
        """`selected`, `majority`, `persistence` and each learned model, the shipped one too."""
        learned = self._learned(fields, self.about.decisions)
        under_way = columns(fields, ("under_way",))[:, 0].astype(np.intp)
        odds, never = np.array(self.about.persistence)[under_way], np.zeros(len(fields), bool)
        return {
            "selected": learned[self.family],
            "majority": self.baselines(len(fields), 0)["majority"],
            "persistence": Prediction(odds, under_way, never),
            **learned,
        }

    def baselines(self, n: int, seed: int) -> dict[str, Prediction]:
        """What `majority` and `class_shares` predict for `n` records."""
        return baselines(self.about.shares, n, seed)

    def _learned(self, fields: pa.Table, names: Iterable[str]) -> dict[str, Prediction]:
        looks = any(name in NETWORKS for name in names)
        if looks and (self.embed is None or not set(SLOTS) <= set(fields.column_names)):
            raise RoadproofError(
                f"This model reads road frames. Give it the columns {', '.join(SLOTS)}, and the "
                "encoder that it was trained with."
            )
        inputs = boosting.inputs(fields, self.history)
        boosted = boosting.probabilities(self.booster, inputs)
        evidence = Evidence(inputs, boosted, *seen(fields, self.embed if looks else None))
        rules = self.about.decisions, self.about.abstain_below
        return {
            name: evidence.decided(name, evidence.raw(name, self.networks), *rules)
            for name in names
        }

    def to_files(self) -> dict[str, bytes]:
        """JSON, LightGBM text and safetensors. `history.safetensors` holds the routes' tracks."""
        return {
            "model.json": self.about.model_dump_json().encode(),
            "history.safetensors": self.history.to_bytes(),
            "telemetry.txt": average([self.booster]).encode(),
            **{f"{name}.safetensors": one.to_bytes() for name, one in self.networks.items()},
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], embed: Embed | None = None) -> Self:
        """The inverse of `to_files`."""
        about = About.model_validate_json(files["model.json"])
        networks = {}
        if names := [name for name in about.decisions if name in NETWORKS]:
            from roadproof.routes.fusion import Fusion

            networks = {name: Fusion.from_bytes(files[f"{name}.safetensors"]) for name in names}
        booster = lgb.Booster(model_str=files["telemetry.txt"].decode())
        return cls(
            about, History.from_bytes(files["history.safetensors"]), booster, networks, embed
        )
