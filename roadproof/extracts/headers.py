"""Which row is the header, and which column of the loaded table each of its cells feeds."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

from roadproof.errors import RoadproofError
from roadproof.extracts.spelling import fold, tidy
from roadproof.study.columns import Column

HEAD_ROWS = 100
PROVENANCE = ("source_file", "source_line", "unreadable")
_RESERVED = (*PROVENANCE, "record_id", "label", "part", "rowid")

_VALUE = re.compile(r"[-+]?\d(?:[\d\s.,:/-]|e[-+]\d)*")
_YEAR = re.compile(r"(19|20)\d\d")


def key(header: str) -> str:
    """Equal for headers that name the same column."""
    return fold(tidy(header)).strip("'")


def header_row(rows: Sequence[Sequence[str]], known: Collection[str]) -> int | None:
    """The position of the header among a table's first rows, or None if they hold only values.

    It is the row that names most `known` keys. Failing that, it is the first row that is about
    as full as any, since titles are short.
    """
    keys = {cell: key(cell) for cell in set().union(*rows)}
    filled = [[keys[cell] for cell in row if keys[cell]] for row in rows]
    fullest = max(map(len, filled), default=0)
    wide = [at for at, cells in enumerate(filled) if len(cells) > fullest / 2]
    named = [len(set(cells).intersection(known)) for cells in filled]
    if any(named):
        return max(range(len(rows)), key=lambda at: (named[at], at in wide, -at))
    if not wide:
        return None
    first = wide[0]
    for at in wide[1:]:
        # A title such as "Exported,2024-01-31" can be as wide as a narrow table.
        set_apart = not filled[at - 1] and len(filled[first]) <= 2 and _values(filled[first])
        if (len(filled[at]) > len(filled[first]) or set_apart) and not _values(filled[at]):
            first = at if len(filled[first]) <= 3 else first
        elif _values(filled[at]) and len(filled[at]) > 2:
            break
    values = [cell for cell in _values(filled[first]) if not _YEAR.fullmatch(cell)]
    return None if len(values) > len(filled[first]) / 3 else first


def first_record(rows: Sequence[Sequence[str]], header: Sequence[str]) -> int:
    """Where the records begin under a declared header: after it, if the file has it after all."""
    names = [*map(key, header)]
    likely = (at for at, row in enumerate(rows) if row and not row[0][:1].isdigit())
    return next((at + 1 for at in likely if [*map(key, rows[at])] == names), 0)


def _values(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if _VALUE.fullmatch(cell)]


class Names:
    """The columns of the loaded table: the declared ones, then others as files bring them."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = {name: column for name, column in columns.items() if column.sql is None}
        self.unnamed: set[str] = set()
        self._declared = dict(self.columns)
        self._taken = {*_RESERVED, *map(key, columns)}
        self._others: dict[tuple[str, int], str] = {}
        self.known: dict[str, str] = {}
        for name, column in self.columns.items():
            if key(name) in PROVENANCE:
                raise RoadproofError(
                    f"Roadproof writes the column {name} itself. "
                    f"Declare yours under another name, with `aliases: [{name}]`."
                )
            for spelling in (name, *column.aliases):
                if (other := self.known.setdefault(key(spelling), name)) != name:
                    raise RoadproofError(
                        f"The columns {other} and {name} both read the header {spelling!r}. "
                        "Read it once, and derive the other with `sql`."
                    )

    def match(self, file: str, header: Sequence[str]) -> list[str]:
        """The column that each cell of a file's header feeds."""
        names: list[str] = []
        for position, cell in enumerate(header, 1):
            name = self.known.get(key(cell))
            if name in names:
                raise RoadproofError(
                    f"{file}: columns {names.index(name) + 1} and {position} are both {name}. "
                    "Rename or remove one of them, or take it out of `aliases`."
                )
            names.append(name or self._other(cell, position, names))
        return names

    def require(self, files: Mapping[str, Collection[str]]) -> None:
        """Refuse a required column that no file has, and a file that has no declared column."""
        present = {name for names in files.values() for name in names}
        spare = {key(name): name for name in self.columns if name not in self._declared}
        lacking = []
        for name, column in self._declared.items():
            if name not in present and not column.optional:
                near = [spare[one] for one in difflib.get_close_matches(key(name), spare)]
                lacking.append(f"{name} (nearest: {', '.join(near)})" if near else name)
        if lacking:
            raise RoadproofError(
                f"No file has the column {'; '.join(lacking)}. Correct the name, give the files' "
                "header under `aliases`, or set `optional: true`."
            )
        for file, names in files.items():
            if present & self._declared.keys() and self._declared.keys().isdisjoint(names):
                raise RoadproofError(
                    f"{file} has none of the study's columns. Give it a header, give its headers "
                    "under `aliases`, or leave it out of `files` or `members`."
                )

    def _other(self, cell: str, position: int, earlier: Sequence[str]) -> str:
        written = tidy(cell) or f"column_{position}"
        repeat = 1
        while self._others.get((key(written), repeat)) in earlier:
            repeat += 1
        if (key(written), repeat) not in self._others:
            name = written if repeat == 1 else f"{written}_{repeat}"
            while key(name) in self._taken:
                name += "_source"
            self._taken.add(key(name))
            self._others[key(written), repeat] = name
            self.columns[name] = Column()
            if not tidy(cell):
                self.unnamed.add(name)
        return self._others[key(written), repeat]
