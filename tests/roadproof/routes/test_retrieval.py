from math import ceil

import numpy as np
import pytest

from roadproof.routes.retrieval import SOUGHT, viewings

CLASSES = ("continue", "slow", "stop", "turn_left", "turn_right")


def watch_one_by_one(route, t, y, score, wanted, clip, recall):
    order, events, number = np.lexsort([t, route]), {}, 0
    for before, at in zip([None, *order], order, strict=False):
        number += (
            before is None
            or (route[before], y[before]) != (route[at], y[at])
            or int(t[at]) - int(t[before]) >= clip
        )
        if y[at] in wanted:
            events[at] = number
    seconds, found = set(), set()
    for at in np.argsort(-score):
        seconds |= {(route[at], int(t[at]) + offset) for offset in range(clip)}
        found |= {events[at]} if at in events else set()
        if len(found) >= ceil(round(recall * len(set(events.values())), 9)):
            return len(seconds), len(set(events.values()))
    raise AssertionError


@pytest.mark.parametrize("seed", range(5))
def test_footage_is_what_a_viewer_would_watch_clip_by_clip(seed):
    rng = np.random.default_rng(seed)
    route, t = rng.integers(4, size=300), rng.uniform(0, 700, 300)
    y, proba = rng.choice(5, 300, p=[0.3, 0.1, 0.1, 0.4, 0.1]), rng.dirichlet(np.ones(5), 300)
    rows = list(viewings(route, t, y, proba, CLASSES, 22, seed))
    assert len(rows) == 8
    for row in rows:
        wanted = [CLASSES.index(name) for name in SOUGHT[row.sought]]
        score = proba[:, wanted].sum(axis=1)
        expected = watch_one_by_one(route, t, y, score, wanted, 22, row.recall)
        assert (row.watched_s, row.events) == expected


def test_a_perfect_ranking_takes_little_footage_and_absent_events_have_no_row():
    y = np.where(np.arange(2000) % 200 < 5, 3, 0)
    rows = list(viewings(np.zeros(2000, int), np.arange(2000.0), y, np.eye(5)[y], CLASSES, 22, 0))
    assert {row.sought for row in rows} == {"turns"}
    assert all(row.events == 10 and row.share < 0.14 for row in rows)
