"""Numbers and lists as a sentence holds them."""

from collections.abc import Iterable

_MOST_LISTED = 6


def percent(share: float) -> str:
    """To one decimal, or two where one would show a small share as nothing."""
    digits = 2 if 0.00005 <= abs(share) < 0.0005 else 1
    return f"{share:z.{digits}%}".replace("-", "−")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 opening` or `2,500 records`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str]) -> str:
    """Such as `a, b and c`. A long list ends in a count."""
    shown = list(dict.fromkeys(names))
    if len(shown) > _MOST_LISTED + 1:
        shown[_MOST_LISTED:] = [f"{len(shown) - _MOST_LISTED} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def opening_line(text: str) -> str:
    """With a capital first, and the rest as it is."""
    return text[:1].upper() + text[1:]
