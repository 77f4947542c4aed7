"""The first impact: who met what, and on which planes."""

from dataclasses import dataclass, field

from roadproof.narratives.local.parties import Party
from roadproof.narratives.local.phrases import any_of
from roadproof.narratives.local.terms import Term
from roadproof.narratives.reading import Impact

_AVERTED = any_of("avoid avoiding avoided not without nearly almost never prevent preventing")
_AUXILIARIES = any_of("was were is been being got gets")
_STOPS = any_of(". ;")
_NEXT_EVENT = _STOPS | {"then", "causing", "before", "after", "pushing", "caused", "subsequently"}
_LINKS = any_of("and when where as while causing")
_PLACES = any_of(
    "road roadway lane lanes street highway path intersection traffic driveway parking spot space"
)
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
_BETWEEN_VEHICLES = ("rear_ended", "broadsided")
_REACH, _DAMAGE_REACH, _TRIES = 40, 7, 4


@dataclass(frozen=True)
class Plane:
    """`term` is the evidence. Its value keeps what `impact` loses, such as that it was a corner."""

    impact: Impact
    term: Term


@dataclass
class FirstImpact:
    """`parties` holds the subject of the verb, then what it met if that is a party too."""

    verb: Term
    start: int
    end: int
    parties: list[str] = field(default_factory=list)
    met: str = "unknown"
    """One of vehicle, pedestrian, cyclist, object, rollover and unknown."""
    planes: dict[str, Plane] = field(default_factory=dict)


def first_impact(
    words: list[str], terms: list[Term], parties: dict[str, Party]
) -> FirstImpact | None:
    """The first contact that names what was met; failing that, the first of any kind."""
    contacts = [at for at, term in enumerate(terms) if _is_contact(words, term)]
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
    return before.end == term.start and (before.kind == "plane" or _mentions(before))


def _meets_something(words: list[str], verb: Term) -> bool:
    """As in `hit a shopping cart`: a thing that the lexicon need not know."""
    return not {"a", "an", "several", "some"}.isdisjoint(words[verb.end : verb.end + 2])


def _is_contact(words: list[str], term: Term) -> bool:
    if term.kind != "contact" or not _AVERTED.isdisjoint(
        words[max(term.start - 3, 0) : term.start]
    ):
        return False
    if words[term.end - 1] == "into" and not _PLACES.isdisjoint(words[term.end : term.end + 3]):
        return False
    if words[term.start] == "sustained":
        return not {"impact", "impacts"}.isdisjoint(words[term.end : term.end + 5])
    return term.value != "rollover" or words[term.end] not in ("forward", "through", "into")


def _read(words: list[str], terms: list[Term], at: int, parties: dict[str, Party]) -> FirstImpact:
    verb = terms[at]
    start, end = verb.start, verb.end
    while start > max(verb.start - _REACH, 0) and words[start - 1] not in _STOPS | _LINKS:
        start -= 1
    while end < verb.end + _REACH and words[end] not in _NEXT_EVENT:
        end += 1
    before = [term for term in terms[max(at - _REACH, 0) : at] if term.start >= start]
    after = [term for term in terms[at + 1 : at + _REACH] if term.end <= end]
    for position, term in enumerate(after):
        if position and _is_contact(words, term) and term.value not in ("noun", "sideswiped"):
            after, end = after[:position], term.start
            break
    impact = FirstImpact(verb, start, end)
    actor = _actor(words, before, verb)
    if verb.value == "rollover":
        impact.met, impact.parties = "rollover", [actor] if actor in parties else []
        return impact
    other = next((one for one in after if one.kind == "object" or _mentions(one, but=actor)), None)
    if before and before[-1].kind == "object" and before[-1].end == verb.start and other is None:
        other = before[-1]
    if actor is None or actor == "*":
        vehicles = [key for key in parties if not other or key != other.owner]
        actor = next(iter(vehicles), None)
    target = other.owner if other else _unnamed_target(words, verb, before, after, actor, parties)
    impact.parties = [key for key in (actor, target) if key]
    kinds = [parties[key].kind for key in impact.parties]
    if people := [kind for kind in kinds if kind != "vehicle"]:
        impact.met = people[0]
    elif other and other.kind == "object":
        impact.met = "object"
    elif len(kinds) == 2 or (verb.value in _BETWEEN_VEHICLES and not _meets_something(words, verb)):
        impact.met = "vehicle"
    _place_planes(words, impact, before, after, actor, target)
    _place_damage(words, terms[at + 1 :], impact)
    _imply_planes(words, impact, after, actor, target)
    return impact


def _mentions(term: Term, but: str | None = None) -> bool:
    return term.kind in ("numbered", "party", "vehicle", "person") and term.owner != but


def _actor(words: list[str], before: list[Term], verb: Term) -> str | None:
    """The subject of the verb: the owner of the plane in `the front of V1 struck`."""
    for plane, mention in zip(before[-2::-1], before[::-1], strict=False):
        owned = plane.kind == "plane" and _mentions(mention) and words[plane.end] in ("of", "on")
        if owned and verb.start - mention.end <= 3 and words[plane.start - 1] != "to":
            return mention.owner
    return verb.owner


def _unnamed_target(
    words: list[str],
    verb: Term,
    before: list[Term],
    after: list[Term],
    actor: str | None,
    parties: dict[str, Party],
) -> str | None:
    """The other party of `V1 and V2 collided`, or of `the claimant hit the left side`."""
    if _meets_something(words, verb):
        return None
    near = [term.owner for term in reversed(before) if _mentions(term, but=actor)]
    rest = [key for key in parties if key != actor]
    rest.sort(key=lambda key: not parties[key].named)
    return next(iter(near + rest), None)


def _place_planes(
    words: list[str],
    impact: FirstImpact,
    before: list[Term],
    after: list[Term],
    actor: str | None,
    target: str | None,
) -> None:
    verb = impact.verb
    passive = _is_passive(words, verb)
    clause = [*before, verb, *after]
    for position, term in enumerate(clause):
        plane = plane_of(term) if term.kind == "plane" else None
        if plane is None or not _on_a_vehicle(words, term, verb):
            continue
        owner = _stated_owner(words, clause, position)
        if owner is None and "," in words[verb.end : term.start] and words[term.start - 1] != "its":
            continue
        if owner is None:
            lead = words[max(term.start - 2, verb.end) : term.start]
            lead = lead[1:] if lead[:1] == ["with"] and term.start - verb.end <= 2 else lead
            mine = term.start < verb.start or passive or "its" in lead or impact.met != "vehicle"
            theirs = (
                passive
                and "by" in words[verb.end : term.start]
                and ("with" in lead or "by" in lead)
            )
            owner = actor if (mine or "with" in lead) and not theirs else target
        if owner in impact.parties:
            impact.planes.setdefault(owner, Plane(plane, term))


def _place_damage(words: list[str], later: list[Term], impact: FirstImpact) -> None:
    """Damage shows where a vehicle was hit, up to the next contact, which may have caused it."""
    subject, since = None, None
    for position, term in enumerate(later):
        if term.start >= impact.end and _is_contact(words, term) and term.value != "noun":
            break
        if _mentions(term):
            subject = term.owner
        elif term.kind == "damage":
            since = term
        elif since and term.kind == "plane" and (plane := plane_of(term)):
            between = words[since.end : term.start]
            if len(between) > _DAMAGE_REACH or "." in between:
                continue
            owner = _stated_owner(words, later, position) or ("its" in between and subject)
            if not owner and len(impact.parties) == 1:
                owner = impact.parties[0]
            if owner and owner in impact.parties:
                impact.planes.setdefault(owner, Plane(plane, term))


def _is_passive(words: list[str], verb: Term) -> bool:
    helped = not _AUXILIARIES.isdisjoint(words[max(verb.start - 2, 0) : verb.start])
    return words[verb.end] == "by" or (helped and not words[verb.start].endswith("ing"))


def _imply_planes(
    words: list[str], impact: FirstImpact, after: list[Term], actor: str | None, target: str | None
) -> None:
    passive = _is_passive(words, impact.verb)
    for term in (impact.verb, *after):
        implied = _IMPLIED.get(term.value, ())
        for key, plane in zip(
            (target, actor) if passive else (actor, target), implied, strict=False
        ):
            stated = impact.planes.get(key or "")
            if key and plane and (stated is None or _corner_of(stated, plane)):
                sided = stated and plane == "side" and _flank(stated.term)
                impact.planes[key] = Plane(sided or plane, stated.term if stated else term)


def _corner_of(stated: Plane, implied: Impact) -> bool:
    """The verb settles which plane a corner such as `left front` belongs to."""
    return bool(_flank(stated.term)) if implied == "side" else implied in stated.term.value


def _flank(term: Term) -> Impact | None:
    return "left" if "left" in term.value else "right" if "right" in term.value else None


def plane_of(term: Term) -> Impact | None:
    """A corner belongs to its end, and a door, wing or wheel to its side."""
    parts = term.value.split()
    end: Impact | None = "front" if "front" in parts else "rear" if "rear" in parts else None
    if "mirror" in parts:
        return _flank(term) or "side"
    if "panel" in parts or (parts[-1] == "side" and _flank(term)):
        return _flank(term) or ("side" if end or "side" in parts else None)
    return (
        end
        or _flank(term)
        or ("side" if "side" in parts else "other" if "other" in parts else None)
    )


def _on_a_vehicle(words: list[str], term: Term, verb: Term) -> bool:
    """False for `the left side of the road` and `veered to the right`."""
    following = words[term.end : term.end + 3]
    if following[0] == "of" and not _PLACES.isdisjoint(following):
        return False
    if term.start > verb.start:
        return (
            term.value not in ("left", "right")
            or words[term.start - 2] not in _TOWARDS
            or following[0] == "of"
        )
    lead = words[max(term.start - 2, 0) : term.start]
    return verb.start - term.end <= 8 and _TOWARDS.isdisjoint(lead) and lead != ["on", "the"]


def _stated_owner(words: list[str], clause: list[Term], position: int) -> str | None:
    """The vehicle of `the front of V1`, `V1's front` or `the front bumper and lamp of V1`."""
    term = clause[position]
    later = next((one for one in clause[position + 1 : position + 4] if one.kind != "plane"), None)
    between = words[term.end : later.start] if later and _mentions(later) else ["."]
    owner = later.owner if later else None
    if between in (["of"], ["on"], ["of", "the"]):
        return owner
    if position and _mentions(earlier := clause[position - 1]) and earlier.end == term.start:
        return earlier.owner
    owned = "of" in between[-2:] and len(between) <= 6 and {".", "with", "by"}.isdisjoint(between)
    return owner if owned or not between else None
