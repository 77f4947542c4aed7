"""What the model sees of a narrative: the rules' findings, and its words."""

import sys
from itertools import combinations, pairwise

from roadproof.narratives.agreement import degrees_between
from roadproof.narratives.local.phrases import any_of
from roadproof.narratives.local.rules import Parsed

_JUNCTION = any_of("intersection intersecting driveway junction")
_SLIDING = any_of(
    "control yaw rotate rotated rotating spun spin slid clockwise counterclockwise hydroplaned"
)
_PLACEHOLDERS = {
    "numbered": "VEH",
    "party": "VEH",
    "vehicle": "VEH",
    "bound": "DIR",
    "compass": "DIR",
    "object": "OBJ",
}


def features(parsed: Parsed) -> frozenset[str]:
    # Interned, since a study's narratives repeat the same few thousand.
    return frozenset(map(sys.intern, _cues(parsed) + _phrases(parsed)))


def _cues(parsed: Parsed) -> list[str]:
    """The rules' findings, alone and in pairs, in no vehicle's order."""
    facts, impact, vehicles = parsed.facts, parsed.impact, parsed.reading.vehicles
    pair = vehicles[: 1 if facts.vehicles == "one" else 2]
    directions = [one.direction.value for one in pair if one.direction.value]
    angle = degrees_between(*directions) if len(directions) == 2 else None
    planes = ["side" if one in ("left", "right") else str(one) for one in facts.impacts]
    told = set(parsed.words.words[: impact.end if impact else None])
    core = [
        f"vehicles={facts.vehicles}",
        f"headings={facts.headings}",
        f"angle={angle and min(angle, 360 - angle)}",
        f"planes={sorted(planes)}",
        f"turning={facts.turning}",
        f"junction={not told.isdisjoint(_JUNCTION)}",
        f"sliding={not told.isdisjoint(_SLIDING)}",
    ]
    found = [
        *core,
        *map("&".join, combinations(core, 2)),
        *("&".join((core[1], core[3], one)) for one in core[4:]),
        f"sides={sorted(map(str, facts.impacts))}",
        f"sides={sorted(map(str, facts.impacts))}&{core[1]}",
        f"parked={'parked' in facts.movements}&{core[3]}",
        f"mentioned={min(len(vehicles), 3)}",
        f"movements={sorted(map(str, facts.movements))}",
        *(f"movement={one}" for one in facts.movements),
        *(f"movement={one}&{core[1]}" for one in facts.movements),
        *(f"moved={one.movement.value}&{one.impact.value}" for one in pair),
        *(f"involves={one}" for one in facts.involves),
    ]
    if impact:
        touched = sorted(
            "side" if one.impact in ("left", "right") else one.impact
            for one in impact.planes.values()
        )
        found += [f"touched={touched}", f"touched={touched}&{core[1]}"]
        found += [
            f"plane={part}" for one in impact.planes.values() for part in one.term.value.split()
        ]
        found += [f"met={impact.met}", f"verb={impact.verb.value}"]
        found += [
            f"part={sorted(set(one.term.value.split()) - {'part'})}"
            for one in impact.planes.values()
        ]
        found += [
            f"term={term.kind}:{term.value}"
            for term in parsed.terms
            if term.kind in ("relation", "manner", "movement") and term.start < impact.end
        ]
    return found


def _phrases(parsed: Parsed) -> list[str]:
    """Words and pairs of words, marked as before or in the first impact. What follows it misleads."""
    words = list(parsed.words.words)
    for term in parsed.terms:
        if term.kind in _PLACEHOLDERS:
            words[term.end - 1] = _PLACEHOLDERS[term.kind]
            if term.kind != "vehicle":
                words[term.start : term.end - 1] = [""] * (term.end - 1 - term.start)
    start, end = (parsed.impact.start, parsed.impact.end) if parsed.impact else (len(words),) * 2
    found = []
    for mark, part in (("<", words[:start]), ("=", words[start:end])):
        kept = [word for word in part if word and word != "the"]
        found += [mark + word for word in kept]
        found += [f"{mark}{first} {second}" for first, second in pairwise(kept)]
    return found
