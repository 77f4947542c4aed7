"""Terms: the phrases of `lexicon.yaml`, as found in one narrative."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product

from roadproof.narratives.local.phrases import Phrases, packaged

_IGNORED = ("idiom", "plain")


@dataclass(slots=True)
class Term:
    """Words `start` up to `end`. Neighbouring words for planes are one term, with several values."""

    kind: str
    value: str
    start: int
    end: int
    owner: str | None = None
    """The party that a mention stands for."""


@cache
def lexicon() -> Phrases[tuple[str, str]]:
    return Phrases(
        (tuple(filter(None, words)), (kind, value))
        for kind, values in packaged("lexicon.yaml").items()
        for value, patterns in values.items()
        for pattern in patterns
        for words in product(*(re.split(r"[(|)]", slot) for slot in pattern.split()))
    )


def find_terms(words: list[str]) -> list[Term]:
    terms: list[Term] = []
    for start, end, (kind, value) in lexicon().find(words):
        # `I 95` is a road.
        if kind in _IGNORED or (words[start] == "i" and words[end].isdigit()):
            continue
        if value == "rear_ended" and _names_a_plane(words, start, end):
            kind, value = "plane", "rear"
        last = terms[-1] if terms else None
        if last and last.end == start and last.kind == kind and kind in ("plane", "vehicle"):
            last.value, last.end = f"{last.value} {value}", end
        else:
            terms.append(Term(kind, value, start, end))
        if kind == "numbered":
            terms += _listed_after(words, end)
    return terms


def _listed_after(words: list[str], end: int) -> list[Term]:
    """The bare numbers of `vehicles 1, 2 and 3 were`."""
    listed = []
    while words[end] in (",", "and") or words[end].isdigit():
        if words[end].isdigit():
            listed.append(Term("numbered", "", end, end + 1))
        end += 1
    return listed if words[end] in ("were", "both", "all", "collided", "traveled") else []


def _names_a_plane(words: list[str], start: int, end: int) -> bool:
    """Whether `rear end` is a part of a vehicle here, and not what one vehicle did to another."""
    if words[end - 1] != "end" or words[end] in ("collision", "crash", "accident", "by"):
        return False
    return words[end] in ("of", ".", ",") or words[start - 1] in (
        *("the", "its", "in", "on", "at", "left", "right", "hit", "struck", "with"),
    )
