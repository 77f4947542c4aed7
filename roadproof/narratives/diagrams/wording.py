"""The words that diagrams, the page and the listing share, and the templates that hold the rest."""

import re
from datetime import date
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from roadproof.narratives.reading import NOT_STATED

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def spoken(name: str | None) -> str:
    """`rear_end` as "Rear end"."""
    words = (name or NOT_STATED).replace("_", " ")
    return words[0].upper() + words[1:]


def crashes(count: int) -> str:
    """Such as "1 crash" or "1,200 crashes"."""
    return f"{count:,} crash{'es' * (count != 1)}"


def period(days: tuple[date, date] | None) -> str:
    """From the first day to the last."""
    return " to ".join(day.isoformat() for day in days) if days else "dates not known"


def fitted(text: str, size: float, width: float) -> float:
    """A font size, at most `size`, at which a line of text is no wider than `width`."""
    ems = sum(0.58 if c.islower() or c.isdigit() else 0.3 if c in " .," else 0.8 for c in text)
    return round(min(size, width / max(ems, 1)), 1)


@cache
def templates() -> Environment:
    """They escape every value, and drop the control characters that XML forbids."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: _NOT_XML.sub(" ", value) if type(value) is str else value,
    )
    environment.filters |= {one.__name__: one for one in (spoken, crashes, period, fitted)}
    return environment
