"""Numbers and lists as a sentence holds them."""

from collections.abc import Iterable

_MOST_LISTED = 6


def percent(share: float) -> str:
    """To one decimal, or two where one would show a small share as nothing."""
    return (f"{share:.2%}" if 0 < abs(share) < 0.001 else f"{share + 0.0:.1%}").replace("-", "−")


def counted(number: int, noun: str) -> str:
    """Such as `1 opening` or `2,500 records`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: Iterable[str]) -> str:
    """Such as `a, b and c`. A long list ends in a count."""
    shown = list(dict.fromkeys(names))
    if len(shown) > _MOST_LISTED + 1:
        shown[_MOST_LISTED:] = [f"{len(shown) - _MOST_LISTED} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def opening_line(text: str) -> str:
    """With a capital first, and the rest as it is."""
    return text[:1].upper() + text[1:]
