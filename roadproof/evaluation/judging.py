"""One set of predictions as the tables that every study publishes about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from roadproof.examples import Examples
from roadproof.metrics.classes import (
    ClassScore,
    Confusion,
    class_scores,
    confusion,
    confusion_shares,
)
from roadproof.metrics.reliability import Bin, reliability
from roadproof.metrics.resampling import Clusters
from roadproof.metrics.scores import Score, score_all
from roadproof.metrics.selective import Selection, risk_coverage
from roadproof.models.thresholds import Prediction
from roadproof.scope import Scope
from roadproof.seeds import derive_seed
from roadproof.tables import table_of, with_constants


@dataclass(frozen=True)
class ReviewFlag:
    """Counts of records, whatever their weights. `caught` are the errors that are flagged."""

    rows: int
    flagged: int
    errors: int
    caught: int


@dataclass(frozen=True)
class Judged:
    """Predictions beside the truth. Classes are indices into `classes`."""

    y: NDArray[np.int64]
    proba: NDArray[np.float64]
    predicted: NDArray[np.int64]
    group: NDArray[np.int64] | None
    classes: tuple[str, ...]
    focus: int
    resamples: int = 1000
    weight: NDArray[np.float64] | None = None
    """Sampling weights, which then apply to every score and table."""
    flagged: NDArray[np.bool_] | None = None
    """Which records the model sends to review, where that is known."""

    @classmethod
    def from_table(cls, table: pa.Table, classes: Sequence[str], focus: str) -> Self:
        """The inverse of `table`, and of `identified`."""

        def index(name: str) -> NDArray[np.int64]:
            return pc.index_in(table[name], pa.array(classes)).to_numpy().astype(np.int64)

        proba = np.column_stack([table[f"p_{name}"] for name in classes])
        group = table["group"].to_numpy()
        # A table that stacks several openings has the column, blank, for an unweighted one.
        weighted = "weight" in table.column_names and not table["weight"].null_count
        weight = table["weight"].to_numpy() if weighted else None
        flagged = table["needs_review"].to_numpy() if "needs_review" in table.column_names else None
        given = index("label"), proba, index("prediction"), group, (*classes,), classes.index(focus)
        return cls(*given, weight=weight, flagged=flagged)

    def take(self, rows: NDArray[np.bool_]) -> Self:
        """The predictions under this mask."""
        return replace(
            self,
            y=self.y[rows],
            proba=self.proba[rows],
            predicted=self.predicted[rows],
            group=None if self.group is None else self.group[rows],
            weight=None if self.weight is None else self.weight[rows],
            flagged=None if self.flagged is None else self.flagged[rows],
        )

    def table(self) -> pa.Table:
        """The columns of a predictions file."""
        names = pa.array(self.classes)
        group = np.arange(len(self.y)) if self.group is None else self.group
        return pa.table(
            {"group": group, "label": names.take(self.y), "prediction": names.take(self.predicted)}
            | {f"p_{name}": self.proba[:, at] for at, name in enumerate(self.classes)}
            | ({} if self.weight is None else {"weight": self.weight})
        )

    def identified(self, record_id: pa.Array, flagged: NDArray[np.bool_]) -> pa.Table:
        """The same, with each record's id and review flag. No export carries this."""
        table = self.table().add_column(0, "record_id", record_id)
        return table.append_column("needs_review", pa.array(flagged))

    def scores(self, seed: int) -> list[Score]:
        """Every metric with its interval. The same seed and groups give the same resamples."""
        seed = derive_seed(seed, "scores")
        # Groups of one row are resampled by position, and an export puts the rows in another order.
        groups = np.arange(len(self.y)) if self.group is None else self.group
        at = np.argsort(groups, kind="stable")
        return score_all(
            self.y[at],
            self.proba[at],
            groups[at],
            self.focus,
            predicted=self.predicted[at],
            weights=None if self.weight is None else self.weight[at],
            resamples=self.resamples,
            seed=seed,
        )

    def tables(self, seed: int, detailed: bool) -> dict[str, pa.Table]:
        """Aggregates only, so they may be shown of a holdout that is opened but not released."""
        y, predicted, weight = self.y, self.predicted, self.weight
        tables = {
            "class_scores": table_of(ClassScore, class_scores(y, predicted, self.classes, weight))
        }
        if detailed:
            pairs, cluster = table_of(Confusion, confusion(y, predicted, self.classes)), None
            if weight is not None:
                shares = confusion_shares(y, predicted, len(self.classes), weight)
                pairs = pairs.append_column("share", pa.array(shares))
                cluster = Clusters.of(self.group, len(y)).of_row
            bins = reliability(y, self.proba, self.focus, weights=weight, cluster=cluster)
            curve = risk_coverage(y, self.proba, predicted=predicted, weights=weight)
            tables |= {
                "confusion": pairs,
                "reliability": table_of(Bin, bins),
                "risk_coverage": table_of(Selection, curve),
            }
        mark = Scope.population(weight).columns
        marked = {name: with_constants(table, **mark) for name, table in tables.items()}
        if detailed and self.flagged is not None:
            wrong = y != predicted
            counts = (int(one.sum()) for one in (self.flagged, wrong, wrong & self.flagged))
            flag = table_of(ReviewFlag, [ReviewFlag(len(y), *counts)])
            marked["review_flag"] = with_constants(flag, **Scope.sample(weight).columns)
        return {"scores": table_of(Score, self.scores(seed)), **marked}


@dataclass(frozen=True)
class Entrant:
    """Whose predictions they are, and on what."""

    model: str
    part: str
    optimistic: bool = False
    """Whether the same records helped to choose the model."""


def judge(entrants: Mapping[Entrant, Judged], seed: int) -> dict[str, pa.Table]:
    """The tables of several models, stacked. The shipped one, `selected`, gets the detailed ones."""
    stacks: dict[str, list[pa.Table]] = {}
    for entrant, judged in entrants.items():
        for name, table in judged.tables(seed, detailed=entrant.model == "selected").items():
            stacks.setdefault(name, []).append(with_constants(table, **vars(entrant)))
    return {name: pa.concat_tables(stack) for name, stack in stacks.items()}


def judged_alike(
    examples: Examples, made: Mapping[str, Prediction], resamples: int = 1000
) -> dict[str, Judged]:
    """Several models' predictions for the same examples, on the same anonymous groups."""
    groups = anonymous_groups(examples.cluster, examples.record_id)
    about = groups, examples.classes, examples.focus, resamples, examples.weight
    return {
        name: Judged(examples.y, one.proba, one.predicted, *about, flagged=one.abstained)
        for name, one in made.items()
    }


def anonymous_groups(cluster: NDArray[np.int64], record_id: pa.Array) -> NDArray[np.int64]:
    """Clusters renumbered at random, so that their numbers tell nothing of their dates.

    The draw is seeded by the records' ids, which are never published, so it cannot be undone.
    """
    dense = np.unique(cluster, return_inverse=True)[1]
    seed = derive_seed(0, *record_id.slice(0, 1000).to_pylist())
    return np.random.default_rng(seed).permutation(dense.max(initial=0) + 1)[dense]
