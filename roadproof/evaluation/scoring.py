"""Predictions for new records, and whether those records resemble the ones that trained the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.audits.contrast import least_distance
from roadproof.evaluation.predictor import Describer, Predictor
from roadproof.findings import Finding
from roadproof.tables import commonest

_BINS = 10
_MOST_VALUES = 30
_LEAST_SHIFT = 0.15
PREDICTION = "predicted probability"


@dataclass(frozen=True)
class Departure:
    """How far one field of the new records is from the development records'."""

    field: str
    records: int
    distance: float
    """Total variation: the share of records whose value would have to change."""
    least_distance: float
    """The distance, less the most that sampling noise could add."""


def predictions(
    model: Predictor, record_id: pa.ChunkedArray, fields: pa.Table, described: bool = False
) -> pa.Table:
    """`record_id`, `prediction`, `p_<class>` and `needs_review`; then, if `described`, whatever else
    the model finds in a record."""
    if described and isinstance(model, Describer):
        made, found = model.describe(fields)
    else:
        made, found = model.predict(fields), pa.table({})
    return pa.table(
        {"record_id": record_id, "prediction": pa.array(model.classes).take(made.predicted)}
        | {f"p_{name}": made.proba[:, at] for at, name in enumerate(model.classes)}
        | {"needs_review": made.abstained}
        | dict(zip(found.column_names, found.columns, strict=True))
    )


def departures(known: pa.Table, new: pa.Table) -> Iterator[Departure]:
    """Each column but dates, which always move on, in deciles or its commonest values."""
    dated = (pa.types.is_date, pa.types.is_timestamp)
    names = [one.name for one in known.schema if not any(is_it(one.type) for is_it in dated)]
    for name in names if len(new) else ():
        before, after = _tallies(known[name], new[name])
        yield Departure(name, len(new), *least_distance(before, after, len(names)))


def drift_findings(found: list[Departure]) -> list[Finding]:
    """A finding for each field that has moved far beyond sampling noise."""
    return [
        Finding(
            "later_drift",
            "warning",
            one.field,
            f"{one.field} has shifted in the {one.records:,} new records: "
            f"{one.distance:.0%} of them would have to change to match the development records.",
            "A new season can do this. If the field is now recorded in another way, do not rely on "
            "these predictions until the model is trained on such records.",
        )
        for one in found
        if one.least_distance >= _LEAST_SHIFT
    ]


def _tallies(known: pa.ChunkedArray, new: pa.ChunkedArray) -> list[np.ndarray]:
    """Counts in shared bins. The last two are for other values, and blank."""
    if pa.types.is_string(known.type):
        known, new = pc.utf8_lower(known), pc.utf8_lower(new)
        kept = commonest(known.drop_null(), _MOST_VALUES)
        size, codes = (
            len(kept),
            [pc.index_in(c, kept).fill_null(len(kept)).to_numpy() for c in (known, new)],
        )
    else:
        numbers = [
            (c.cast(pa.int64()) if pa.types.is_time(c.type) else c)
            .cast(pa.float64(), safe=False)
            .to_numpy()
            for c in (known, new)
        ]
        filled = numbers[0][~np.isnan(numbers[0])]
        edges = (
            np.unique(np.quantile(filled, np.arange(1, _BINS) / _BINS)) if len(filled) else filled
        )
        # An edge has a bin of its own, so a number that is nearly always 0 can still be seen to move.
        codes = [np.searchsorted(edges, x) + np.searchsorted(edges, x, "right") for x in numbers]
        size = 2 * len(edges)
    return [
        np.bincount(np.where(column.is_null().to_numpy(), size + 1, code), minlength=size + 2)
        for column, code in zip((known, new), codes, strict=True)
    ]
