"""Choosing a family by the study's rule."""

from collections.abc import Mapping
from dataclasses import dataclass

from roadproof.evaluation.wording import family_name, metric_name
from roadproof.examples import Examples
from roadproof.metrics.names import Metric
from roadproof.metrics.scores import paired_difference
from roadproof.models.search import Search
from roadproof.models.settings import Modelling
from roadproof.seeds import derive_seed
from roadproof.words import opening_line


@dataclass(frozen=True)
class Standing:
    """One family's best trial. `value` is optimistic: the same records chose that trial."""

    rank: int
    family: str
    metric: Metric
    value: float
    difference: float
    """This family's value minus the best family's; `low` and `high` are its paired 95% interval."""
    low: float
    high: float
    tied: bool
    """Whether that interval fails to show it worse than the best."""
    selected: bool
    trials: int
    caveat: str | None
    """Why the interval cannot be relied on, if it cannot."""


@dataclass(frozen=True)
class Selection:
    family: str
    leaderboard: tuple[Standing, ...]
    reason: str
    """The choice, in a sentence."""


def select(
    examples: Examples, searches: Mapping[str, Search], modelling: Modelling, seed: int
) -> Selection:
    """The preferred family if it is tied with the best, and otherwise the best."""
    ranked = sorted(searches.values(), key=lambda search: (-search.best.merit, search.family))
    best = ranked[0]
    gaps = {
        search.family: paired_difference(
            best.metric,
            examples.y[best.rows],
            search.predictions,
            best.predictions,
            examples.cluster[best.rows],
            examples.focus,
            weights=examples.weight_of(best.rows),
            seed=derive_seed(seed, "selection"),
        )
        for search in ranked
    }
    tied = {family for family, gap in gaps.items() if not (gap.low > 0 or gap.high < 0)}
    chosen = modelling.prefer if modelling.prefer and modelling.prefer in tied else best.family
    leaderboard = tuple(
        Standing(
            rank=rank,
            family=family,
            metric=best.metric,
            value=searches[family].best.value,
            difference=gap.value,
            low=gap.low,
            high=gap.high,
            tied=family in tied,
            selected=family == chosen,
            trials=len(searches[family].trials),
            caveat=gap.reason,
        )
        for rank, (family, gap) in enumerate(gaps.items(), 1)
    )
    return Selection(chosen, leaderboard, _reason(chosen, best, gaps[chosen].reason))


def _reason(chosen: str, best: Search, caveat: str | None) -> str:
    name, metric = opening_line(family_name(chosen)), metric_name(best.metric)
    if chosen == best.family:
        return f"{name} has the best {metric}."
    rival = f"the best, {family_name(best.family)}, on {metric}"
    tie = f"cannot be told from {rival} ({caveat})" if caveat else f"is tied with {rival}"
    return f"{name} is preferred, and {tie}."
