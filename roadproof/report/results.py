"""What a report is made from. Any step may be missing, so an absent table has no rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from roadproof.findings import Finding

Row = dict[str, Any]


class Stored(Protocol):
    """What a step stores beside its tables."""

    @property
    def findings(self) -> Sequence[Finding]: ...

    @property
    def plots(self) -> Mapping[str, bytes]: ...

    @property
    def notes(self) -> Mapping[str, str]: ...


@dataclass(frozen=True)
class Results:
    """A study's results, as far as they are up to date."""

    study: str
    table: Callable[[str], pa.Table | None]
    """Reads a published table by name."""
    steps: Mapping[str, Stored]
    planned: Sequence[str] = ()
    """The steps of a whole build."""
    pages: Mapping[str, bytes] = field(default_factory=dict)
    """Other files of the site, by path."""
    _read: dict[str, pa.Table | None] = field(default_factory=dict, init=False)

    def rows(self, table: str, **where: object) -> list[Row]:
        """The rows whose columns have these values."""
        found = self._matching(table, where)
        return [] if found is None else found.to_pylist()

    def one(self, table: str, **where: object) -> Row | None:
        """The first such row."""
        return next(iter(self.rows(table, **where)), None)

    def by(self, key: str, table: str, **where: object) -> dict[Any, Row]:
        """Such rows under their value of one column."""
        return {row[key]: row for row in self.rows(table, **where)}

    def count(self, table: str, **where: object) -> int:
        """How many such rows there are."""
        found = self._matching(table, where)
        return 0 if found is None else len(found)

    def focus(self) -> str:
        """The class that matters most. Empty until the records are built."""
        return (self.one("classes", focus=True) or {"label": ""})["label"]

    def findings(self, *steps: str) -> list[Finding]:
        """What these steps found."""
        return [one for name in steps if name in self.steps for one in self.steps[name].findings]

    def plots(self, step: str) -> Mapping[str, bytes]:
        """A step's PNG files, by name."""
        return self.steps[step].plots if step in self.steps else {}

    def missing(self) -> list[str]:
        """The planned steps that have no result for the study as it stands."""
        return [name for name in self.planned if name not in self.steps]

    def _matching(self, name: str, where: Mapping[str, object]) -> pa.Table | None:
        if name not in self._read:
            self._read[name] = self.table(name)
        found = self._read[name]
        if found is None or not set(where) <= set(found.column_names):
            return None
        for column, value in where.items():
            found = found.filter(pc.field(column) == value)
        return found
