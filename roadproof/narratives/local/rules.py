"""All that the rules take from one narrative, before any model sees it."""

import math
from dataclasses import dataclass, replace
from typing import cast

from roadproof.narratives.agreement import Facts, facts_of
from roadproof.narratives.configurations import Headings
from roadproof.narratives.local.approach import heading, movement
from roadproof.narratives.local.glossary import Glossary, Words
from roadproof.narratives.local.impact import FirstImpact, first_impact
from roadproof.narratives.local.parties import Party, find_parties
from roadproof.narratives.local.terms import Term, find_terms, is_contact
from roadproof.narratives.reading import Direction, Impact, Movement, Reading, Stated, Vehicle

# The first impact is told long before this, and the work on one narrative must have an end.
LONGEST_TEXT = 20_000
_OPENING_WORDS = 40

_Direction, _Movement, _Impact, _Involved = (
    Stated[Direction],
    Stated[Movement],
    Stated[Impact],
    Stated[bool],
)


@dataclass(frozen=True)
class Parsed:
    """`reading` has no configuration yet, but has the evidence for one: the first impact."""

    words: Words
    terms: list[Term]
    impact: FirstImpact | None
    reading: Reading
    facts: Facts


def parse(text: str, glossary: Glossary) -> Parsed:
    words = glossary.spell_out(text[:LONGEST_TEXT])
    terms = find_terms(words.words)
    parties = find_parties(words, terms)
    impact = first_impact(words.words, terms, parties)
    involved = impact.parties if impact else []
    keys = [key for key in involved if parties[key].kind == "vehicle"]
    keys.sort(
        key=lambda key: (
            key != "insured",
            int(key) if key.isdigit() else math.inf,
            list(parties).index(key),
        )
    )
    struck = len(keys)
    keys += [key for key, party in parties.items() if party.named and key not in keys]
    keys = keys or [key for key, party in parties.items() if party.kind == "vehicle"][:2]
    vehicles = tuple(_vehicle(words, key, parties[key], impact) for key in keys)
    reading = Reading(
        vehicles=vehicles,
        configuration=Stated[str](evidence=_account(words, impact)),
        pedestrian=_person(words, terms, impact, "pedestrian"),
        cyclist=_person(words, terms, impact, "cyclist"),
        in_first_impact=_in_transport(impact, vehicles[:struck], len(vehicles)),
    )
    facts = facts_of(reading)
    if facts.headings is None and impact:
        facts = replace(facts, headings=_relation(terms, impact))
    return Parsed(words, terms, impact, reading, facts)


def _in_transport(
    impact: FirstImpact | None, struck: tuple[Vehicle, ...], named: int
) -> int | None:
    if impact is None or (impact.met == "unknown" and named > 1):
        return None
    parked = any(one.movement.value == "parked" for one in struck)
    return 2 if impact.met == "vehicle" and not parked else 1


def _relation(terms: list[Term], impact: FirstImpact) -> Headings | None:
    """How the headings relate, from words such as `behind` or `oncoming`: the last of them holds."""
    found: Headings | None = None
    for term in terms:
        if term.start >= impact.end:
            break
        if term.owner in (*impact.parties, "*") and term.kind == "relation":
            found = cast(Headings, term.value)
        elif term.value == "from_behind":
            found = "same"
        elif term.owner in impact.parties and term.value in ("passing", "lane_change"):
            found = found or "same"
    return found


def _account(words: Words, impact: FirstImpact | None) -> str | None:
    """The clause of the first impact; failing that, how the narrative opens."""
    if impact:
        return words.quote(impact.start, impact.end)
    if not any(word.isalpha() for word in words.words):
        return None
    return words.quote(0, min(len(words.words) - 1, _OPENING_WORDS))


def _vehicle(words: Words, key: str, party: Party, impact: FirstImpact | None) -> Vehicle:
    start, end = (impact.verb.start, impact.end) if impact else (len(words.words),) * 2
    approach = heading(words.words, party.about, start)
    moved = movement(words.words, party.about, approach, end)
    moved = moved or movement(words.words, party.about, approach, len(words.words))
    fields: dict[str, object] = {"name": party.name}
    if approach:
        fields["direction"] = _Direction(
            value=cast(Direction, approach.value), evidence=_quote(words, approach)
        )
    if moved:
        fields["movement"] = _Movement(value=moved[0], evidence=_quote(words, moved[1]))
    if impact and (plane := impact.planes.get(key)):
        fields["impact"] = _Impact(value=plane.impact, evidence=_quote(words, plane.term))
    return Vehicle.model_validate(fields)


def _person(words: Words, terms: list[Term], impact: FirstImpact | None, kind: str) -> Stated[bool]:
    """Involved if party to any contact. One who is only yielded to, or swerved round, is not."""
    mentions = [at for at, term in enumerate(terms) if term.kind == "person" and term.value == kind]
    for at in mentions:
        term = terms[at]
        if (impact and kind in impact.parties) or _in_a_contact(words.words, terms, at):
            return _Involved(value=True, evidence=_quote(words, term))
    return _Involved()


def _in_a_contact(words: list[str], terms: list[Term], at: int) -> bool:
    """A verb of contact in the same sentence has the person as its object or its subject."""
    person = terms[at]
    for place in range(max(at - 4, 0), min(at + 4, len(terms))):
        verb = terms[place]
        if not is_contact(words, verb) or verb.value in ("noun", "rollover"):
            continue
        if place < at:
            between = words[verb.end : person.start]
            if len(between) < 9 and {".", "avoid", "for", "who"}.isdisjoint(between):
                return True
        elif verb.owner == person.owner and "." not in words[person.end : verb.start]:
            return not any(one.kind in ("numbered", "party") for one in terms[at:place])
    return False


def _quote(words: Words, term: Term) -> str:
    return words.quote(term.start, term.end)
