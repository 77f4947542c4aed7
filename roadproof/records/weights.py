"""Reading sampling weights, and refusing those that no sampled record can have."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.sql import identifier, literal


def weight_columns(column: str) -> str:
    """SQL for `weight`, and for `bad_weight`: the place of one that is not a positive number."""
    weight, named = f"{identifier(column)}::DOUBLE", literal(f": the weight {column}")
    return f"""{weight} AS weight,
        CASE WHEN NOT coalesce({weight} > 0 AND isfinite({weight}), false)
            THEN concat(source_file, ', line ', source_line, {named}) END AS bad_weight"""


def weights_of(rows: pa.Table) -> NDArray[np.float64] | None:
    """The weights of rows that have `weight_columns`. The error is the same for every kind of bad
    weight, as its row may be sealed."""
    if "weight" not in rows.column_names:
        return None
    if len(bad := rows["bad_weight"].drop_null()):
        raise RoadproofError(
            f"{bad[0]} is blank, zero, negative or not a finite number ({len(bad):,} such rows). "
            "Dropping such records unseen would bias every weighted figure. Correct the file, or "
            "leave them out with a `population` that requires a weight above 0."
        )
    return rows["weight"].to_numpy()
