"""A shipped model, its rivals and the trivial baselines, judged on the development records."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import pyarrow as pa
import pyarrow.compute as pc

from roadproof.evaluation.judging import Entrant, Judged, anonymous_groups, judge
from roadproof.examples import Examples
from roadproof.findings import Finding
from roadproof.metrics.names import Metric
from roadproof.metrics.plots import (
    mark_optimistic,
    plot_reliability,
    plot_risk_coverage,
    plot_scores,
)
from roadproof.metrics.reliability import Bin
from roadproof.metrics.scores import Score, paired_difference
from roadproof.metrics.selective import Selection
from roadproof.models.final import Assessment, Final, assess
from roadproof.models.search import Search
from roadproof.models.settings import Modelling
from roadproof.scope import Scope
from roadproof.tables import rows_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Shipped:
    """A row of the table `models`."""

    family: str
    primary_metric: Metric
    selection: str
    """Why this model, in words."""
    training_rows: int
    validated_by: str
    """The records that its optimistic scores come from, in words."""


@dataclass(frozen=True)
class Validation:
    """The part `validation` is optimistic, as its records chose the model. The part `calibration`
    is not, but is smaller."""

    tables: dict[str, pa.Table]
    predictions: pa.Table
    """The shipped model's, on the validation records, with anonymous groups."""
    metric: Metric
    """What the searches compared: log loss, where the study's own metric is undefined."""
    focus: str
    findings: list[Finding]

    @classmethod
    def of(
        cls,
        examples: Examples,
        final: Final,
        searches: Mapping[str, Search],
        modelling: Modelling,
        seed: int,
    ) -> Self:
        """Judge them all on the same resamples."""
        groups = anonymous_groups(examples.cluster, examples.record_id)

        def judged(one: Assessment) -> Judged:
            y, group, weight = examples.y[one.rows], groups[one.rows], examples.weight_of(one.rows)
            return Judged(
                y, one.proba, one.predicted, group, examples.classes, examples.focus, weight=weight
            )

        rivals = {name: assess(examples, one, modelling, seed) for name, one in searches.items()}
        entrants = {
            Entrant(name, "validation", one.optimistic): judged(one)
            for name, one in {**final.assessments, **rivals}.items()
        }
        entrants[Entrant("selected", "calibration")] = judged(final.confirmation)
        shipped, majority = (judged(final.assessments[name]) for name in ("selected", "majority"))
        return cls(
            judge(entrants, seed),
            shipped.table(),
            next(iter(searches.values())).metric,
            examples.classes[examples.focus],
            skill(shipped, majority, seed),
        )

    def plots(self) -> dict[str, "Figure"]:
        """Scores, reliability and risk against coverage."""
        tables = {k: v.filter(pc.field("part") == "validation") for k, v in self.tables.items()}
        return plots_of(tables, self.metric, self.focus)


def plots_of(tables: Mapping[str, pa.Table], metric: Metric, focus: str) -> dict[str, "Figure"]:
    """Plots of the tables that `judge` made for one part."""
    scores = tables["scores"].filter(pc.field("metric").isin([metric, "mcc"]))
    named = zip(scores["model"].to_pylist(), rows_of(Score, scores), strict=True)
    plots = {
        "scores": plot_scores(list(named)),
        "reliability": plot_reliability(rows_of(Bin, tables["reliability"]), focus),
        "risk_coverage": plot_risk_coverage(rows_of(Selection, tables["risk_coverage"])),
    }
    if any(scores["optimistic"].to_pylist()):
        plots = {name: mark_optimistic(drawn) for name, drawn in plots.items()}
    scope = Scope("population" if any(scores["weighted"].to_pylist()) else None)
    return {name: scope.plot(drawn) for name, drawn in plots.items()}


def skill(shipped: Judged, majority: Judged, seed: int) -> list[Finding]:
    """A finding, unless the model's log loss is surely below that of the class shares."""
    gap = paired_difference(
        "log_loss",
        shipped.y,
        shipped.proba,
        majority.proba,
        shipped.group,
        shipped.focus,
        weights=shipped.weight,
        seed=seed,
    )
    if not gap.valid:
        message = f"The model cannot be compared with the class shares: {gap.reason}."
        remedy = "Widen the part that it is validated on, or use a finer cluster."
        return [Finding("no_skill", "warning", "model", message, remedy)]
    if gap.high < 0:
        return []
    message = (
        "The model is not shown to be better than the class shares: its log loss differs from "
        f"theirs by {gap.value:+.4f} (95% interval {gap.low:+.4f} to {gap.high:+.4f})."
    )
    remedy = "Do not act on its predictions. Add records, or features that bear on the outcome."
    found = Finding("no_skill", "warning", "model", message, remedy)
    return Scope.population(shipped.weight).findings([found])
