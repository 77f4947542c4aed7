"""Writing to the terminal. Users' text is never read as markup or as control codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console(stderr: bool = False) -> Console:
    """Results go to standard output, and progress to standard error."""
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:  # a file or a pipe has no width to wrap to
        made.width, made.soft_wrap = 10_000, True
    return made


def plain(value: object, style: str = "") -> Text:
    """Any value, as text that the terminal only shows."""
    return Text(_CONTROL.sub("?", "" if value is None else str(value)), style)


def grid(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A table whose long cells fold."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table
