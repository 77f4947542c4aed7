"""The what-if page's data: a LightGBM model, its controls and some records to start from."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.errors import RoadproofError
from roadproof.examples import Examples
from roadproof.explain.forest import flatten
from roadproof.explain.treeshap import plan_of
from roadproof.models.lookups import numbers_of
from roadproof.models.model import Model
from roadproof.pages.codebook import MOST_VALUES, Field
from roadproof.pages.packing import as_json, packed
from roadproof.seeds import derive_seed
from roadproof.tables import commonest

Value = str | float | bool | None

_TYPICAL_STARTS, _RISKY_STARTS, _CANDIDATES = 200, 50, 20_000


def what_if_data(
    model: Model, examples: Examples, unfitted: Examples, fields: Sequence[Field], seed: int
) -> dict[str, Any]:
    """`examples` give the controls and base rates, and `unfitted` the records to start from.

    A record that fitted the model would find its own outcome in the look-up tables.
    """
    return {
        "model": model_data(model),
        "base": examples.shares(),
        "controls": [_control(field, examples.fields[field.name]) for field in fields],
        "starts": _starts(model, unfitted, [field.name for field in fields], seed),
    }


def model_data(model: Model) -> dict[str, Any]:
    """Everything that `browser/src/scorer.ts` needs to go from fields to a decision."""
    if model.family != "lightgbm":
        raise RoadproofError(f"A browser runs only LightGBM models, and this is {model.family}.")
    plan = plan_of(flatten(model.estimator.to_files()["estimator.txt"].decode()))
    arrays = plan._asdict()
    splits = arrays.pop("splits")
    arrays |= {name: splits[name] for name in splits.dtype.names}
    return {
        "classes": model.classes,
        "fields": model.fields,
        "features": packed(as_json(model.features.to_json())),
        "plan": {name: packed(array.astype(np.float64)) for name, array in arrays.items()},
        "calibration": asdict(model.calibration),
        "thresholds": asdict(model.thresholds),
    }


def raw_values(fields: pa.Table, names: Sequence[str]) -> list[list[Value]]:
    """Each record as a page holds it. Times are in ISO form and, as in the model, to the minute."""
    return [[_raw(row[name]) for name in names] for row in fields.select(names).to_pylist()]


def _raw(value: Any) -> Value:
    if isinstance(value, datetime.datetime | datetime.time):
        return value.isoformat(timespec="minutes")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _control(field: Field, column: pa.ChunkedArray) -> dict[str, Any]:
    control = {key: getattr(field, key) for key in ("title", "block", "type", "place")}
    if field.type == "category":
        listed = commonest(column.filter(pc.not_equal(column, "")), MOST_VALUES)
        return control | {"options": field.in_words(listed.to_pylist())}
    if field.type in ("integer", "number") and not np.isnan(numbers := numbers_of(column)).all():
        # A slider that spanned the outliers would leave no room for the usual values.
        ends = np.nanquantile(numbers, [0.001, 0.999], method="inverted_cdf")
        return control | {"range": ends.tolist()}
    return control


def _starts(model: Model, records: Examples, names: list[str], seed: int) -> list[dict[str, Any]]:
    """Some records at random, and those that the model rates highest. No outcome is consulted."""
    random = np.random.default_rng(derive_seed(seed, "what-if starts"))
    drawn = records.take(random.permutation(len(records))[:_CANDIDATES])
    risk = model.predict(drawn.fields).proba[:, model.focus]
    risky = np.argsort(-risk, kind="stable")[: min(_RISKY_STARTS, math.ceil(len(drawn) / 10))]
    rows = np.r_[np.arange(min(_TYPICAL_STARTS, len(drawn))), risky]
    return [
        {"values": values, "label": int(drawn.y[row]), "risky": at >= len(rows) - len(risky)}
        for at, (row, values) in enumerate(
            zip(rows, raw_values(drawn.fields.take(rows), names), strict=True)
        )
    ]
