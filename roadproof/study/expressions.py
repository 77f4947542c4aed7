"""Row-wise SQL expressions in study files.

An expression may read its own row and nothing else. A window, an aggregate or a subquery would
carry sealed rows' values into unsealed ones, and the clock would make a rebuild differ.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import duckdb

from roadproof.sql import Connection, connect, identifier

_NOT_ROW_WISE = {
    "SUBQUERY": "a subquery",
    "WINDOW": "a window function",
    "STAR": "* or COLUMNS",
    "POSITIONAL_REFERENCE": "a column's position",
    "PARAMETER": "a parameter",
}
_CLOCK = {
    "now",
    "today",
    "current_date",
    "current_localtime",
    "current_localtimestamp",
    "get_current_time",
    "get_current_timestamp",
    "transaction_timestamp",
}


def enclosed(sql: str) -> str:
    """The expression, safe to embed even if it ends in a comment."""
    return f"({sql}\n)"


@cache
def references(sql: str) -> frozenset[str]:
    """The columns that the expression reads, in lower case. ValueError if it is not row-wise."""
    columns, bound = set(), set()
    for node in _nodes(_parse(sql)):
        if node["class"] in _NOT_ROW_WISE:
            raise ValueError(f"must read its own row only, but uses {_NOT_ROW_WISE[node['class']]}")
        if node.get("function_name") in _CLOCK:
            raise ValueError("must not read the clock, or two builds would differ")
        if node["class"] == "COLUMN_REF":
            columns.add(node["column_names"][0].lower())
        if node["class"] == "LAMBDA":
            bound |= {
                n["column_names"][0].lower() for n in _nodes(node["lhs"]) if "column_names" in n
            }
    return frozenset(columns - bound)


def result_type(sql: str, types: Mapping[str, str]) -> str:
    """The expression's SQL type over columns of these types. ValueError if it does not bind."""
    row = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in types.items())
    try:
        # TRY refuses to bind aggregates, UNNEST and volatile functions such as random().
        query = f"DESCRIBE SELECT TRY({enclosed(sql)}) FROM (SELECT {row or 1})"
        return _connection().cursor().execute(query).fetchall()[0][1]
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].partition("Error: ")[2]
        if "TRY" in cause or "UNNEST" in cause:
            cause = "must give one repeatable value a row: no aggregate, UNNEST or random()"
        raise ValueError(cause) from None


@cache
def _connection() -> Connection:
    return connect()


def _parse(sql: str) -> dict[str, Any]:
    query = "SELECT json_serialize_sql(?, skip_empty := true, skip_null := true)"
    parsed = json.loads(_connection().cursor().execute(query, [f"SELECT {sql}"]).fetchall()[0][0])
    if parsed["error"]:
        raise ValueError(f"is not valid SQL: {parsed['error_message']}")
    node = parsed["statements"][0]["node"]
    clauses = set(node) - {"type", "cte_map", "select_list", "from_table", "aggregate_handling"}
    if (
        len(parsed["statements"]) != 1
        or clauses
        or len(node["select_list"]) != 1
        or node["from_table"]["type"] != "EMPTY"
    ):
        raise ValueError("must be one SQL expression, not a query")
    return node["select_list"][0]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        if "class" in tree:
            yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)
