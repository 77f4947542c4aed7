"""Arrow tables whose columns are declared by a dataclass, so an empty result keeps its schema."""

import datetime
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
