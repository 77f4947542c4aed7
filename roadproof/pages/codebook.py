"""An experiment's features, in the words and the order in which the pages show them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from roadproof.explain.place import place_fields
from roadproof.study.columns import ColumnType
from roadproof.study.table import TableStudy

MOST_VALUES = 5000
"""A page lists only this many values of a category, the commonest."""


@dataclass(frozen=True)
class Field:
    """One declared feature."""

    name: str
    title: str
    block: str
    type: ColumnType
    codes: list[tuple[str, str]]
    """Each documented code with its words, in the codebook's order."""
    bins: list[float]
    place: bool
    """Whether it says where the crash happened."""

    def in_words(self, values: Iterable[str]) -> list[tuple[str, str]]:
        """Each value with its words: documented ones first, then the others as a person would sort."""
        known = {code.lower(): (at, words) for at, (code, words) in enumerate(self.codes)}
        listed = [(*known.get(value.lower(), (len(known), value)), value) for value in values]
        listed.sort(key=lambda one: (one[0], _natural(one[2])))
        return [(value, words) for _, words, value in listed]


def fields_of(study: TableStudy, experiment: str) -> list[Field]:
    """The experiment's features, block after block."""
    fields, places = [], place_fields(study.experiments[experiment])
    for block, names in study.experiments[experiment].features.items():
        for name in names:
            column = study.columns[name]
            title, codes = column.description or _as_title(name), [*column.codes.items()]
            fields.append(
                Field(name, title, block, column.type, codes, column.bins, name in places)
            )
    return fields


def _as_title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _natural(value: str) -> tuple[object, ...]:
    """Puts 2 before 10, and `<50` before 50."""
    parts = re.split(r"([0-9]+)", value.lower().removeprefix("<"))
    pieces = [part.zfill(20) if at % 2 else part for at, part in enumerate(parts)]
    return pieces, not value.startswith("<"), value
