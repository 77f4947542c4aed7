"""Figures that say what they describe, and are withheld where they stop being valid."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

Row = TypeVar("Row")

FEWEST_RECORDS = 30
"""The least support from which a figure says anything about records that are yet to come."""


@dataclass(frozen=True)
class Estimate:
    """One figure, the records that it describes and how many of them it rests on."""

    quantity: str
    value: float
    population: str
    support: int
    valid: bool = True
    reason: str | None = None


def judged(row: Row, reason: str | None, keep: Collection[str] = ()) -> Row:
    """The row, or with a reason the row marked invalid and its figures, bar `keep`, made NaN."""
    if reason is None:
        return row
    given: Any = row
    figures = {f.name: math.nan for f in fields(given) if f.type is float and f.name not in keep}
    return replace(given, valid=False, reason=reason, **figures)


def too_few(count: float, what: str, needed: int = FEWEST_RECORDS) -> str | None:
    """The reason why `count` is not enough, or None if it is."""
    return None if count >= needed else f"too few {what}: {int(count):,}, where {needed} are needed"
