"""The plane on which each party to a contact was hit."""

from collections.abc import Iterator
from dataclasses import dataclass

from roadproof.narratives.local.phrases import any_of
from roadproof.narratives.local.terms import PLACES, Term, is_contact, preceding
from roadproof.narratives.reading import Impact

_AUXILIARIES = any_of("was were is been being got gets")
_TOWARDS = any_of("to toward towards from off")
# The planes that a verb implies, of the vehicle that did it and the one to which it was done.
_IMPLIED: dict[str, tuple[Impact | None, Impact | None]] = {
    "rear_ended": ("front", "rear"),
    "from_behind": ("front", "rear"),
    "broadsided": ("front", "side"),
    "sideswiped": ("side", "side"),
    "head_on": ("front", "front"),
    "backed": ("rear", None),
}
_REACH = 7


@dataclass(frozen=True)
class Plane:
    """`term` is the evidence. Its value keeps what `impact` loses, such as that it was a corner."""

    impact: Impact
    term: Term


@dataclass(frozen=True)
class Clause:
    """A verb of contact with the terms round it. `subject` and `target` are parties' keys."""

    words: list[str]
    before: list[Term]
    verb: Term
    after: list[Term]
    subject: str | None
    target: str | None
    between_vehicles: bool

    @property
    def passive(self) -> bool:
        helped = not _AUXILIARIES.isdisjoint(preceding(self.words, self.verb, 2))
        participle = self.words[self.verb.start].endswith("ing")
        return self.words[self.verb.end] == "by" or (helped and not participle)


def find_planes(clause: Clause, later: list[Term]) -> dict[str, Plane]:
    """From the clause; else from the damage told in `later` terms; else from what the verb means."""
    planes: dict[str, Plane] = {}
    for owner, term in (*_stated(clause), *_damaged(clause, later)):
        if owner and owner in (clause.subject, clause.target) and (plane := _plane_of(term)):
            planes.setdefault(owner, Plane(plane, term))
    roles = (clause.target, clause.subject) if clause.passive else (clause.subject, clause.target)
    for term in (clause.verb, *clause.after):
        for key, implied in zip(roles, _IMPLIED.get(term.value, ()), strict=False):
            if key and implied:
                planes[key] = (
                    _settle(planes[key], implied) if key in planes else Plane(implied, term)
                )
    return planes


def _settle(stated: Plane, implied: Impact) -> Plane:
    """The verb decides which plane a corner such as `left front` belongs to."""
    if implied == "side":
        return Plane(_flank(stated.term) or stated.impact, stated.term)
    return Plane(implied, stated.term) if implied in stated.term.value else stated


def _flank(term: Term) -> Impact | None:
    return "left" if "left" in term.value else "right" if "right" in term.value else None


def _plane_of(term: Term) -> Impact | None:
    """A corner belongs to its end, and a door, wing, wheel or mirror to its side."""
    parts, flank = term.value.split(), _flank(term)
    end: Impact | None = "front" if "front" in parts else "rear" if "rear" in parts else None
    if "mirror" in parts or "panel" in parts or (parts[-1] == "side" and flank):
        return flank or ("side" if end or "side" in parts or "mirror" in parts else None)
    return end or flank or ("side" if "side" in parts else "other" if "other" in parts else None)


def _stated(clause: Clause) -> Iterator[tuple[str | None, Term]]:
    words, verb = clause.words, clause.verb
    terms = [*clause.before, verb, *clause.after]
    for position, term in enumerate(terms):
        if term.kind != "plane" or not _on_a_vehicle(words, term, verb):
            continue
        if words[term.start - 1] == "its" and term.start > verb.start and not clause.passive:
            yield clause.subject, term
        elif owner := _named_owner(words, terms, position):
            yield owner, term
        elif not _is_stray(words, terms, position, verb):
            yield _likely_owner(clause, term), term


def _on_a_vehicle(words: list[str], term: Term, verb: Term) -> bool:
    """False for `the left side of the road` and `veered to the right`."""
    owned = words[term.end] == "of"
    if owned and not PLACES.isdisjoint(words[term.end : term.end + 3]):
        return False
    lead = preceding(words, term, 2)
    if term.start > verb.start:
        return owned or term.value not in ("left", "right") or lead[0] not in _TOWARDS
    return (
        verb.start - term.end <= _REACH + 1 and _TOWARDS.isdisjoint(lead) and lead != ["on", "the"]
    )


def _named_owner(words: list[str], terms: list[Term], position: int) -> str | None:
    """The vehicle of `the front of V1`, `V1's front` or `the front bumper and lamp of V1`."""
    term = terms[position]
    later = next((one for one in terms[position + 1 : position + 4] if one.kind != "plane"), None)
    between = words[term.end : later.start] if later and later.is_mention else ["."]
    owner = later.owner if later else None
    if between in (["of"], ["on"], ["of", "the"]):
        return owner
    if position and (earlier := terms[position - 1]).is_mention and earlier.end == term.start:
        return earlier.owner
    near = len(between) < _REACH and {".", "with", "by"}.isdisjoint(between)
    return owner if not between or (near and "of" in between[-2:]) else None


def _is_stray(words: list[str], terms: list[Term], position: int, verb: Term) -> bool:
    """A plane with no owner in `left the road left, striking` or `hit the side of a bridge`."""
    term = terms[position]
    if term.start < verb.start:
        return "," in words[term.end : verb.start] or words[verb.start].endswith("ing")
    for later in terms[position + 1 : position + 2]:
        if later.kind == "object" and words[term.end : later.start][:1] in ([], ["of"]):
            return True
    return "," in words[verb.end : term.start]


def _likely_owner(clause: Clause, term: Term) -> str | None:
    """`Hit the door` is the target's; `hit it with the front` and `was hit in the rear` are not."""
    since = clause.words[clause.verb.end : term.start]
    if term.start < clause.verb.start or not clause.between_vehicles:
        return clause.subject
    if clause.passive:
        theirs = "by" in since and not {"by", "with"}.isdisjoint(since[-2:])
        return clause.target if theirs else clause.subject
    # The `with` of `collided with the rear` belongs to the verb.
    return clause.subject if "with" in since[1:][-2:] or "its" in since[-2:] else clause.target


def _damaged(clause: Clause, later: list[Term]) -> Iterator[tuple[str | None, Term]]:
    """Up to the next contact, which may have done the damage."""
    words, end = clause.words, (clause.after or [clause.verb])[-1].end
    subject, damage = None, None
    for position, term in enumerate(later):
        if term.start >= end and is_contact(words, term) and term.value != "noun":
            break
        if term.is_mention:
            subject = term.owner
        elif term.kind == "damage":
            damage = term
        elif damage and term.kind == "plane" and term.start - damage.end <= _REACH:
            between = words[damage.end : term.start]
            if "." not in between:
                alone = None if clause.target else clause.subject
                owner = _named_owner(words, later, position)
                yield owner or (subject if "its" in between else alone), term
