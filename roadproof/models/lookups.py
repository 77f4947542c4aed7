"""Look-up tables: how many records of each class were seen under each key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from roadproof.models.folds import Rows

SEPARATOR = "\x1f"
MOST_KEYS = 100_000
"""A table keeps only its commonest keys, so that a model stays small enough to publish."""


@dataclass(frozen=True)
class Keys:
    """Each record's key, as an index into the distinct keys."""

    index: Rows
    distinct: list[str]

    def positions(self, known: dict[str, int]) -> Rows:
        """Each record's position among known keys, or -1."""
        return np.array([known.get(key, -1) for key in self.distinct], dtype=np.intp)[self.index]


def numbers_of(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """A column as doubles. Blanks and infinities are NaN."""
    values = pc.cast(column, pa.float64(), safe=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def keys_of(fields: pa.Table, names: Sequence[str], widths: Sequence[float | None]) -> Keys:
    """Join the fields' parts with U+001F.

    A part is a category in lower case (no width), or floor(number / width). Blank is empty.
    """
    parts = []
    for name, width in zip(names, widths, strict=True):
        if width is None:
            part = pc.cast(fields[name], pa.string()).combine_chunks()
        else:
            steps = np.clip(np.floor(numbers_of(fields[name]) / width), -1e15, 1e15)
            part = pa.array(steps, from_pandas=True).cast(pa.int64())
        parts.append(part)
    # Records are grouped as numbers first, so that only one of each group is spelled out.
    group = _numbered(parts[0])
    for codes in map(_numbered, parts[1:]):
        group = _numbered(pa.array(group * (codes.max(initial=0) + 1) + codes))
    member = np.empty(group.max(initial=-1) + 1, np.intp)
    member[group] = np.arange(len(group))
    texts = (part.take(member).cast(pa.string()).fill_null("") for part in parts)
    # Python's lower case is JavaScript's; Arrow's differs for a few letters.
    lowered = [key.lower() for key in pc.binary_join_element_wise(*texts, SEPARATOR).to_pylist()]
    distinct = sorted(set(lowered))
    spellings = Keys(group, lowered)
    return Keys(spellings.positions({key: at for at, key in enumerate(distinct)}), distinct)


def _numbered(values: pa.Array) -> Rows:
    return values.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.intp)


@dataclass(frozen=True)
class Lookup:
    """Class counts by key. A rate is (count + strength × prior) / (total + strength)."""

    fields: list[str]
    widths: list[float | None]
    keys: list[str]
    counts: NDArray[np.int64]
    """One row per key, one column per class."""
    prior: list[float]
    strength: float

    @classmethod
    def fit(
        cls,
        fields: pa.Table,
        names: list[str],
        widths: list[float | None],
        y: NDArray[np.int64],
        n_classes: int,
        turn: Rows,
    ) -> tuple[Self, NDArray[np.float64]]:
        """The table, and each record's `values`: rates from earlier turns, totals from all others.

        Rates from all other records would leak: where a model can tell the key, a low rate would
        give away a high label.
        """
        keys, turns = keys_of(fields, names, widths), turn.max() + 1
        visits, visit = np.unique(keys.index * turns + turn, return_inverse=True)
        own = np.bincount(visit * n_classes + y, minlength=len(visits) * n_classes)
        own, key = own.reshape(-1, n_classes), visits // turns
        first = np.searchsorted(key, np.arange(len(keys.distinct)))
        counts, running = np.add.reduceat(own, first), own.cumsum(axis=0) - own
        prior, totals = counts.sum(axis=0) / len(y), counts.sum(axis=1)
        too_few = np.sort(totals)[-MOST_KEYS - 1] if len(totals) > MOST_KEYS else 0
        kept = np.flatnonzero(totals > too_few)
        known = [keys.distinct[at] for at in kept]
        table = cls(names, widths, known, counts[kept], prior.tolist(), _strength(counts, prior))
        others = totals[key] - own.sum(axis=1)
        listed = others > too_few
        values = table._values((running - running[first][key]) * listed[:, None])
        values[:, -1] = others * listed
        return table, values[visit]

    def values(self, fields: pa.Table) -> NDArray[np.float64]:
        """For each record, the rate of each class and then the total. An unseen key counts 0."""
        at = keys_of(fields, self.fields, self.widths).positions(self._positions)
        counts = np.zeros((len(at), len(self.prior)), dtype=np.int64)
        counts[at >= 0] = self.counts[at[at >= 0]]
        return self._values(counts)

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__annotations__} | {
            "counts": self.counts.tolist()
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), counts=np.array(stored["counts"], dtype=np.int64))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {key: at for at, key in enumerate(self.keys)}

    def _values(self, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        total = counts.sum(axis=1, keepdims=True)
        rates = (counts + self.strength * np.array(self.prior)) / (total + self.strength)
        return np.hstack([rates, total])


def _strength(counts: NDArray[np.int64], prior: NDArray[np.float64]) -> float:
    """How many records the prior is worth: Dirichlet-multinomial moments, kept within 5 to 100."""
    total = counts.sum(axis=1)
    expected = np.outer(total, prior)[:, prior > 0]
    chi_squared = ((counts[:, prior > 0] - expected) ** 2 / expected).sum()
    excess = chi_squared / max(expected.shape[1] - 1, 1) - (len(total) - 1)
    spare = total.sum() - (total**2).sum() / total.sum() - (len(total) - 1)
    return float(np.clip(np.round(spare / excess - 1), 5, 100)) if excess > 0 else 100.0
