"""A first look at the columns of a table that no preset knows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from roadproof.drafting.bench import Bench
from roadproof.drafting.draft import Draft
from roadproof.drafting.keys import propose_date, propose_id
from roadproof.errors import RoadproofError
from roadproof.extracts.headers import key as header_key
from roadproof.extracts.propose import Proposal, propose_columns
from roadproof.sql import count
from roadproof.study.columns import Column
from roadproof.study.problems import suggestion
from roadproof.study.schema import RESERVED
from roadproof.words import listed


@dataclass(frozen=True)
class Survey:
    """Each column's proposed type. It looks at how values are written, and at no outcome."""

    proposals: dict[str, Proposal]
    rows: int

    @classmethod
    def of(cls, bench: Bench) -> Self:
        """Read the files as text."""
        bench.read({})
        return cls(propose_columns(bench.con, "extracted"), count(bench.con, "extracted"))

    def find(self, typed: str) -> str:
        """The column that a person named, in any letter case."""
        headers = {name: _header(name) for name in self.proposals}
        for name, header in headers.items():
            if header_key(header) == header_key(typed):
                return name
        known = headers.values()
        remedy = suggestion(typed, known) or f" They have {listed(known, most=None)}."
        raise RoadproofError(f"The files have no column {typed!r}.{remedy}")

    def declare(
        self, bench: Bench, draft: Draft, columns: Mapping[str, Column]
    ) -> dict[str, Column]:
        """Write the `columns` section, and read the files again with those types."""
        draft.keys["columns"] = {name: _declared(one, name) for name, one in columns.items()}
        for name, column in columns.items():
            if (
                (proposal := self.proposals.get(name))
                and proposal.note
                and proposal.column is column
            ):
                draft.remark(("columns", name), proposal.note, confirm=True)
        declared = {
            name: Column.model_validate(keys) for name, keys in draft.keys["columns"].items()
        }
        bench.read(declared)
        return declared

    def propose_keys(self, draft: Draft, taken: Sequence[str]) -> None:
        """Write `id` and `date`, where columns other than those `taken` look like them."""
        others = {name: one for name, one in self.proposals.items() if name not in taken}
        if record_id := propose_id(others, self.rows):
            draft.keys["id"] = record_id
            draft.remark(
                ("id",), f"{record_id} names each crash, in every file to come.", confirm=True
            )
        else:
            told = (
                "No column looks like an id, so records are known by their values, and a revised one "
                "counts as new. If some columns together name a crash, add `id: [FIRST, SECOND]`."
            )
            draft.remark(("source",), told, confirm=True)
        if date := propose_date(others):
            draft.keys["date"] = date
            draft.remark(("date",), f"{date} is when the crash happened.", confirm=True)


def _header(name: str) -> str:
    """The files' own name for a column that the reader renamed."""
    return (
        name.removesuffix("_source") if name.lower().removesuffix("_source") in RESERVED else name
    )


def _declared(column: Column, name: str) -> str | dict[str, Any]:
    header = _header(name)
    keys = column.model_dump(exclude_defaults=True) | (
        {"aliases": [header]} if header != name else {}
    )
    return column.type if set(keys) <= {"type"} else {"type": column.type} | keys
