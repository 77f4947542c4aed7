"""Scores for each configuration from its own rules alone, which need no label."""

import re
from collections.abc import Mapping
from dataclasses import replace

from roadproof.narratives.agreement import ASPECTS, Aspect, Facts, agrees
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.local.rules import Parsed
from roadproof.narratives.reading import Impact

# Log odds for a rule that is met and for one that is broken. A met rule counts, so that of two
# configurations that both fit, the more particular wins.
_WEIGHTS: dict[Aspect, tuple[float, float]] = {
    "vehicles": (1.5, -4.0),
    "headings": (0.8, -3.0),
    "movements": (3.5, -4.0),
    "impacts": (1.0, -1.5),
    "involves": (3.0, -6.0),
}
_NAMED = 4.0
_UNSHOWN_SAME, _UNSHOWN_OTHER = 0.3, 0.7
_ASSUMED = 0.6


def rule_scores(parsed: Parsed, configurations: Mapping[str, Configuration]) -> list[float]:
    """Unnormalised log probabilities."""
    return [
        _score(parsed.facts, configuration) + _name_score(name, configuration, parsed.words.words)
        for name, configuration in configurations.items()
    ]


def _score(facts: Facts, configuration: Configuration) -> float:
    total = 0.0
    for aspect in ASPECTS:
        verdict = agrees(facts, configuration, aspect)
        if verdict is not None:
            total += _WEIGHTS[aspect][not verdict]
    if configuration.movements and agrees(facts, configuration, "movements") is None:
        total += _WEIGHTS["movements"][1] / 2
    # A turn changes a heading before the impact, so headings that agree then show less.
    if configuration.headings and (facts.headings is None or facts.turning):
        total -= _UNSHOWN_SAME if "same" in configuration.headings else _UNSHOWN_OTHER
    if not all(facts.impacts) and facts.vehicles != "one":
        assumed = replace(facts, impacts=_assumed_planes(facts))
        total += _ASSUMED * bool(agrees(assumed, configuration, "impacts"))
    return total


def _assumed_planes(facts: Facts) -> tuple[Impact | None, Impact]:
    """A plane that goes unsaid is most often the front, unless the two were side by side."""
    stated = facts.impacts[0] or facts.impacts[1]
    abreast = not {"lane_change", "passing"}.isdisjoint(facts.movements)
    if stated in ("left", "right", "side"):
        abreast |= facts.headings == "same" and not facts.turning
    return (stated or "side", "side") if abreast and stated != "rear" else (stated, "front")


def _name_score(name: str, configuration: Configuration, words: list[str]) -> float:
    """A class that no rule tells from others, such as `animal`, is known by its name alone."""
    if any(getattr(configuration, aspect) for aspect in ASPECTS if aspect != "vehicles"):
        return 0.0
    if f" {re.sub('[_-]', ' ', name.lower())} " in f" {' '.join(words)} ":
        return _NAMED
    return 0.0 if configuration.vehicles else -_NAMED
