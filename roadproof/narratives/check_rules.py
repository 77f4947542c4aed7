"""The deterministic rules that look over any reader's answer, in the order in which they run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from roadproof.narratives.agreement import ASPECTS, Aspect, agrees, facts_of
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.reading import Reading, Stated

# A trained reader has already weighed headings and planes against the study's own labels, which
# overlap more than any definition does. From this confidence its answer outranks those rules.
TRUSTED = 0.9
_FLANKS = {"left", "right", "side"}


@dataclass(frozen=True)
class Case:
    text: str
    reading: Reading
    configurations: Mapping[str, Configuration]
    below: float


@dataclass(frozen=True)
class Verdict:
    """What a rule that could run found. It fired if it gives a `reason`."""

    reason: str | None = None
    flags: bool = True
    fixed: Reading | None = None


@dataclass(frozen=True)
class Rule:
    """`apply` gives None where the reading lacks what the rule needs."""

    name: str
    description: str
    apply: Callable[[Case], Verdict | None]
    guard: bool = False
    """It watches for a fault of the reader, so all is well if it never fires."""
    aspect: Aspect | None = None
    """The key of a configuration that it checks. Where none has that key, the study lacks the rule."""


def confidence(reading: Reading) -> float:
    """The probability of the configuration read; zero if there is none."""
    return reading.probabilities.get(reading.configuration.value or "", 0.0)


def _reader_failed(case: Case) -> Verdict:
    name = case.reading.configuration.value
    if case.reading.failure:
        return Verdict(f"The reader gave no answer: {case.reading.failure}")
    if name is None:
        return Verdict("The narrative does not state a configuration.")
    if name not in case.configurations:
        return Verdict(f"The reader answered {name!r}, which is no configuration of this study.")
    return Verdict()


def _statements(reading: Reading) -> Iterator[tuple[str, Stated[Any]]]:
    for name in ("configuration", "pedestrian", "cyclist"):
        yield name, getattr(reading, name)
    for vehicle in reading.vehicles:
        for name in ("direction", "movement", "impact"):
            yield f"{vehicle.name}'s {name}", getattr(vehicle, name)


def _evidence(case: Case) -> Verdict | None:
    """Case and spacing aside. A claim that nobody was involved needs no words."""
    claims = [(name, one.evidence) for name, one in _statements(case.reading) if one.value]
    text = _squeezed(case.text)
    quotes = [(name, _squeezed(quote or "")) for name, quote in claims]
    missing = [name for name, quote in quotes if not quote or quote not in text]
    if missing:
        return Verdict(f"No words of the narrative are quoted for: {', '.join(missing)}.")
    return Verdict() if claims else None


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())


def _side_or_sideswipe(case: Case) -> Verdict | None:
    """Acts only if both planes are stated and exactly one other configuration fits every fact."""
    reading, facts = case.reading, facts_of(case.reading)
    name = reading.configuration.value or ""
    sided = {
        key: one
        for key, one in case.configurations.items()
        if one.impacts and all(_FLANKS.intersection(pair) for pair in one.impacts)
    }
    if name not in sided or not all(facts.impacts) or _FLANKS.isdisjoint(facts.impacts):
        return None
    fitting = [
        key
        for key, one in sided.items()
        if all(agrees(facts, one, aspect) for aspect in ASPECTS if getattr(one, aspect))
    ]
    if agrees(facts, sided[name], "impacts") or len(fitting) != 1:
        return Verdict()
    reason = f"The planes that met, {' and '.join(map(str, facts.impacts))}, mean {fitting[0]}, not {name}."
    if reading.trained:
        return Verdict(reason, flags=confidence(reading) < TRUSTED)
    return Verdict(reason, flags=False, fixed=_as(reading, name, fitting[0]))


def _as(reading: Reading, old: str, new: str) -> Reading:
    """The two classes exchange probabilities, so that the answer stays the most probable."""
    swap = {old: new, new: old}
    odds = reading.probabilities
    return reading.model_copy(
        update={
            "configuration": reading.configuration.model_copy(update={"value": new}),
            "probabilities": {key: odds.get(swap.get(key, key), 0.0) for key in odds},
        }
    )


def _agreement(aspect: Aspect, what: str, case: Case) -> Verdict | None:
    reading, facts = case.reading, facts_of(case.reading)
    name = reading.configuration.value
    if name is None or name not in case.configurations:
        return None
    agreed = agrees(facts, case.configurations[name], aspect)
    if agreed is not False:
        return Verdict() if agreed else None
    stated = getattr(facts, aspect)
    shown = stated if isinstance(stated, str) else " and ".join(filter(None, stated)) or "none"
    trusted = reading.trained and confidence(reading) >= TRUSTED
    return Verdict(f"{name} does not fit the {what}: {shown}.", flags=not trusted)


def _agreement_rule(name: str, aspect: Aspect, what: str) -> Rule:
    return Rule(
        name,
        f"The configuration fits the {what}.",
        partial(_agreement, aspect, what),
        aspect=aspect,
    )


def _low_confidence(case: Case) -> Verdict | None:
    if case.reading.configuration.value is None:
        return None
    sure = confidence(case.reading)
    return Verdict(f"The reader is only {sure:.0%} sure." if sure < case.below else None)


RULES = (
    Rule(
        "reader_failed",
        "The reader gave one of the study's configurations.",
        _reader_failed,
        guard=True,
    ),
    Rule(
        "evidence_in_text",
        "Every value quotes words that the narrative holds.",
        _evidence,
        guard=True,
    ),
    Rule(
        "side_or_sideswipe",
        "The planes that met tell a side impact from a sideswipe.",
        _side_or_sideswipe,
    ),
    _agreement_rule("vehicle_count", "vehicles", "number of vehicles in the first impact"),
    _agreement_rule("headings_agree", "headings", "headings"),
    _agreement_rule("movements_agree", "movements", "movements"),
    _agreement_rule("impacts_agree", "impacts", "planes that met"),
    _agreement_rule("people_agree", "involves", "pedestrians and cyclists involved"),
    Rule("low_confidence", "The reader is sure enough.", _low_confidence),
)
