"""Every contender's forecasts for some routes, as the tables that a routes study publishes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.evaluation.judging import Entrant, Judged, judge, judged_alike
from roadproof.examples import Examples
from roadproof.metrics.names import LOWER_IS_BETTER, METRICS, Metric
from roadproof.metrics.scores import Score, paired_difference
from roadproof.metrics.selective import Selection, risk_coverage
from roadproof.models.thresholds import Prediction
from roadproof.routes.retrieval import Viewing, viewings
from roadproof.routes.settings import GROUP
from roadproof.seeds import derive_seed
from roadproof.study.section import Section
from roadproof.tables import commonest, table_of, with_constants

PRIMARY: Metric = "macro_f1"
THRESHOLDS = (0.0, 0.3, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9)
_MOST_VALUES = 30
_BLANK = "(blank)"


class Terms(Section):
    """What is asked of the forecasts, beside the usual scores."""

    attributes: list[str]
    clip_s: float
    """From an anchor to the end of its horizon."""
    abstain_below: float
    resamples: int


@dataclass(frozen=True)
class Comparison:
    """The shipped model's score minus a rival's, on the same resamples of routes."""

    rival: str
    metric: Metric
    difference: float
    low: float
    high: float
    valid: bool
    reason: str | None
    loses: bool
    """Whether the rival's score is the better one."""
    sure: bool
    """Whether the interval is valid and excludes zero."""

    @classmethod
    def of(cls, rival: str, gap: Score) -> Self:
        loses = gap.value > 0 if gap.metric in LOWER_IS_BETTER else gap.value < 0
        sure = gap.valid and (gap.low > 0 or gap.high < 0)
        return cls(
            rival, gap.metric, gap.value, gap.low, gap.high, gap.valid, gap.reason, loses, sure
        )


@dataclass(frozen=True)
class Contest:
    """The contenders' forecasts for the same rows. `selected` is the shipped one."""

    examples: Examples
    entrants: dict[str, Judged]
    abstained: np.ndarray
    terms: Terms

    @classmethod
    def of(cls, examples: Examples, made: Mapping[str, Prediction], terms: Terms) -> Self:
        entrants = judged_alike(examples, made, terms.resamples)
        return cls(examples, entrants, made["selected"].abstained, terms)

    @property
    def shipped(self) -> Judged:
        return self.entrants["selected"]

    def predictions(self) -> pa.Table:
        """The shipped model's, with each record's id."""
        return self.shipped.identified(self.examples.record_id, self.abstained)

    def tables(self, part: str, seed: int, optimistic: bool = False) -> dict[str, pa.Table]:
        """Aggregates only, so they may be shown of a holdout that is opened but not released."""
        shipped, fields, terms = self.shipped, self.examples.fields, self.terms
        levels = [*THRESHOLDS, terms.abstain_below]
        kept = risk_coverage(
            shipped.y, shipped.proba, predicted=shipped.predicted, thresholds=levels
        )
        route = fields[GROUP].combine_chunks().dictionary_encode().indices.to_numpy()
        found = viewings(
            route,
            fields["t_s"].to_numpy(),
            shipped.y,
            shipped.proba,
            shipped.classes,
            terms.clip_s,
            derive_seed(seed, "viewing"),
        )
        own = {
            "comparisons": table_of(Comparison, self._comparisons(seed)),
            "abstention": table_of(Selection, kept),
            "retrieval": table_of(Viewing, found),
            "attribute_scores": self._by_attribute(seed, sealed=part == "holdout"),
        }
        entrants = {Entrant(name, part, optimistic): one for name, one in self.entrants.items()}
        marks = vars(Entrant("selected", part, optimistic))
        return judge(entrants, seed) | {k: with_constants(v, **marks) for k, v in own.items()}

    def _comparisons(self, seed: int) -> list[Comparison]:
        ours = self.shipped
        return [
            Comparison.of(
                name,
                paired_difference(
                    metric,
                    ours.y,
                    ours.proba,
                    theirs.proba,
                    ours.group,
                    ours.focus,
                    predicted_a=ours.predicted,
                    predicted_b=theirs.predicted,
                    resamples=ours.resamples,
                    seed=derive_seed(seed, "scores"),
                ),
            )
            for name, theirs in self.entrants.items()
            if theirs.proba is not ours.proba
            for metric in METRICS
        ]

    def _by_attribute(self, seed: int, sealed: bool) -> pa.Table:
        """Of `sealed` routes, a value that too few share is left out, as it may be one's own."""
        keys: list[tuple[str, str]] = []
        scores: list[Score] = []
        for name in self.terms.attributes:
            values = self.examples.fields[name].cast(pa.string()).fill_null(_BLANK)
            for value in sorted(commonest(values, _MOST_VALUES).to_pylist()):
                found = scores_among(self.shipped, pc.equal(values, value).to_numpy(), seed)
                if sealed and not any(one.valid for one in found):
                    continue
                keys += [(name, value)] * len(found)
                scores += found
        table = table_of(Score, scores)
        for at, column in enumerate(("attribute", "attribute_value")):
            table = table.add_column(at, column, pa.array([key[at] for key in keys], pa.string()))
        return table


def scores_among(judged: Judged, rows: np.ndarray, seed: int) -> list[Score]:
    """The scores of some of the rows. Invalid ones are blank, as they may describe one route."""
    blank = np.nan
    return [
        one if one.valid else replace(one, value=blank, low=blank, high=blank, baseline=None)
        for one in judged.take(rows).scores(seed)
    ]
