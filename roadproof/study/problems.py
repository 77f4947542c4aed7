"""What is wrong in a study file, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    """What is wrong, and at which key of the file."""

    key: Key
    cause: str


def suggestion(name: str, known: Iterable[str]) -> str:
    """` Did you mean ...?`, if one of `known` is close."""
    spelt = {other.lower(): other for other in known}
    close = get_close_matches(name.lower(), spelt, n=1)
    return f" Did you mean {spelt[close[0]]}?" if close else ""


def undeclared(key: Key, name: str, known: Iterable[str]) -> Problem:
    """A reference to a column that the study lacks."""
    return Problem(key, f"{name} is not declared under `columns`.{suggestion(name, known)}")
