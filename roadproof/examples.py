"""Labelled records in the form that audits, bounds and models take."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Examples:
    """Labelled records, ordered by id so that the order of the files does not matter.

    `fields` holds the input columns under the study's names and types: categories are strings, and
    the rest are numbers, booleans, dates, timestamps or times. Blank is null.
    """

    record_id: pa.Array
    fields: pa.Table
    y: NDArray[np.int64]
    """Each record's class, as an index into `classes`."""
    classes: tuple[str, ...]
    focus: int
    """The index of the class that matters most."""
    cluster: NDArray[np.int64]
    """Dense ids of the units that are resampled and kept whole in folds: days, groups or rows."""
    validation: NDArray[np.bool_]
    """Which records are in the validation part. With none, scores come from cross-validation."""
    time: NDArray[np.datetime64] | None = None
    """Each record's time, in microseconds, where the study has a date. Blank is NaT."""
    weight: NDArray[np.float64] | None = None
    """How many crashes each record stands for, where the study declares sampling weights."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        """The records at these positions, or under this mask."""
        index = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return replace(
            self,
            record_id=self.record_id.take(index),
            fields=self.fields.take(index),
            y=self.y[index],
            cluster=np.unique(self.cluster[index], return_inverse=True)[1],
            validation=self.validation[index],
            time=None if self.time is None else self.time[index],
            weight=None if self.weight is None else self.weight[index],
        )

    def shares(self, rows: NDArray[np.integer] | slice = slice(None)) -> list[float]:
        """Each class's share of these records, by weight if they have one."""
        totals = np.bincount(self.y[rows], self.weight_of(rows), len(self.classes))
        return (totals / totals.sum()).tolist()

    def weight_of(self, rows: NDArray[np.integer] | slice) -> NDArray[np.float64] | None:
        """The sampling weights at these positions, if there are any."""
        return None if self.weight is None else self.weight[rows]
