"""What every audit takes, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

from roadproof.findings import Finding
from roadproof.sql import Connection
from roadproof.study.columns import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plots = dict[str, Callable[[], "Figure"]]


@dataclass(frozen=True)
class Audited:
    """A study's unsealed rows. It holds no feature list, so editing an experiment reruns no audit.

    Audits only read: the connection's databases may all be attached read-only.
    """

    con: Connection
    table: str
    """The table or view, as SQL names it (`records`, `parent.records`). It has the typed columns,
    and `record_id` (may repeat), `label` (a class name, or NULL), `part` (train, validation,
    earlier, later or excluded), `source_file` and `source_line`."""
    columns: Mapping[str, Column]
    """Every column to audit. Undeclared ones are `text`, even if they hold numbers."""
    classes: tuple[str, ...]
    focus: str
    target_columns: tuple[str, ...] = ()
    """What the label is derived from. These are never reported as leaks."""
    id_columns: tuple[str, ...] = ()
    date: str | None = None
    """The date or datetime column."""
    feed: str | None = None
    """The column that says which feed or agency reported a record."""
    seed: int = 0
    weight: str | None = None
    """The column of sampling weights. Only outcome rates apply it, and `cluster` with it."""
    cluster: str | None = None


@dataclass(frozen=True)
class Audit:
    """One audit's result. Its tables are always present, with their columns, even when empty."""

    findings: list[Finding]
    tables: dict[str, pa.Table]
    plots: Plots = field(default_factory=dict)
    """Each is drawn only when called, and needs no connection."""
