"""The first impact: who met what, and on which planes."""

from dataclasses import dataclass, field

from roadproof.narratives.local.parties import Party
from roadproof.narratives.local.phrases import any_of
from roadproof.narratives.local.terms import Term
from roadproof.narratives.reading import Impact

_AVERTED = any_of("avoid avoiding avoided not without nearly almost never prevent")
_AUXILIARIES = any_of("was were is been being got gets")
_STOPS = any_of(". ;")
_NEXT_EVENT = _STOPS | {"then", "causing", "before", "after", "pushing", "caused", "subsequently"}
_LINKS = any_of("and when where as while then causing")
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
_REACH = 40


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
    contacts.sort(key=lambda at: terms[at].value == "noun")
    first = None
    for at in contacts[:4]:
        if first and terms[at].value == "noun":
            break
        impact = _read(words, terms, at, parties)
        if impact.met != "unknown":
            return impact
        first = first or impact
        if words[impact.verb.end] in ("a", "an") or words[
            impact.verb.end + (impact.verb.end + 1 < len(words))
        ] in ("a", "an"):
            break
    return first


def _is_contact(words: list[str], term: Term) -> bool:
    if term.kind != "contact" or not _AVERTED.isdisjoint(
        words[max(term.start - 3, 0) : term.start]
    ):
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
    elif len(kinds) == 2:
        impact.met = "vehicle"
    _place_planes(words, impact, before, after, actor, target)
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
    if not {"a", "an", "several", "some"}.isdisjoint(words[verb.end : verb.end + 2]):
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
    passive = words[verb.end] == "by" or (
        words[verb.start] != "contact"
        and not _AUXILIARIES.isdisjoint(words[max(verb.start - 2, 0) : verb.start])
        and not words[verb.start].endswith("ing")
    )
    clause = [*before, verb, *after]
    for position, term in enumerate(clause):
        plane = plane_of(term) if term.kind == "plane" else None
        if plane is None or not _on_a_vehicle(words, term, verb):
            continue
        owner = _stated_owner(words, clause, position)
        if owner is None:
            lead = words[max(term.start - 2, verb.end) : term.start]
            mine = term.start < verb.start or passive or "its" in lead or impact.met != "vehicle"
            theirs = (
                passive
                and "by" in words[verb.end : term.start]
                and ("with" in lead or "by" in lead)
            )
            owner = actor if (mine or "with" in lead) and not theirs else target
        if owner in impact.parties:
            impact.planes.setdefault(owner, Plane(plane, term))
    for term in (verb, *after):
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
    if following[0] == "of" and not {"road", "roadway", "lane", "street", "highway"}.isdisjoint(
        following
    ):
        return False
    if term.start > verb.start:
        return (
            term.value not in ("left", "right")
            or words[term.start - 2] not in _TOWARDS
            or following[0] == "of"
        )
    return verb.start - term.end <= 6 and _TOWARDS.isdisjoint(
        words[max(term.start - 2, 0) : term.start]
    )


def _stated_owner(words: list[str], clause: list[Term], position: int) -> str | None:
    """The vehicle of `the front of V1`, or else of `V1's front`."""
    term = clause[position]
    for following in clause[position + 1 : position + 2]:
        if (
            _mentions(following)
            and words[term.end] in ("of", "on")
            and following.start - term.end <= 2
        ):
            return following.owner
    if position and _mentions(earlier := clause[position - 1]) and earlier.end == term.start:
        return earlier.owner
    return None
