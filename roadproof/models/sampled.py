"""Saying how many of a large study's records its trials and its shipped model were fitted on."""

from dataclasses import dataclass
from typing import Self

from roadproof.examples import Examples
from roadproof.findings import Finding
from roadproof.models.folds import partition
from roadproof.models.settings import SearchSettings
from roadproof.models.thinning import Thinning


@dataclass(frozen=True)
class SearchSample:
    """The records behind the first fold of every family's trials."""

    records: int
    """All but the calibration records."""
    drawn: int
    """Those drawn to train or score trials."""
    trial_rows: int
    """Those that fit a trial, after thinning."""
    thinned_class: str | None
    share_kept: float
    shipped_rows: int

    @classmethod
    def of(cls, examples: Examples, settings: SearchSettings, seed: int, shipped: int) -> Self:
        """`shipped` is how many records fitted the shipped estimator."""
        parts = partition(examples, settings, seed)
        fold = parts.folds[0]
        thinning = Thinning.of(examples.y[fold.train])
        return cls(
            len(parts.fitting),
            len(fold.train) + len(fold.scored),
            len(thinning.rows(examples.y[fold.train], seed)),
            examples.classes[thinning.common] if thinning.share < 1 else None,
            thinning.share,
            shipped,
        )

    def findings(self) -> list[Finding]:
        """A note, unless every record was used."""
        if min(self.drawn, self.shipped_rows) == self.records and not self.thinned_class:
            return []
        message = (
            f"Trials and ablations used a seeded sample, the same for every family: "
            f"{self.drawn:,} of {self.records:,} records trained or scored them."
        )
        if self.thinned_class:
            message += (
                f" Each fit kept {self.share_kept:.1%} of the class '{self.thinned_class}', leaving "
                f"{self.trial_rows:,} records, and its odds were corrected for that."
            )
        shipped = "all" if self.shipped_rows == self.records else f"{self.shipped_rows:,} of the"
        message += f" The shipped model was fitted on {shipped} {self.records:,}."
        remedy = "Nothing. To search on more records, raise `models.search_rows`."
        return [Finding("sampled_search", "note", "model", message, remedy)]
