"""What a column is derived from."""

from collections.abc import Iterable, Mapping

from roadproof.study.columns import Column
from roadproof.study.expressions import references


def ancestry(names: Iterable[str], columns: Mapping[str, Column]) -> list[str]:
    """These columns and all that they are derived from, under their declared names."""
    wanted = {name.lower() for name in names}
    # A column is derived only from columns read from the files or derived above it.
    for name, column in reversed(list(columns.items())):
        if name.lower() in wanted and column.sql:
            wanted |= references(column.sql)
    return [name for name in columns if name.lower() in wanted]
