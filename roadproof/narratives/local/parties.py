"""Who a narrative speaks of: which mentions are one party, and whom each term describes."""

from dataclasses import dataclass, field

from roadproof.narratives.local.glossary import Words
from roadproof.narratives.local.phrases import any_of
from roadproof.narratives.local.terms import Term

_NUMBERS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6"}
_INDEFINITE = any_of("a an another")
_DETERMINERS = _INDEFINITE | {"the", "this", "his", "her", "their"}
# A mention after one of these is the object of its clause, and what follows is not about it.
_PREPOSITIONS = any_of(
    "of behind by with to for from than into onto around past beside alongside avoid avoiding "
    "following followed passing pass passed overtaking toward towards between on at in near"
)
_BOUNDARIES = _PREPOSITIONS | any_of(
    ". , ; : and or when while as then was were is had that which but its involving"
)
_TOWING = any_of("towing pulling hauling")
_RELATIVES = any_of("which who that")
_GENERIC = any_of("vehicle car driver same")
_LONGEST_NAME = 5


@dataclass
class Party:
    """A vehicle, a pedestrian or a cyclist. `about` holds the terms that describe it, in order."""

    name: str
    kind: str
    named: bool
    """It has a number or a role, and is not just described."""
    words: set[str] = field(default_factory=set)
    about: list[Term] = field(default_factory=list)


def find_parties(words: Words, terms: list[Term]) -> dict[str, Party]:
    """The parties in order of first mention. Each mention among `terms` is given its `owner`."""
    parties: dict[str, Party] = {}
    subjects: list[str] = []
    aside: list[str] = []
    shared: list[Term] = []
    early: list[Term] = []
    previous = Term("", "", 0, 0)
    mention = previous
    for index, term in enumerate(terms):
        if aside and not {".", "when", "and", ";"}.isdisjoint(
            words.words[previous.end : term.start]
        ):
            aside = []
        if term.kind == "everyone":
            subjects, aside = ["*"], []
        elif term.is_mention:
            opening = _opening(words.words, terms, index)
            term.owner = _identify(words, term, opening, parties, subjects)
            _take_modifiers(parties, terms, index, opening)
            term.start = opening
            between = words.words[mention.end : term.start]
            if mention.owner in subjects and between in (["and"], [","], [",", "and"], []):
                subjects = [*subjects[-8:], term.owner]
            elif _is_subject(words.words, terms, index):
                subjects, aside = [term.owner], []
            else:
                aside = [term.owner] if _is_described(words.words, terms, index) else []
            parties[term.owner].about += early
            mention, early = term, []
        elif term.kind in ("movement", "bound") and _before_its_subject(words.words, term, mention):
            early.append(term)
        elif term.kind in ("compass", "bound", "movement", "relation", "contact"):
            for key in aside or subjects:
                (shared if key == "*" else parties[key].about).append(term)
            term.owner = next(iter(aside or subjects), None)
        previous = term
    for party in parties.values():
        party.about = sorted(party.about + shared[:20], key=lambda one: one.start)
    return parties


def _before_its_subject(words: list[str], term: Term, mention: Term) -> bool:
    """As in `While reversing, the van hit`."""
    for at in range(term.start - 1, max(term.start - 8, mention.end - 1, -1), -1):
        if words[at] in ("while", "after", "upon") and words[at - 1] == ".":
            return words[at + 1].endswith("ing")
    return False


def _opening(words: list[str], terms: list[Term], index: int) -> int:
    """Where the noun phrase that ends in this term begins."""
    term = terms[index]
    if term.kind not in ("vehicle", "person"):
        before = words[term.start - 1]
        led = words[term.start - 2] in _DETERMINERS | {"hit", "struck", "into", "with"}
        return term.start - (before == "oncoming" or (before in ("parked", "stopped") and led))
    floor = max(term.start - _LONGEST_NAME, 0)
    for earlier in terms[max(index - _LONGEST_NAME, 0) : index]:
        if earlier.is_mention or earlier.kind == "contact":
            floor = max(floor, earlier.end)
    for at in range(term.start - 1, floor - 1, -1):
        if words[at] in _DETERMINERS:
            return at
        if words[at] in _BOUNDARIES:
            return at + 1 if term.start - at <= 3 else term.start
    return floor if term.start - floor <= 2 else term.start


def _identify(
    words: Words, term: Term, opening: int, parties: dict[str, Party], subjects: list[str]
) -> str:
    phrase = words.words[opening : term.end]
    content = set(phrase) - _DETERMINERS - _GENERIC
    if term.kind == "numbered":
        key = _NUMBERS.get(phrase[-1], phrase[-1])
    elif term.kind == "person":
        key = term.value
    elif term.kind == "party":
        key = _role(term.value, words.words[term.start - 1], parties)
    else:
        key = _antecedent(words, term, phrase[0], content, parties, subjects) or f"@{opening}"
    if key not in parties:
        kind = term.value if term.kind == "person" else "vehicle"
        name = _name(words, term, opening, key)
        taken = sum(party.name.partition(" (")[0] == name for party in parties.values())
        name += f" ({taken + 1})" if taken else ""
        parties[key] = Party(name, kind, term.kind in ("numbered", "party"))
    if term.kind == "vehicle":
        parties[key].words |= content
    return key


def _name(words: Words, term: Term, opening: int, key: str) -> str:
    """`V1` and `IV` however they are written, so that a column of a sheet can be matched to them."""
    if term.kind == "numbered":
        return f"V{key.upper()}"
    if key == "insured":
        return "IV"
    article = words.words[opening] in _DETERMINERS - {"another"}
    start = term.start if term.kind == "party" else opening + article
    return " ".join(words.quote(start, term.end).split())


def _role(role: str, before: str, parties: dict[str, Party]) -> str:
    """`The other vehicle` is one already met, if the narrative has met two."""
    vehicles = [key for key, party in parties.items() if party.kind == "vehicle"]
    if role == "other" and before == "the" and role not in parties and len(vehicles) > 1:
        return vehicles[-1]
    return role


def _antecedent(
    words: Words,
    term: Term,
    determiner: str,
    content: set[str],
    parties: dict[str, Party],
    subjects: list[str],
) -> str | None:
    """The vehicle already met that a description such as `the Honda` stands for."""
    vehicles = [key for key, party in parties.items() if party.kind == "vehicle"]
    towed = not _TOWING.isdisjoint(words.words[max(term.start - _LONGEST_NAME, 0) : term.start])
    if towed and subjects and subjects[0] in vehicles:
        return subjects[0]
    if not vehicles:
        return None
    if determiner in _INDEFINITE:
        # `A Waymo AV sensor` belongs to the vehicle that the narrative opened with.
        return vehicles[0] if len(content & parties[vehicles[0]].words) > 1 else None
    best = max(reversed(vehicles), key=lambda key: len(parties[key].words & content))
    if parties[best].words & content:
        return best
    placed = not {"behind", "ahead"}.isdisjoint(words.words[term.end : term.end + 2])
    if placed or content - {"trailer", "tractor"}:
        unnamed = [key for key in vehicles[1:] if not parties[key].named]
        return unnamed[-1] if unnamed and determiner == "the" else None
    if not parties[vehicles[-1]].named:
        return vehicles[-1]
    return next((key for key in subjects if key in vehicles), vehicles[-1])


def _take_modifiers(parties: dict[str, Party], terms: list[Term], index: int, opening: int) -> None:
    """In `a parked car` or `the northbound bus`, the term describes the noun after it."""
    owner = terms[index].owner
    for term in terms[max(index - _LONGEST_NAME, 0) : index]:
        if owner and term.start >= opening and term.kind in ("bound", "movement", "relation"):
            for party in parties.values():
                party.about[-_LONGEST_NAME:] = [
                    one for one in party.about[-_LONGEST_NAME:] if one is not term
                ]
            parties[owner].about.append(term)
            term.owner = owner


def _is_subject(words: list[str], terms: list[Term], index: int) -> bool:
    start = terms[index].start
    start -= words[start - 1] == "the"
    before = terms[index - 1] if index else None
    if words[start - 1] == "of":
        return words[start - 2] in ("driver", "operator")
    if words[terms[index].end] in ("was", "were"):
        return True
    if before and before.kind == "contact" and before.end == start:
        return False
    return words[start - 1] not in _PREPOSITIONS


def _is_described(words: list[str], terms: list[Term], index: int) -> bool:
    """Whether a clause about this object follows: `V2, which was parked`, `a car going north`."""
    end = terms[index].end
    end += words[end] == ","
    following = terms[index + 1] if index + 1 < len(terms) else None
    if words[end] in _RELATIVES:
        return True
    # In `V2 was behind V3, stopped`, it is V2 that stopped.
    if words[terms[index].start - 1] == "behind" and terms[index].kind != "vehicle":
        return False
    return bool(following and following.start == end and following.kind in ("movement", "bound"))
