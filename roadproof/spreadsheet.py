"""CSV files that a spreadsheet opens as data, never as formulas."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

import pyarrow as pa

_FORMULA = re.compile(r"(?![-+]?[\d.]+([eE][-+]?\d+)?$)[=+\-@\t\n].", re.DOTALL)


def write_rows(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run, such as `=1+1`, gets a leading apostrophe."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def write_table(stream: TextIO, table: pa.Table) -> None:
    """Numbers are written with every digit, so they read back equal."""
    columns = (
        [column.to_pylist() for column in batch.columns] for batch in table.to_batches(50_000)
    )
    write_rows(
        stream, table.column_names, (row for one in columns for row in zip(*one, strict=True))
    )


def _inert(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # The writer leaves a carriage return unquoted, so what follows it would start a row.
    text = value.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) else text
