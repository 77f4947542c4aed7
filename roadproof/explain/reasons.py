"""SHAP values under the fields that a person knows: each record's reasons, and their averages.

A contribution is to the uncalibrated log-odds of the focus class. With several other classes that
is its raw score less the mean of theirs, so what lowers them all counts as raising it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
import pyarrow as pa

from roadproof.explain.contributions import shap_values
from roadproof.models.families.lightgbm import Trees
from roadproof.models.features import Matrix
from roadproof.models.model import Model
from roadproof.study.columns import Column

REASONS = 3
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Importance:
    """The mean absolute contribution of a field, or of a block's fields added together."""

    level: Literal["field", "block"]
    rank: int
    name: str
    importance: float
    share: float
    """Of the total at its level."""
    place: bool
    """Whether it says where the crash happened. A block does if all its fields do."""
    records: int


def contributions(model: Model, fields: pa.Table, x: Matrix | None = None) -> Matrix:
    """One column for each of `model.fields`. An input made of several is shared equally by them.

    `x` holds the records' inputs, where they are not those of records new to the model.
    """
    inputs, classes = model.features.inputs, len(model.classes)
    shares = np.zeros((len(inputs), len(model.fields)))
    for at, one in enumerate(inputs):
        shares[at, [model.fields.index(name) for name in one.fields]] = 1 / len(one.fields)
    contrast = np.where(np.arange(classes) == model.focus, 1, -1 / (classes - 1))
    contrast = contrast[1:] if classes == 2 else contrast  # one output, which is class 1's
    summed = np.zeros((len(fields), len(model.fields)))
    for start in range(0, len(fields) if model.family == "lightgbm" else 0, _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block = model.features.matrix(fields[rows]) if x is None else x[rows]
        values = shap_values(cast(Trees, model.estimator).booster, block)
        values = values.reshape(len(block), len(contrast), -1)[:, :, :-1]
        # Without BLAS, whose sums depend on the number of threads and rows.
        summed[rows] = np.einsum("ri,if->rf", np.einsum("roi,o->ri", values, contrast), shares)
    return summed


def importances(
    names: Sequence[str], values: Matrix, blocks: Mapping[str, Sequence[str]], place: set[str]
) -> list[Importance]:
    """Fields and then blocks, each from the most important down."""
    levels: dict[Literal["field", "block"], Mapping[str, Sequence[str]]] = {
        "field": {name: [name] for name in names},
        "block": blocks,
    }
    rows = []
    for level, groups in levels.items():
        size = {
            name: float(np.abs(values[:, [*map(names.index, members)]].sum(axis=1)).mean())
            for name, members in groups.items()
        }
        total = sum(size.values()) or 1
        rows += [
            Importance(level, rank, name, mean, mean / total, place >= {*groups[name]}, len(values))
            for rank, (name, mean) in enumerate(sorted(size.items(), key=lambda x: -x[1]), 1)
        ]
    return rows


def top_reasons(
    names: Sequence[str], values: Matrix, fields: pa.Table, columns: Mapping[str, Column]
) -> pa.Table:
    """Each record's largest contributions, up or down, bar those of zero.

    `row` is the record's position, and `value` the field's, in the codebook's words.
    """
    ranked = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :REASONS]
    largest = np.take_along_axis(values, ranked, axis=1)
    row, rank = np.nonzero(largest)
    field = ranked[row, rank]
    words = [_in_words(fields[name], columns[name]) for name in names]
    return pa.table(
        {
            "row": row,
            "rank": rank + 1,
            "field": pa.array(names, pa.string()).take(field),
            "value": pa.chunked_array(words).take(field * len(values) + row),
            "contribution": largest[row, rank],
        }
    )


def by_record(
    names: Sequence[str], values: Matrix, rows: pa.Table, columns: Mapping[str, Column]
) -> pa.Table:
    """`top_reasons`, with the rows' `record_id` in place of their position."""
    top = top_reasons(names, values, rows, columns)
    return top.set_column(0, "record_id", rows["record_id"].cast(pa.string()).take(top["row"]))


def reasons_in_words(model: Model, fields: pa.Table, columns: Mapping[str, Column]) -> pa.Array:
    """A line for each record, such as `Surface: ice (+0.41); Light: day (-0.12)`."""
    reasons = top_reasons(model.fields, contributions(model, fields), fields, columns)
    lines: list[list[str]] = [[] for _ in range(len(fields))]
    for row, _, name, value, amount in zip(*reasons.to_pydict().values(), strict=True):
        lines[row].append(f"{columns[name].description or name}: {value} ({amount:+.2f})")
    return pa.array(map("; ".join, lines), pa.string())


def _in_words(values: pa.ChunkedArray, column: Column) -> pa.Array:
    meanings = {code.lower(): meaning for code, meaning in column.codes.items()}

    def word(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        text = f"{value:.10g}" if isinstance(value, float) else str(value)
        return meanings.get(text.lower(), text)

    encoded = values.combine_chunks().dictionary_encode()
    words = pa.array(map(word, encoded.dictionary.to_pylist()), pa.string())
    return words.take(encoded.indices).fill_null("blank")
