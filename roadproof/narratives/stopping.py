"""A campaign's stopping rule."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Confirm:
    """One opening, with its first experiment's primary metric on tuning cases and on the holdout."""

    opening: int
    tuning: float
    holdout: float
    gap: float
    target_met: bool
    too_wide: bool
    stopped: bool
    """Whether the rule has tripped by this confirm."""


def apply_rule(
    scores: Mapping[int, tuple[float, float]], target: float, max_gap: float, confirms: int
) -> Iterator[Confirm]:
    """`scores` has each opening's tuning and holdout score, first to last.

    The rule trips when they are more than `max_gap` apart, either way, on `confirms` in a row.
    """
    run, stopped = 0, False
    for opening, (tuning, holdout) in scores.items():
        gap = round(tuning - holdout, 12)  # 0.90 - 0.85 must not exceed 0.05
        run = run + 1 if abs(gap) > max_gap else 0
        # An opening that died can be finished after a later one, which must not lift the rule.
        stopped = stopped or run >= confirms
        yield Confirm(opening, tuning, holdout, gap, holdout >= target, run > 0, stopped)
