"""Numbers and lists as a sentence holds them."""

from collections.abc import Iterable


def percent(part: float, whole: float = 1) -> str:
    """To one decimal, or two below 1%. A share of nothing is 0."""
    share = part / whole if whole else 0.0
    digits = 2 if 0.00005 <= abs(share) < 0.01 else 1
    return f"{share:z.{digits}%}".replace("-", "−")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 opening` or `2,500 records`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], last: str = "and", most: int | None = 6) -> str:
    """Such as `a, b and c`, each name once. Two or more past the first `most` become a count."""
    shown = list(dict.fromkeys(names))
    if most and len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def opening_line(text: str) -> str:
    """With a capital first, and the rest as it is."""
    return text[:1].upper() + text[1:]
