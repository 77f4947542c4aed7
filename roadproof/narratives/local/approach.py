"""How one vehicle came to the first impact: its heading and its movement."""

from itertools import pairwise
from typing import cast

from roadproof.narratives.agreement import degrees_between
from roadproof.narratives.local.phrases import any_of
from roadproof.narratives.local.terms import Term, preceding
from roadproof.narratives.reading import Direction, Movement

_UNDER_WAY = any_of(
    "traveling traveled travel driving drove heading headed going facing faced proceeding moving "
    "was were both also stopped parked bound from"
)
_PLACES = any_of("side of shoulder curb corner edge roadside leg end")
_LANES = any_of("lane lanes traffic travel")
_ENTERING = any_of("into onto entered entering crossed across toward to")
_TURNS = ("left_turn", "right_turn", "u_turn", "turn")
_WISHED = any_of(
    "intending intended intent intention preparing waiting planning wanting before prior"
)
_BEGUN = any_of("began started proceeded attempted then initiated")
_AT_REST = any_of("stopped parked")
_OTHERS = any_of("traffic for avoid not vehicles to")
# Of several movements, the one that says most about the crash comes first.
_PRECEDENCE = (
    *("parked", "backing", "u_turn", "left_turn", "right_turn", "stopped", "lane_change"),
    *("passing", "slowing", "curve", "straight", "moving"),
)


def heading(words: list[str], about: list[Term], impact_at: int) -> Term | None:
    """The first heading before any turn; failing that, the lane that the vehicle was in."""
    fallback, turned = None, False
    for term in about:
        turned |= term.value in _TURNS and term.start < impact_at
        if term.kind not in ("compass", "bound") or words[term.end] in _PLACES:
            continue
        lead = preceding(words, term, 3)
        if "from" in lead[-2:] and (
            term.kind == "bound" or (lead[-1] == "from" and words[term.end] == "to")
        ):
            return term
        entering = not _ENTERING.isdisjoint(lead[-2:]) and (turned or lead[-1] != "travel")
        if "from" in lead[-2:] or entering:
            continue
        if (
            term.kind == "compass"
            and _UNDER_WAY.isdisjoint(lead)
            and words[term.end] not in ("on", "in", "direction")
        ):
            continue
        if _at_final_rest(preceding(words, term, 12)):
            break
        if not turned and words[term.end] not in _LANES:
            return term
        if not turned or (term.kind == "bound" and _UNDER_WAY.isdisjoint(lead)):
            fallback = fallback or term
    return fallback


def _at_final_rest(lead: list[str]) -> bool:
    return any(pair in (("to", "rest"), ("final", "rest")) for pair in pairwise(lead))


def movement(
    words: list[str], about: list[Term], approach: Term | None, impact_end: int
) -> tuple[Movement, Term] | None:
    """The most telling movement up to the first impact. A heading alone means straight ahead."""
    found: dict[str, Term] = {}
    for term in about:
        if term.start >= impact_end:
            break
        value = _meaning(words, about, term, approach)
        lead = preceding(words, term, 6)
        if value in ("stopped", "slowing", "parked") and words[term.start - 1] in _OTHERS:
            continue
        if (
            value in _TURNS
            and found.keys() & {"stopped", "slowing"}
            and _only_meant(lead, "stopped" in found)
        ):
            continue
        if value == "starting" and not found.keys() & _AT_REST:
            continue
        if value in ("starting", "backing", "lane_change", *_TURNS):
            found = {key: one for key, one in found.items() if key not in _AT_REST}
        if value == "stopped":
            found = {key: one for key, one in found.items() if key not in _TURNS}
        found.setdefault("straight" if value == "starting" else value, term)
    for value in _PRECEDENCE:
        if value in found:
            return cast(Movement, "straight" if value == "moving" else value), found[value]
    return ("straight", approach) if approach else None


def _meaning(words: list[str], about: list[Term], term: Term, approach: Term | None) -> str:
    """The movement that a term tells of, if any. `From north to west` tells of a turn."""
    if term.value == "turn" or (
        term is approach and words[term.end] == "to" and "from" in preceding(words, term, 2)
    ):
        return _side_of_turn(about, term, approach)
    if term.value == "backed":
        return "backing"
    return term.value if term.kind == "movement" else ""


def _only_meant(lead: list[str], stopped: bool) -> bool:
    """Whether the words before a turn say that it had not begun."""
    wished = not _WISHED.isdisjoint(lead) or (stopped and not {"to", "could"}.isdisjoint(lead[-3:]))
    return wished and _BEGUN.isdisjoint(lead)


def _side_of_turn(about: list[Term], turn: Term, approach: Term | None) -> str:
    """`Northbound, turning west` is a left turn."""
    for term in about:
        if approach and term.kind in ("compass", "bound") and 0 <= term.start - turn.end <= 5:
            angle = degrees_between(cast(Direction, approach.value), cast(Direction, term.value))
            if angle % 180:
                return "right_turn" if angle < 180 else "left_turn"
    return "turn"
