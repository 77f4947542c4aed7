"""The LightGBM model that stands in for a shipped model of another family."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from roadproof.evaluation.wording import family_name, metric_name
from roadproof.examples import Examples
from roadproof.metrics.names import LOWER_IS_BETTER, Metric
from roadproof.models.settings import Modelling
from roadproof.seeds import derive_seed

if TYPE_CHECKING:
    from roadproof.models.model import Model
    from roadproof.models.search import Search


@dataclass(frozen=True)
class StandIn:
    """How the explained model differs from the shipped one, on the validation records."""

    family: str
    """`lightgbm`, or `prior` where the records left it nothing to learn."""
    shipped_family: str
    metric: Metric
    difference: float
    """Its score minus the shipped model's; `low` and `high` are the paired 95% interval."""
    low: float
    high: float
    caveat: str | None
    """Why the difference cannot be quoted, if it cannot."""

    def in_words(self) -> str:
        """What a reader of its reasons must know."""
        if self.family == self.shipped_family:
            return f"This is the shipped {family_name(self.family)} model itself."
        told = (
            f"The shipped model ({family_name(self.shipped_family)}) cannot be explained exactly "
            "or run in a browser, so the best LightGBM model stands in for it."
        )
        if self.caveat:
            return f"{told} The difference in score is not quoted: {self.caveat}."
        better = "lower" if self.metric in LOWER_IS_BETTER else "higher"
        return (
            f"{told} In validation its {metric_name(self.metric)} differs by {self.difference:+.4f} "
            f"(95% interval {self.low:+.4f} to {self.high:+.4f}; {better} is better)."
        )


def stand_in(
    examples: Examples,
    search: "Search",
    shipped_family: str,
    shipped: pa.Table,
    modelling: Modelling,
    seed: int,
) -> tuple["Model", StandIn]:
    """Finalise LightGBM's search. `shipped` holds the shipped model's validation predictions."""
    from roadproof.evaluation.judging import Judged
    from roadproof.metrics.scores import paired_difference
    from roadproof.models.final import finalise

    final, focus = finalise(examples, search, modelling, seed), examples.focus
    theirs = Judged.from_table(shipped, examples.classes, examples.classes[focus])
    ours, seed = final.assessments["selected"].proba, derive_seed(seed, "stand-in")
    gap = paired_difference(
        search.metric,
        theirs.y,
        ours,
        theirs.proba,
        theirs.group,
        focus,
        weights=theirs.weight,
        seed=seed,
    )
    return final.model, StandIn(
        final.model.family, shipped_family, search.metric, gap.value, gap.low, gap.high, gap.reason
    )
