"""What gives away a record's feed: its blanks, its values and its wording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.audits import alone
from roadproof.audits.readings import inputs, read, shortened
from roadproof.audits.rows import Rows, position
from roadproof.findings import Finding, Severity
from roadproof.sql import identifier
from roadproof.words import percent

_IDENTIFYING_AUC = 0.9
_MOST_FEEDS = 3
_LEAST_RECORDS = 30


@dataclass(frozen=True)
class FeedSign:
    """How well a column tells one feed from the rest, on a seeded sample."""

    column: str
    feed: str
    records: int
    blank_in_feed: float
    blank_elsewhere: float
    blank_auc: float
    """ROC-AUC of knowing only whether the column is blank."""
    value_auc: float
    """ROC-AUC of its values or words, out of fold."""

    @property
    def auc(self) -> float:
        return max(self.blank_auc, self.value_auc)

    @property
    def identifies(self) -> bool:
        return self.auc >= _IDENTIFYING_AUC


def feed_signs(rows: Rows, feed: str, feeds: Sequence[str]) -> list[FeedSign]:
    """For each column, the one of the three largest feeds that it tells apart best."""
    index = rows.drawn(f"coalesce({position(feed, feeds)}, -1)").to_numpy()
    members = {name: index == place for place, name in enumerate(feeds[:_MOST_FEEDS])}
    members = {name: member for name, member in members.items() if _enough(member)}
    if len(feeds) == 2:
        members.pop(feeds[1], None)
    if not members:
        return []
    fold, signs = alone.folds(rows), []
    for name in inputs(rows.audited):
        if name == rows.audited.feed:
            continue
        blank = rows.drawn(f"{identifier(name)} IS NULL").to_numpy()
        predictions = alone.predict(rows, read(rows, name), list(members.values()), fold)
        candidates = [
            FeedSign(
                name,
                one,
                len(prediction.outcome),
                float(blank[member].mean()),
                float(blank[~member].mean()),
                blank_auc(blank, member),
                prediction.scored("roc_auc"),
            )
            for (one, member), prediction in zip(members.items(), predictions, strict=True)
        ]
        signs.append(max(candidates, key=lambda sign: sign.auc))
    return signs


def blank_auc(blank: NDArray[np.bool_], member: NDArray[np.bool_]) -> float:
    """ROC-AUC of telling members from the rest by a blank; 0.5 where either side is too small."""
    if not _enough(member):
        return 0.5
    return float(0.5 + abs(blank[member].mean() - blank[~member].mean()) / 2)


def sign_findings(signs: Sequence[FeedSign], severity: Severity) -> Iterator[Finding]:
    """One finding for each column that identifies a feed."""
    for sign in signs:
        column, feed = sign.column, shortened(sign.feed)
        remedy = (
            f"A model that sees {column} can learn the feed in place of the risk. Keep to one "
            "feed, or leave the column out."
        )
        if sign.blank_auc >= _IDENTIFYING_AUC:
            message = (
                f"A blank in {column} identifies the feed: it is blank in "
                f"{percent(sign.blank_in_feed)} of the records from {feed} and in "
                f"{percent(sign.blank_elsewhere)} of the rest (ROC-AUC {sign.blank_auc:.3f})."
            )
            yield Finding("blank_identifies_feed", severity, column, message, remedy)
        elif sign.identifies:
            message = (
                f"{column} identifies the feed: alone, out of fold, it tells {feed} from the "
                f"rest with a ROC-AUC of {sign.value_auc:.3f} on {sign.records:,} records."
            )
            yield Finding("column_identifies_feed", severity, column, message, remedy)


def _enough(member: NDArray[np.bool_]) -> bool:
    return bool(_LEAST_RECORDS <= member.sum() <= len(member) - _LEAST_RECORDS)
