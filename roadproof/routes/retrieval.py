"""How much footage must be watched to find a share of the manoeuvres.

An *event* is a run of one route's consecutive anchors that share a label. An anchor's *clip* runs
from the anchor to the end of its horizon, so it shows what the label says. Clips are watched from the
likeliest down, a second that two clips share is watched once, and an event is found with the first
of its anchors' clips.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from roadproof.routes.tracks import Floats, Indices

RECALLS = (0.5, 0.8, 0.9, 0.95)
SOUGHT = {"turns": ("turn_left", "turn_right"), "stops": ("stop",)}


@dataclass(frozen=True)
class Viewing:
    """What it takes to find `recall` of the `events`."""

    sought: str
    recall: float
    events: int
    watched_s: int
    footage_s: int
    """The seconds that any clip covers."""
    share: float
    """Watching all of the footage in order would take a share of about `recall`."""


def viewings(
    route: Indices,
    t: Floats,
    y: Indices,
    proba: Floats,
    classes: Sequence[str],
    clip_s: float,
    seed: int,
) -> Iterator[Viewing]:
    """A row for each kind of event that occurs, and each recall. Ties are broken at random."""
    order = np.lexsort([t, route])
    t, y, proba, length = t[order], y[order], proba[order], ceil(clip_s)
    steps = np.diff(np.floor(t), prepend=-np.inf)
    apart = (np.diff(route[order], prepend=-1) != 0) | (steps >= length)
    # Clips are laid end to end on one clock, without the time that none of them covers.
    second = np.cumsum(np.where(apart, length, steps)).astype(np.int64) - length
    event = np.cumsum(apart | (np.diff(y, prepend=-1) != 0))
    rng = np.random.default_rng(seed)
    for sought, names in SOUGHT.items():
        wanted = [classes.index(name) for name in names]
        if not (among := np.isin(y, wanted)).any():
            continue
        ranked = np.lexsort([rng.permutation(len(y)), -proba[:, wanted].sum(axis=1)])
        watched = _watched(np.argsort(ranked), second, length, event, among)
        events, footage = len(np.unique(event[among])), int(second[-1]) + length
        for recall, seconds in zip(RECALLS, watched, strict=True):
            yield Viewing(sought, recall, events, seconds, footage, seconds / footage)


def _watched(
    rank: Indices, second: Indices, length: int, event: Indices, among: NDArray[np.bool_]
) -> list[int]:
    """The seconds watched by the time that each of `RECALLS` is reached."""
    first_seen = np.full(second[-1] + length, len(rank))
    for offset in range(length):
        np.minimum.at(first_seen, second + offset, rank)
    starts = np.flatnonzero(np.diff(event[among], prepend=-1))
    found = np.sort(np.minimum.reduceat(rank[among], starts))
    needed = [ceil(round(recall * len(found), 9)) for recall in RECALLS]
    return [int((first_seen <= found[count - 1]).sum()) for count in needed]
