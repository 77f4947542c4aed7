"""Checks that turn what a caller passes into plain arrays, or name the value that is wrong."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from roadproof.errors import RoadproofError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Probabilities written to three decimals still pass; scores that were never normalised do not.
SUM_TOLERANCE_PER_CLASS = 5e-4


def require(holds: NDArray[np.bool_], values: NDArray[Any], name: str, remedy: str) -> None:
    """Raise for the first of `values` where `holds` is false."""
    if not holds.all():
        place = np.unravel_index(holds.argmin(), holds.shape)
        raise RoadproofError(f"{name} is {values[place]} in row {place[0]}: {remedy}.")


def one_per_row(values: NDArray[Any], name: str, rows: int) -> None:
    if values.shape != (rows,):
        raise RoadproofError(
            f"{name} has shape {values.shape}: give one value for each of {rows} rows."
        )


def numbers(values: ArrayLike, name: str) -> Floats:
    """Finite doubles, in at least one row."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise RoadproofError(f"{name} must be an array of numbers: {error}") from error
    if array.ndim == 0 or array.size == 0:
        raise RoadproofError(f"{name} has no rows: there is nothing to score.")
    require(np.isfinite(array), array, name, "give finite numbers")
    return array


def probabilities(values: ArrayLike, name: str = "proba") -> Floats:
    """A (rows, classes) matrix whose rows are distributions."""
    proba = numbers(values, name)
    if proba.ndim != 2 or proba.shape[1] < 2:
        raise RoadproofError(f"{name} has shape {proba.shape}: give one column for each class.")
    require((proba >= 0) & (proba <= 1), proba, name, "probabilities lie between 0 and 1")
    totals = np.einsum("ij->i", proba)
    close = np.abs(totals - 1) <= SUM_TOLERANCE_PER_CLASS * proba.shape[1]
    require(close, totals, f"The sum of {name}", "a row's probabilities must sum to one")
    return proba


def class_indices(values: ArrayLike, name: str, rows: int, classes: int) -> Indices:
    array = np.asarray(values)
    one_per_row(array, name, rows)
    remedy = f"give class indices from 0 to {classes - 1}"
    if array.dtype.kind in "biu":
        require((array >= 0) & (array < classes), array, name, remedy)
    else:
        require(np.isin(array, np.arange(classes)), array, name, remedy)
    return array.astype(np.intp, copy=False)


def sample_weights(values: ArrayLike | None, rows: int) -> Floats:
    """Weights that are not negative and not all zero; ones where there are none."""
    if values is None:
        return np.ones(rows)
    weights = numbers(values, "The weight")
    one_per_row(weights, "The weight", rows)
    require(weights >= 0, weights, "The weight", "weights cannot be negative")
    if not weights.any():
        raise RoadproofError("Every weight is 0: give at least one row a positive weight.")
    return weights


def encode(values: Any, name: str) -> tuple[Indices, list[Any]]:
    """Each value's place among the sorted distinct values, -1 for a blank, and those values."""
    try:
        column = pa.array(values, from_pandas=True)
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        distinct = pc.unique(column).drop_null()
        distinct = distinct.take(pc.sort_indices(distinct))
        codes = pc.index_in(column, distinct).fill_null(-1)
        return codes.to_numpy().astype(np.intp), distinct.to_pylist()
    except (pa.ArrowException, TypeError, OverflowError):
        return _encode_objects(values, name)


def _encode_objects(values: Any, name: str) -> tuple[Indices, list[Any]]:
    """For what Arrow cannot hold in one column, such as tuples and mixed types."""
    try:
        listed = list(values)
        distinct = [value for value in set(listed) if value is not None and value == value]
    except TypeError as error:
        raise RoadproofError(f"{name} must hold one plain value for each row: {error}") from error
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=repr)
    places = {value: place for place, value in enumerate(distinct)}
    return np.array([places.get(value, -1) for value in listed], dtype=np.intp), distinct
