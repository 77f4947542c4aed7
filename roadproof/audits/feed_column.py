"""Guessing which column says who reported each record."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from roadproof.audits.feed_signs import blank_auc
from roadproof.audits.readings import inputs
from roadproof.audits.rows import Rows, records
from roadproof.audits.subject import Audited
from roadproof.sql import identifier

_FEED_WORDS = {"source", "feed", "provider", "agency", "force", "reporter", "fonte", "fuente"}
_FILLER_WORDS = {"data", "report", "reporting", "police", "name", "id", "code", "cd", "of"}


def propose_feed(audited: Audited) -> str | None:
    """The column that seems to say who reported each record, or None. It reads no label.

    Either its name says so (`Source`, `police_force`), or it has a few values, is never blank, and
    decides whether at least two other columns are blank, as different forms would.
    """
    with records(audited, development=False) as rows:
        sizes = {name: len(rows.drawn(identifier(name)).unique()) for name in inputs(audited)}
        for name, size in sizes.items():
            words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}
            if 1 < size <= rows.sampled / 10 and words - _FILLER_WORDS in (
                {w} for w in _FEED_WORDS
            ):
                return name
        blanks = {name: rows.drawn(f"{identifier(name)} IS NULL").to_numpy() for name in sizes}
        patchy = [blank for blank in blanks.values() if blank.any()]
        decided = {
            name: _blanks_decided(rows, name, patchy)
            for name, size in sizes.items()
            if 1 < size <= 6 and not blanks[name].any()
        }
    return max(
        (name for name in decided if decided[name] > 1), key=decided.__getitem__, default=None
    )


def _blanks_decided(rows: Rows, name: str, blanks: Sequence[NDArray[np.bool_]]) -> int:
    """How many columns are blank just where this one has, or lacks, its commonest value."""
    values = rows.drawn(f"{identifier(name)}::VARCHAR").combine_chunks()
    codes = values.dictionary_encode().indices.to_numpy()
    member = codes == np.bincount(codes).argmax()
    return sum(blank_auc(blank, member) >= 0.99 for blank in blanks)
