"""Fields cut into the discrete features whose combinations are cells."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from roadproof.metrics.inputs import Floats, Indices
from roadproof.models.threads import allowed

QUANTILE_BINS = 10
MOST_EXACT_VALUES = 24
"""A number with no more values than this, such as an hour or a speed limit, is not cut."""

BLANK = "blank"


@dataclass(frozen=True)
class Feature:
    """A column, or one part of a date or time, as codes that index `labels`. Code 0 is blank."""

    name: str
    column: str
    codes: NDArray[np.int32]
    labels: tuple[str, ...]
    ordered: bool
    binned: bool
    """Whether values that differ may share a code, so that a bound holds for the codes only."""


def bin_fields(fields: pa.Table, bins: Mapping[str, Sequence[float]]) -> list[Feature]:
    """Numbers are cut at their declared edges, or else into tenths of the records.

    A date gives its month and weekday (1 is Monday), a time its hour, and a timestamp all three.
    """
    parts = [
        (name, column, values, bins.get(column, ()) if name == column else ())
        for column in fields.column_names
        for name, values in _parts(column, fields[column])
    ]
    with ThreadPoolExecutor(allowed()) as pool:
        return list(pool.map(lambda part: _feature(*part), parts))


def _parts(column: str, values: pa.ChunkedArray) -> Iterator[tuple[str, pa.ChunkedArray]]:
    kind = values.type
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        yield f"{column} (month)", pc.month(values)
        yield f"{column} (weekday)", pc.day_of_week(values, count_from_zero=False)
    if pa.types.is_time(kind) or pa.types.is_timestamp(kind):
        yield f"{column} (hour)", pc.hour(values)
    if pa.types.is_dictionary(kind):
        yield column, values.cast(kind.value_type)
    elif pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # Adding zero makes one value of 0.0 and -0.0.
        numbers = pc.add(values.cast(pa.float64()), 0.0)
        yield column, pc.if_else(pc.is_nan(numbers), None, numbers)
    elif not pa.types.is_temporal(kind):
        yield column, values


def _feature(name: str, column: str, values: pa.ChunkedArray, edges: Sequence[float]) -> Feature:
    encoded = values.dictionary_encode().combine_chunks()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    distinct = encoded.dictionary.take(order)
    seen_as = encoded.indices.fill_null(len(distinct)).to_numpy()
    numeric = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    if numeric and len(edges):
        place, labels = _declared(distinct.to_numpy(), np.unique(edges))
    elif numeric and len(distinct) > MOST_EXACT_VALUES:
        place, labels = _quantiles(distinct.to_numpy(), np.bincount(seen_as)[order])
    else:
        place, labels = np.arange(len(distinct)), distinct.cast(pa.string()).to_pylist()
    code_of = np.zeros(len(distinct) + 1, np.int32)
    code_of[order] = place + 1
    binned = name != column or bool((np.diff(place) == 0).any())
    return Feature(name, column, code_of.take(seen_as), (BLANK, *labels), numeric, binned)


def _declared(distinct: Floats, edges: Floats) -> tuple[Indices, list[str]]:
    between = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
    labels = [f"under {edges[0]:g}", *between, f"{edges[-1]:g} or more"]
    return np.searchsorted(edges, distinct, side="right"), labels


def _quantiles(distinct: Floats, records: Indices) -> tuple[Indices, list[str]]:
    # Placing each value by its middle rank keeps a very common one apart from its neighbours.
    middle = (np.cumsum(records) - records / 2) / records.sum()
    _, first, place = np.unique(
        (middle * QUANTILE_BINS).astype(np.intp), return_index=True, return_inverse=True
    )
    ranges = zip(distinct[first], distinct[np.append(first[1:], 0) - 1], strict=True)
    return place, [f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in ranges]
