"""The `split` section: which records are sealed."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from roadproof.study.section import Code, Section

Period = tuple[date, date]


class Advance(Section):
    """How a round after the first moves a split forward in time. The ledger holds it."""

    first: date
    last: date
    """The new holdout's period. `date.max` leaves it open."""
    developed_until: date
    """The last settled day that had been seen."""
    declared: Period | None
    """The study file's holdout period at the time. A file that gives another is obeyed instead."""


class _Split(Section):
    reason: str | None = Field(default=None, min_length=10)
    """Why this study may train on records that it, or another study, has sealed. It is ledgered."""
    withhold: bool = False
    """Leave out records that another study has sealed, in place of refusing to build."""


class _Drawn(_Split):
    validation: float = Field(default=0, ge=0, lt=1)
    """The share of records kept for validation. With 0, models are cross-validated."""


class ShareSplit(_Drawn):
    """Seals a share of the records, by a hash of the seed and the record's id."""

    strategy: Literal["share"]
    holdout: float = Field(default=0.15, gt=0, lt=1)
    """The share to seal."""
    group: Code | None = None
    """A column whose records stay together in one part."""

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.holdout + self.validation >= 1:
            raise ValueError("holdout and validation leave no records to train on")
        return self


class CountSplit(_Drawn):
    """Seals a fixed number of records, drawn once. Records that arrive later go to development."""

    strategy: Literal["count"]
    holdout: int = Field(gt=0)
    """How many records to seal."""
    group: Code | None = None
    """A column whose records stay together. Whole groups are drawn until the count is reached."""


class DateSplit(_Split):
    """Trains on one period and seals a later one. Each is `[first day, last day]`, inclusive."""

    strategy: Literal["dates"]
    train: Period
    validation: Period | None = None
    """Without one, models are cross-validated within the training period."""
    holdout: Period

    def periods(self) -> dict[str, Period]:
        """The declared periods by part, earliest first."""
        declared = {"train": self.train, "validation": self.validation, "holdout": self.holdout}
        return {part: period for part, period in declared.items() if period}

    def in_round(self, advance: Advance | None) -> list[tuple[str, Period]]:
        """The parts and their periods in a round. The first that fits holds; the holdout is last.

        The declared periods become training, their gaps stay out, and the validation period moves
        up to the newest settled records.
        """
        if not advance or advance.declared != self.holdout:
            return list(self.periods().items())
        developed = [*self.periods().values(), (self.holdout[1], advance.first)]
        moved = [("train", period) for period in developed]
        if self.validation:
            start, end = self.validation
            start += max(advance.developed_until - end, timedelta())
            moved.insert(0, ("validation", (start, advance.first)))
        return [*moved, ("holdout", (advance.first, advance.last))]

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        for part, (first, last) in self.periods().items():
            if last < first:
                raise ValueError(f"{part} ends on {last}, before it starts on {first}")
        for (earlier, (_, last)), (later, (first, _)) in pairwise(self.periods().items()):
            if first <= last:
                raise ValueError(f"{later} must start after {earlier} ends on {last}")
        return self


class GroupSplit(_Split):
    """Orders whole groups by their first date, and seals the newest. Drawn once."""

    strategy: Literal["groups"]
    group: Code
    """The column whose records stay together, such as a route."""
    validation: float = Field(default=0.15, ge=0)
    """The groups just before the holdout: a share if below 1, else a count."""
    holdout: float = Field(default=0.15, gt=0)
    """The newest groups: a share if below 1, else a count."""


class NoSplit(_Drawn):
    """Seals nothing, for production use. The study then claims no holdout score."""

    strategy: Literal["none"]


Split = Annotated[
    ShareSplit | CountSplit | DateSplit | GroupSplit | NoSplit, Field(discriminator="strategy")
]


def group_of(split: Split) -> str | None:
    """The column whose records the split keeps together."""
    return split.group if isinstance(split, ShareSplit | CountSplit | GroupSplit) else None


def cuts_a_month(first: date, last: date) -> bool:
    """Whether a period starts or ends within a month."""
    return first.day != 1 or (last.day != 31 and (last + timedelta(1)).day != 1)


def needs_dates(split: Split) -> bool:
    """Whether a record without a date cannot be placed."""
    return isinstance(split, DateSplit | GroupSplit)
