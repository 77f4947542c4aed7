"""The public entry point: SHAP values of a LightGBM model."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from lightgbm import Booster

from roadproof.errors import RoadproofError
from roadproof.explain.boosters import current_plan
from roadproof.explain.lanes import LANES
from roadproof.explain.treeshap import Floats, explain_rows

_CHUNK = 8 * LANES  # small, so that threads finish together and Ctrl-C is heard


def shap_values(booster: Any, X: Any, threads: int | None = None) -> Floats:
    """Exact path-dependent TreeSHAP, equal to `booster.predict(X, pred_contrib=True)`.

    `booster` is a LightGBM booster or fitted estimator. `X` is a dense array, pandas frame or Arrow
    table whose columns are in the training order. Each row of the result holds, for each output in
    turn, every feature's contribution and then the expected value, in units of the raw score.
    `threads` defaults to every core (or NUMBA_NUM_THREADS), and has no effect on the values.

    Where one path tests about 30 features or more, LightGBM's own rounding error exceeds 1e-9.
    """
    booster = getattr(booster, "booster_", booster)
    if not isinstance(booster, Booster):
        raise RoadproofError(
            f"The {type(booster).__name__} is not a trained LightGBM model: "
            "pass a Booster or a fitted estimator."
        )
    if threads is None:
        threads = numba.config.NUMBA_NUM_THREADS
    if threads < 1:
        raise RoadproofError(f"threads is {threads}: give at least 1, or None for every core.")
    rows, features = _as_matrix(X, booster.pandas_categorical), booster.num_feature()
    if rows.ndim != 2 or rows.shape[1] != features:
        raise RoadproofError(
            f"X has shape {rows.shape}: the model takes rows of {features} features."
        )
    plan = current_plan(booster)
    outputs = len(plan.expected)
    out = np.empty((len(rows), outputs, features + 1))

    def explain(first: int) -> None:
        chunk = slice(first, first + _CHUNK)
        explain_rows(plan, np.array(rows[chunk], np.float64, order="C"), out[chunk])

    if len(rows) <= _CHUNK:
        explain(0)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(explain, range(0, len(rows), _CHUNK)))
    return out.reshape(len(rows), outputs * (features + 1))


def _as_matrix(X: Any, trained_levels: list[list[Any]] | None) -> Floats:
    """The numbers that LightGBM would see."""
    try:
        if hasattr(X, "iloc") and X.ndim == 2:
            return np.array(_frame_columns(X, trained_levels)).T
        if hasattr(X, "column_names"):
            return np.array([np.asarray(column) for column in X.columns], np.float64).T
        rows = np.asarray(X)
        # LightGBM rounds arrays of any other type to single precision.
        return rows if rows.dtype == np.float64 else rows.astype(np.float32, copy=False)
    except (TypeError, ValueError) as error:
        raise RoadproofError(f"X must be a dense table of numbers: {error}") from error


def _frame_columns(frame: Any, trained_levels: list[list[Any]] | None) -> list[Floats]:
    """Categories become their codes in training; unseen ones are blank."""
    columns = [column for _, column in frame.items()]
    categorical = [at for at, column in enumerate(columns) if column.dtype.name == "category"]
    if trained_levels is None:
        trained_levels = [columns[at].cat.categories for at in categorical]
    if len(categorical) != len(trained_levels):
        raise RoadproofError(
            f"X has {len(categorical)} categorical columns and the model was trained on "
            f"{len(trained_levels)}: give the same columns the category type."
        )
    for at, levels in zip(categorical, trained_levels, strict=True):
        codes = columns[at].cat.set_categories(levels).cat.codes
        columns[at] = codes.where(codes >= 0)
    for name, column in zip(frame.columns, columns, strict=True):
        if column.dtype.kind not in "biuf":
            raise RoadproofError(
                f"Column {name!r} of X is {column.dtype}: give numbers or categories."
            )
    return [column.to_numpy(np.float64, na_value=np.nan) for column in columns]
