"""The first impact: who met what, and on which planes."""

from dataclasses import dataclass

from roadproof.narratives.local.parties import Party
from roadproof.narratives.local.phrases import any_of
from roadproof.narratives.local.planes import Clause, Plane, find_planes
from roadproof.narratives.local.terms import Term, is_contact

_STOPS = any_of(". ;")
_NEXT_EVENT = _STOPS | any_of("then causing before after pushing caused subsequently")
_LINKS = _STOPS | any_of("and when where as while causing")
_BETWEEN_VEHICLES = ("rear_ended", "broadsided")
_REACH, _TRIES = 40, 4


@dataclass(frozen=True)
class FirstImpact:
    """Told from word `start` up to `end`. `parties` has the verb's subject, then any that it met."""

    verb: Term
    start: int
    end: int
    parties: list[str]
    met: str
    """One of vehicle, pedestrian, cyclist, object, rollover and unknown."""
    planes: dict[str, Plane]


def first_impact(
    words: list[str], terms: list[Term], parties: dict[str, Party]
) -> FirstImpact | None:
    """The first contact that names what was met; failing that, the first of any kind."""
    contacts = [at for at, term in enumerate(terms) if is_contact(words, term)]
    verbs = [at for at in contacts if _is_verb(words, terms, at)]
    first = None
    for at in verbs[:_TRIES] or contacts[:1]:
        impact = _read(words, terms, at, parties)
        if impact.met != "unknown" or _meets_something(words, impact.verb):
            return impact
        first = first or impact
    return first


def _is_verb(words: list[str], terms: list[Term], at: int) -> bool:
    """`Impact` and `contact` are verbs in `the front of V1 impact the rear of V2`."""
    term, before = terms[at], terms[at - 1]
    if term.value != "noun":
        return True
    return before.end == term.start and (before.kind == "plane" or before.is_mention)


def _meets_something(words: list[str], verb: Term) -> bool:
    """As in `hit a shopping cart`: a thing that the lexicon need not know."""
    return not {"a", "an", "several", "some"}.isdisjoint(words[verb.end : verb.end + 2])


def _read(words: list[str], terms: list[Term], at: int, parties: dict[str, Party]) -> FirstImpact:
    verb = terms[at]
    start, end = _extent(words, terms, at)
    before = [term for term in terms[max(at - _REACH, 0) : at] if term.start >= start]
    after = [term for term in terms[at + 1 : at + _REACH] if term.end <= end]
    subject = _subject(words, before, verb)
    if verb.value == "rollover":
        return FirstImpact(
            verb, start, end, [subject] if subject in parties else [], "rollover", {}
        )
    # In `a deer struck the side`, the thing met comes first.
    things = [
        *after,
        *(one for one in before[-1:] if one.kind == "object" and one.end == verb.start),
    ]
    other = next((one for one in things if one.kind == "object" or _is_other(one, subject)), None)
    if subject not in parties:
        subject = next((key for key in parties if not other or key != other.owner), None)
    unnamed = not other and not _meets_something(words, verb)
    target = (
        other.owner if other else _implicit_target(before, subject, parties) if unnamed else None
    )
    involved = [key for key in (subject, target) if key]
    if people := [parties[key].kind for key in involved if parties[key].kind != "vehicle"]:
        met = people[0]
    elif other and other.kind == "object":
        met = "object"
    else:
        several = len(involved) == 2 or (unnamed and verb.value in _BETWEEN_VEHICLES)
        met = "vehicle" if several else "unknown"
    clause = Clause(words, before, verb, after, subject, target, met == "vehicle")
    return FirstImpact(verb, start, end, involved, met, find_planes(clause, terms[at + 1 :]))


def _extent(words: list[str], terms: list[Term], at: int) -> tuple[int, int]:
    """The verb's clause. In `V1 and V2 collided` it reaches back over `and`."""
    verb = terms[at]
    start, end = verb.start, verb.end
    mutual = "each" in words[end : end + 2] or words[end] == "."
    links = _LINKS - {"and"} if mutual else _LINKS
    while start > max(verb.start - _REACH, 0) and words[start - 1] not in links:
        start -= 1
    while end < verb.end + _REACH and words[end] not in _NEXT_EVENT:
        end += 1
    for term in terms[at + 2 : at + _REACH]:
        if term.end <= end and is_contact(words, term) and term.value not in ("noun", "sideswiped"):
            end = term.start
    return start + (words[start] == ","), end - (words[end - 1] == ",")


def _is_other(term: Term, subject: str | None) -> bool:
    return term.is_mention and term.owner != subject


def _subject(words: list[str], before: list[Term], verb: Term) -> str | None:
    """The owner of the plane in `the front of V1 struck`."""
    for plane, mention in zip(before[-2::-1], before[::-1], strict=False):
        owned = plane.kind == "plane" and mention.is_mention and words[plane.end] in ("of", "on")
        if owned and verb.start - mention.end <= 3 and words[plane.start - 1] != "to":
            return mention.owner
    return verb.owner


def _implicit_target(
    before: list[Term], subject: str | None, parties: dict[str, Party]
) -> str | None:
    """The other party of `V1 and V2 collided`, or of `the claimant hit the left side`."""
    near = [term.owner for term in reversed(before) if _is_other(term, subject)]
    rest = sorted(
        (key for key in parties if key != subject), key=lambda key: not parties[key].named
    )
    return next(iter([*near, *rest]), None)
