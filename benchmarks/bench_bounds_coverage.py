"""How often the 95% intervals hold the truth, and how they compare with the plain bracket.

The bracket runs from the plug-in entropy to the held-out one, with no sampling error.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from roadproof.bounds.analysis import analyse
from roadproof.simulate.population import Population

SIMULATIONS = 200


@dataclass(frozen=True)
class Regime:
    name: str
    features: int
    values: int
    classes: int
    rows: int
    signal: float = 1.0
    day_effect: float = 0.0
    rows_a_day: int = 1


REGIMES = (
    Regime("very dense", features=2, values=3, classes=3, rows=4000),
    Regime("dense", features=4, values=4, classes=3, rows=4000),
    Regime("sparse", features=7, values=4, classes=3, rows=4000),
    Regime("very sparse", features=8, values=4, classes=2, rows=1000),
    Regime("no signal", features=2, values=3, classes=2, rows=2000, signal=0),
    Regime("day effect", features=2, values=3, classes=2, rows=3000, day_effect=0.7, rows_a_day=50),
)


@dataclass(frozen=True)
class Coverage:
    """Counts of simulations whose interval held the truth, and mean widths in bits."""

    accuracy: int
    entropy: int
    bracket: int
    width: float
    unwidened: float
    bracket_width: float


def coverage(regime: Regime, simulations: int) -> Coverage:
    """Each simulation has a population of its own."""
    held, widths = [], []
    for seed in range(simulations):
        truth = Population.invent(
            regime.features,
            regime.values,
            regime.classes,
            seed=seed,
            signal=regime.signal,
            day_effect=regime.day_effect,
        )
        examples = truth.sample(regime.rows, seed=seed, rows_a_day=regime.rows_a_day)
        analysis = analyse(examples, bins={}, blocks={}, codebook={}, seed=seed, permutations=1)
        got = {estimate.quantity: estimate.value for estimate in analysis.bounds}
        low, high = got["entropy_lower"], got["entropy_upper"]
        plug_in, held_out = got["entropy_plug_in"], got["entropy_held_out"]
        least = min(held_out, got["entropy_label"], got["entropy_reference"])
        held.append(
            (
                got["best_accuracy_low"] <= truth.best_accuracy <= got["best_accuracy_high"],
                low <= truth.entropy <= high,
                plug_in <= truth.entropy <= held_out,
            )
        )
        widths.append((high - low, least - plug_in, held_out - plug_in))
    return Coverage(*np.sum(held, axis=0).tolist(), *np.mean(widths, axis=0).tolist())


def run() -> Iterator[str]:
    for regime in REGIMES:
        found = coverage(regime, SIMULATIONS)
        yield (
            f"{regime.name}: of {SIMULATIONS}, accuracy interval {found.accuracy}, "
            f"entropy interval {found.entropy}, bracket {found.bracket}; "
            f"bits wide: interval {found.width:.3f} "
            f"({found.width / found.bracket_width - 1:+.0%}), "
            f"before sampling error {found.unwidened:.3f} "
            f"({found.unwidened / found.bracket_width - 1:+.0%}), bracket {found.bracket_width:.3f}"
        )
