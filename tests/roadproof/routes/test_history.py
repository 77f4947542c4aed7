import numpy as np
import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.routes.anchors import anchors
from roadproof.routes.history import NAMES, History
from roadproof.routes.settings import GROUP, MANOEUVRES, Labelling

RULES = Labelling()
HOUR = 3600


@pytest.fixture
def passing(drive, tracks_from):
    def rows(name, start, bearing=0, east=0, geographic=False, dated=True):
        """A minute on one street, whose middle is at the origin."""
        fixes = drive((60, 10, bearing), start=start)
        fixes[:, 1:] += [east, 0] - fixes[30, 1:]
        if geographic:
            fixes = fixes * [1, 1 / 55_600, 1 / 111_200] + [0, -120, 60]
        made = anchors(tracks_from(fixes, geographic=geographic, dated=dated), RULES)
        return made.append_column(GROUP, pa.repeat(name, len(made)))

    return rows


def stored(*routes, training=None):
    """Route number `k` always did manoeuvre number `k`."""
    rank = np.repeat(np.arange(len(routes)), [len(one) for one in routes])
    return History.of(pa.concat_tables(routes), rank, rank, training or len(routes))


def recalled(history, rows):
    """The routes whose labels reach any of these rows."""
    shares = history.recall(rows)[:, [NAMES.index(f"near_{name}") for name in MANOEUVRES]]
    return set(np.flatnonzero((shares > 0).any(axis=0)))


@pytest.mark.parametrize("geographic", [False, True])
def test_only_routes_at_this_place_and_heading_are_recalled(passing, geographic):
    ways = [{"east": 25}, {"east": 35}, {"bearing": 180}, {"bearing": 90}, {"east": -25}]
    routes = [passing(str(way), 0, geographic=geographic, **way) for way in ways]
    assert recalled(stored(*routes), passing("new", HOUR, geographic=geographic)) == {0, 4}


def test_a_label_is_recalled_only_once_it_was_surely_known(passing):
    history = stored(passing("a", 0), passing("b", HOUR), passing("c", 2 * HOUR))
    assert recalled(history, passing("new", -HOUR)) == set()
    assert recalled(history, passing("new", HOUR + RULES.label_delay_s - 5)) == {0}
    assert recalled(history, passing("new", HOUR + RULES.label_delay_s + 5)) == {0, 1}


def test_a_route_never_recalls_its_own_group(passing):
    history = stored(passing("a", 0), passing("b", HOUR))
    assert recalled(history, passing("a", 9 * HOUR)) == {1}


@pytest.mark.parametrize("dated", [False, True])
def test_stored_routes_recall_earlier_training_routes_and_new_ones_recall_all(passing, dated):
    routes = [passing(name, hour * HOUR * dated, dated=dated) for hour, name in enumerate("abcde")]
    history = History.from_bytes(stored(*routes[:4], training=2).to_bytes())
    expected = [set(), {0}, {0, 1}, {0, 1}, {0, 1, 2, 3}]
    assert [recalled(history, rows) for rows in routes] == expected


@pytest.mark.parametrize("geographic", [False, True])
def test_outcomes_say_where_the_earlier_route_went(drive, tracks_from, geographic):
    def rows(name, start, bearing):
        fixes = drive((30, 10, 0), (40, 5, bearing), start=start)
        if geographic:  # going west, it crosses the antimeridian
            fixes = fixes * [1, 1 / 55_600, 1 / 111_200] + [0, -179.9995, -60]
            fixes[:, 1] = (fixes[:, 1] + 180) % 360 - 180
        made = anchors(tracks_from(fixes, geographic=geographic), RULES)
        return made.append_column(GROUP, pa.repeat(name, len(made)))

    history = stored(rows("a", 0, 270))
    found = dict(zip(NAMES, history.recall(rows("new", HOUR, 90))[8], strict=True))
    # The anchor is 100 m before the corner.
    assert found["then_left_at_200m_m"] == pytest.approx(100, abs=1)
    assert found["then_covered_m"] == pytest.approx(150, abs=1)
    assert found["then_speed_at_100%_mps"] == pytest.approx(5, abs=0.01)


def test_rows_in_other_coordinates_or_without_their_group_are_refused(passing):
    history = stored(passing("a", 0))
    with pytest.raises(RoadproofError, match="places in metres, and these tracks are in degrees"):
        history.recall(passing("new", HOUR, geographic=True))
    with pytest.raises(RoadproofError, match=f"lack {GROUP}"):
        history.recall(passing("new", HOUR).drop_columns(GROUP))
