"""Scores for each configuration from its own rules alone, which need no label."""

import re
from collections.abc import Mapping

from roadproof.narratives.agreement import ASPECTS, Aspect, Facts, agrees
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.local.rules import Parsed

# Log odds for a rule that is met and for one that is broken. A met rule counts, so that of two
# configurations that both fit, the more particular wins.
_WEIGHTS: dict[Aspect, tuple[float, float]] = {
    "vehicles": (1.5, -4.0),
    "headings": (0.5, -3.0),
    "movements": (2.5, -4.0),
    "impacts": (1.0, -1.5),
    "involves": (3.0, -6.0),
}
_NAMED = 2.0
# A vehicle whose plane goes unsaid has most often struck with its front.
_FRONT_ASSUMED = 0.6


def rule_scores(parsed: Parsed, configurations: Mapping[str, Configuration]) -> list[float]:
    """Unnormalised log probabilities. A class also gains if the narrative uses its name."""
    text = f" {' '.join(parsed.words.words)} "
    return [
        _score(parsed.facts, configuration)
        + _NAMED
        * (
            not (configuration.impacts or configuration.movements or configuration.involves)
            and f" {re.sub(r'[_-]', ' ', name.lower())} " in text
        )
        for name, configuration in configurations.items()
    ]


def _score(facts: Facts, configuration: Configuration) -> float:
    total = 0.0
    for aspect in ASPECTS:
        verdict = agrees(facts, configuration, aspect)
        if verdict is not None:
            total += _WEIGHTS[aspect][not verdict]
        elif aspect == "movements" and configuration.movements:
            total += _WEIGHTS[aspect][1] / 2
        elif aspect == "headings" and configuration.headings:
            total -= 0.1 if "same" in configuration.headings else 0.5
    stated = [plane for plane in facts.impacts if plane]
    if len(stated) == 1:
        assumed = Facts(None, None, (), (stated[0], "front"), ())
        total += _FRONT_ASSUMED * bool(agrees(assumed, configuration, "impacts"))
    return total
