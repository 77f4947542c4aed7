"""Arrow tables whose columns are declared by a dataclass, so an empty result keeps its schema."""

import datetime
import math
import types
import typing
from collections.abc import Iterable
from typing import Any, Literal, TypeVar

import pyarrow as pa

Row = TypeVar("Row")

_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime.date: pa.date32(),
    datetime.datetime: pa.timestamp("us"),
}


def table_of(kind: type[Row], rows: Iterable[Row]) -> pa.Table:
    """One row per dataclass instance. NaN becomes NULL, which SQL aggregates skip."""
    listed = list(rows)
    return pa.table(
        {
            name: pa.array(
                [getattr(row, name) for row in listed], _arrow_type(hint), from_pandas=True
            )
            for name, hint in typing.get_type_hints(kind).items()
        }
    )


def _arrow_type(hint: Any) -> pa.DataType:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return _ARROW_TYPES[type(arguments[0])]
    if origin in (types.UnionType, typing.Union):
        return _arrow_type(next(one for one in arguments if one is not type(None)))
    if origin in (tuple, list):
        return pa.list_(_arrow_type(arguments[0]))
    return _ARROW_TYPES[hint]


def with_constants(table: pa.Table, **constants: object) -> pa.Table:
    """The table after columns that hold one value throughout."""
    for position, (name, value) in enumerate(constants.items()):
        table = table.add_column(position, name, pa.repeat(value, len(table)))
    return table


def rows_of(kind: type[Row], table: pa.Table) -> list[Row]:
    """The inverse of `table_of`. Other columns are ignored, and a NULL number is NaN again."""
    hints = typing.get_type_hints(kind)
    return [
        kind(**{k: math.nan if v is None and hints[k] is float else v for k, v in row.items()})
        for row in table.select(list(hints)).to_pylist()
    ]


def commonest(values: pa.ChunkedArray, most: int) -> pa.ChunkedArray:
    """The `most` commonest distinct values, with ties in the values' own order."""
    counts = pa.Table.from_struct_array(values.value_counts())
    return counts.sort_by([("counts", "descending"), ("values", "ascending")])["values"][:most]
