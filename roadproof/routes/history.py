"""Place history: what earlier routes did near an anchor, when they were going the same way."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy
from numpy.typing import NDArray

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.routes import neighbours
from roadproof.routes.outcomes import OUTCOMES, outcomes
from roadproof.routes.settings import GROUP, MANOEUVRES
from roadproof.routes.tracks import Floats, Indices

NAMES = (
    *(f"{match}_{name}" for match in neighbours.MATCHES for name in ("weight", *MANOEUVRES)),
    *OUTCOMES,
)
"""The columns that `History.recall` returns."""


def columns(fields: pa.Table, names: tuple[str, ...]) -> Floats:
    """These fields as a matrix, with NaN for null."""
    if missing := [name for name in names if name not in fields.column_names]:
        raise RoadproofError(
            f"The rows lack {', '.join(missing)}, which the model needs. Build them from tracks "
            "with `roadproof.routes.anchors.anchors`."
        )
    return np.column_stack([fields[name].cast(pa.float64()).to_numpy() for name in names])


def route_keys(fields: pa.Table) -> Indices:
    """A number for each row's route group, so that a model holds no route's name."""
    if GROUP not in fields.column_names:
        raise RoadproofError(
            f"The rows lack {GROUP}, without which a route could be forecast from its own labels. "
            "Add it: the same text for every row of a route and of its duplicates."
        )
    groups = pc.dictionary_encode(fields[GROUP].cast(pa.string()).fill_null("").combine_chunks())
    keys = [int(digests.of_data(name)[:15], 16) for name in groups.dictionary.to_pylist()]
    return np.array(keys, dtype=np.int64)[groups.indices.to_numpy()]


@dataclass(frozen=True)
class History:
    """The labelled anchors of the unsealed routes.

    A row is never recalled for its own route group, nor before its label was surely known: for
    undated routes, only for routes of a later `rank`. The stored routes recall training routes
    alone, so that calibration and validation stay honest. New routes recall them all.
    """

    state: Floats
    """A row for each anchor, by route and then by time, with the columns `neighbours.STATE`."""
    y: NDArray[np.int8]
    rank: NDArray[np.int32]
    """Each anchor's route, as an index into `keys`."""
    keys: Indices
    """Each route's `route_keys`, training routes first."""
    training_routes: int
    geographic: bool
    dated: bool
    label_delay_s: float
    horizon_s: float

    @classmethod
    def of(cls, fields: pa.Table, y: Indices, rank: Indices, training_routes: int) -> Self:
        """`rank` numbers the route groups from 0, the training routes first."""
        state = columns(fields, neighbours.STATE)
        # Rows of one stretch share its start. A route's exact copy would count twice.
        t, elapsed = columns(fields, ("t_s", "elapsed_s")).T
        order = np.column_stack([rank, (t - elapsed).round(2), t, state[:, 1], state[:, 2]])
        rows = np.unique(order, axis=0, return_index=True)[1]
        keys = route_keys(fields)[np.unique(rank, return_index=True)[1]]
        constants = columns(fields[:1], ("geographic", "dated", "label_delay_s", "horizon_s"))
        geographic, dated, delay, horizon = constants[0].tolist()
        arrays = state[rows], y[rows].astype(np.int8), rank[rows].astype(np.int32), keys
        return cls(*arrays, training_routes, bool(geographic), bool(dated), delay, horizon)

    def recall(self, fields: pa.Table) -> NDArray[np.float32]:
        """`NAMES` for each row, which depend on no other row. NaN where no route passed before."""
        geographic, dated, t = columns(fields, ("geographic", "dated", "t_s")).T
        if (geographic != self.geographic).any():
            own, other = ("degrees", "metres")[:: 1 if self.geographic else -1]
            raise RoadproofError(
                f"The model knows places in {own}, and these tracks are in {other}. Give them in "
                "the coordinates of the study's tracks."
            )
        keys, order = route_keys(fields), np.argsort(self.keys)
        found = order[np.minimum(np.searchsorted(self.keys, keys, sorter=order), len(order) - 1)]
        stored = self.keys[found] == keys
        rank = np.where(stored, found, len(self.keys))
        now = np.where(dated > 0, t, math.inf) if self.dated else rank.astype(np.float64)
        routes = np.where(stored, self.training_routes, len(self.keys))
        return self._index.recall(columns(fields, neighbours.STATE), now, rank, routes)

    @cached_property
    def _index(self) -> neighbours.Index:
        known = self.state[:, 0] + self.label_delay_s if self.dated else self.rank.astype(float)
        after = outcomes(self.state, self.rank, self.geographic, self.horizon_s, self.label_delay_s)
        return neighbours.Index.of(
            self.state, self.y, after, self.rank, known, self.geographic, self.dated
        )

    def to_bytes(self) -> bytes:
        """Safetensors. It holds the routes' positions and times."""
        return safetensors.numpy.save(
            {name: np.asarray(getattr(self, name), order="C") for name in self.__dataclass_fields__}
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """The inverse of `to_bytes`."""
        arrays: dict[str, Any] = safetensors.numpy.load(content)
        return cls(**{name: one if one.ndim else one.item() for name, one in arrays.items()})
