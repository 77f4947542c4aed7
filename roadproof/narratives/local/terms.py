"""Terms: the phrases of `lexicon.yaml`, as found in one narrative."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product

from roadproof.narratives.local.phrases import Phrases, any_of, packaged

PLACES = any_of(
    "road roadway lane lanes street highway path intersection traffic driveway parking spot space"
)
_AVERTED = any_of("avoid avoiding avoided not without nearly almost never prevent preventing")
_FAILED = any_of("unable not failed")
_IGNORED = ("idiom", "plain")


@dataclass(slots=True)
class Term:
    """Words `start` up to `end`. Neighbouring words for planes are one term, with several values."""

    kind: str
    value: str
    start: int
    end: int
    owner: str | None = None
    """The party that a mention stands for, or that another term is said of."""

    @property
    def is_mention(self) -> bool:
        return self.kind in ("numbered", "party", "vehicle", "person")


def preceding(words: list[str], term: Term, count: int) -> list[str]:
    return words[max(term.start - count, 0) : term.start]


def is_contact(words: list[str], term: Term) -> bool:
    """False for a contact that was avoided, and for `ran into the road`."""
    if term.kind != "contact" or _was_averted(preceding(words, term, 5)):
        return False
    if words[term.end - 1] == "into" and not PLACES.isdisjoint(words[term.end : term.end + 3]):
        return False
    if words[term.start] == "sustained":
        return not {"impact", "impacts"}.isdisjoint(words[term.end : term.end + 5])
    return term.value != "rollover" or words[term.end] not in ("forward", "through", "into")


def _was_averted(lead: list[str]) -> bool:
    """`To avoid hitting` was; `did not stop and hit` and `could not avoid hitting` were not."""
    for at in range(len(lead) - 1, max(len(lead) - 4, -1), -1):
        if lead[at] in ("and", "but", ",", ".", ";"):
            break
        if lead[at] in _AVERTED:
            return _FAILED.isdisjoint(lead[:at])
    return False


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
