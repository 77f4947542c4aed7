from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from roadproof.earth import RADIUS_M
from roadproof.routes.anchors import anchors, faults
from roadproof.routes.settings import FIELDS, Labelling

RULES = Labelling()


def at(rows, seconds):
    (row,) = (one for one in rows.to_pylist() if one["t_s"] == seconds)
    return row


def counted(tracks):
    (row,) = faults(tracks, RULES).drop_columns("route").to_pylist()
    return {name: count for name, count in row.items() if count}


@pytest.mark.parametrize(
    ("now", "ahead", "manoeuvre"),
    [
        ((10, 0), (10, 0), "continue"),
        ((10, 0), (0.9, 0), "stop"),
        ((10, 0), (0.9, 90), "stop"),
        ((10, 0), (1.1, 0), "slow"),
        ((10, 0), (5.9, 0), "slow"),
        ((10, 0), (6.1, 0), "continue"),
        ((2.9, 0), (1.2, 0), "continue"),
        ((10, 0), (10, 34), "continue"),
        ((10, 0), (3, 36), "turn_right"),
        ((10, 10), (3, 334), "turn_left"),
        ((10, 170), (10, 190), "continue"),
        ((0, 0), (10, 90), "continue"),
    ],
)
def test_the_first_rule_that_matches_gives_the_label(drive, tracks_from, now, ahead, manoeuvre):
    fixes = drive((6, 20, 270), (4, *now), (18, 7, 130), (4, *ahead), (5, 20, 270))
    assert at(anchors(tracks_from(fixes), RULES), 10)["manoeuvre"] == manoeuvre


def test_the_horizon_and_the_spacing_come_from_the_settings(drive, tracks_from):
    rules = Labelling(horizon_s=10, spacing_s=5)
    rows = anchors(tracks_from(drive((20, 10, 0), (11, 10, 90))), rules).to_pydict()
    assert rows["t_s"] == [4, 9, 14, 19, 24, 29]
    assert rows["manoeuvre"] == [*["continue"] * 2, *["turn_right"] * 2, None, None]


def test_a_horizon_cannot_lie_in_the_past():
    with pytest.raises(ValidationError, match="at least half"):
        Labelling(horizon_s=1)


def test_signals_are_in_their_stated_units(drive, tracks_from):
    row = at(anchors(tracks_from(drive((10, 0, 0), (20, 5, 0), (10, 10, 90))), RULES), 40)
    expected = {
        "x": 100,
        "y": 100,
        "speed_mps": 10,
        "heading_sin": 1,
        "heading_cos": 0,
        "speed_change_14s_mps": 5,
        "turn_14s_deg": -90,
        "turn_4s_deg": 0,
        "elapsed_s": 40,
        "east_60m_back_m": -60,
        "east_200m_back_m": -100,
        "north_200m_back_m": -100,
        "off_course_200m_deg": -45,
        "since_stop_s": 30,
        "since_stop_m": 200,
        "winding_30s_deg": 90,
        "east_600m_back_m": None,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_an_unknown_heading_is_north_with_a_flag(drive, tracks_from):
    row = at(anchors(tracks_from(drive((10, 0.9, 90), (30, 10, 90))), RULES), 10)
    assert (row["heading_sin"], row["heading_cos"], row["heading_unknown"]) == (0, 1, 1)


@pytest.mark.parametrize(("longitude", "latitude"), [(10, 0), (-70, -60), (179.999, 45)])
def test_degrees_give_the_rows_that_metres_give(drive, tracks_from, longitude, latitude):
    fixes = drive((30, 9.7, 90), (30, 5, 0), (30, 0, 0))
    y = latitude + np.degrees(fixes[:, 2] / RADIUS_M)
    x = longitude + np.degrees(fixes[:, 1] / RADIUS_M) / np.cos(np.radians(latitude))
    degrees = np.column_stack([fixes[:, 0], (x + 180) % 360 - 180, y])
    flat, curved = (
        anchors(one, RULES) for one in (tracks_from(fixes), tracks_from(degrees, geographic=True))
    )
    assert curved["manoeuvre"] == flat["manoeuvre"]
    for name in ("speed_mps", "heading_sin", "east_200m_back_m"):
        np.testing.assert_allclose(curved[name], flat[name], atol=1e-3)


@pytest.mark.parametrize(
    ("rows", "column", "change", "found"),
    [
        (41, 0, -1, {"equal_times": 1}),
        (41, 0, -9, {"backward_times": 1}),
        (41, 1, 300, {"jumps": 1}),
        (41, 1, np.nan, {"jumps": 1}),
        (0, 1, 1e6, {"jumps": 1}),
        (41, 0, 1e6, {"gaps": 1, "backward_times": 1}),
        (41, 0, 60, {"pauses": 1, "backward_times": 1}),
        (slice(41, None), 1, 100, {"jumps": 1}),
        (slice(41, None), 0, -15, {"backward_times": 1}),
    ],
)
def test_a_fault_is_counted_and_invents_no_manoeuvre(
    drive, tracks_from, rows, column, change, found
):
    fixes = drive((160, 10, 0))
    fixes[rows, column] += change
    tracks = tracks_from(fixes)
    made = anchors(tracks, RULES).to_pydict()
    assert counted(tracks) == found
    assert set(made["manoeuvre"]) == {"continue", None}
    assert made["fix"][-1] >= 159
    assert (np.diff(made["t_s"]) > 0).all()


def test_no_row_spans_a_gap(drive, tracks_from):
    fixes = np.delete(drive((45, 20, 0), (75, 10, 90)), slice(41, 60), axis=0)
    rows, after = anchors(tracks_from(fixes), RULES), anchors(tracks_from(fixes[41:]), RULES)
    assert counted(tracks_from(fixes)) == {"gaps": 1}
    assert [at(rows, t)["manoeuvre"] for t in (18, 20, 40)] == ["continue", None, None]
    assert rows[-len(after) :].drop_columns("fix") == after.drop_columns("fix")


@pytest.mark.parametrize(
    ("standing", "found", "manoeuvre"), [(60, "pauses", "stop"), (400, "gaps", None)]
)
def test_a_logger_that_sleeps_hides_no_stop(drive, tracks_from, standing, found, manoeuvre):
    fixes = drive((30, 10, 0), (standing, 0, 0), (30, 10, 0))
    tracks = tracks_from(np.delete(fixes, slice(31, 31 + standing), axis=0))
    assert counted(tracks) == {found: 1}
    assert at(anchors(tracks, RULES), 20)["manoeuvre"] == manoeuvre


def test_a_slow_logger_gives_no_rows_rather_than_only_its_stops(drive, tracks_from):
    tracks = tracks_from(drive((90, 10, 0), (90, 0, 0), (90, 10, 0))[::15])
    assert not len(anchors(tracks, RULES))
    assert {"continue", "stop"} <= set(
        anchors(tracks, Labelling(gap_s=20))["manoeuvre"].to_pylist()
    )


@given(seed=st.integers(0, 999), share=st.floats(0, 1), geographic=st.booleans())
def test_cutting_a_route_short_or_dropping_others_changes_no_input(
    rough_tracks, seed, share, geographic
):
    tracks = rough_tracks(seed, geographic)
    start, end = tracks.starts[1:3]
    index = np.arange(len(tracks.t))
    kept = (index >= start) & (index < start + share * (end - start))
    whole = anchors(tracks, RULES)
    earlier = whole.filter(kept[whole["fix"].to_numpy()])
    starts = np.r_[0, np.cumsum(kept)][tracks.starts]
    cut = replace(tracks, starts=starts, t=tracks.t[kept], x=tracks.x[kept], y=tracks.y[kept])
    assert anchors(cut, RULES).select(FIELDS) == earlier.select(FIELDS)


@pytest.mark.parametrize("fixes", [1, 150])
def test_anchors_are_the_same_in_blocks_of_any_size(rough_tracks, monkeypatch, fixes):
    tracks = rough_tracks(0, True)
    tracks.x[: tracks.starts[1]] = np.nan  # so that one block keeps no fix
    whole = anchors(tracks, RULES)
    monkeypatch.setattr("roadproof.routes.anchors._BLOCK_FIXES", fixes)
    blocked = anchors(tracks, RULES)
    assert blocked == whole
    assert blocked["fix"].num_chunks > whole["fix"].num_chunks


def test_routes_too_short_for_an_anchor_give_an_empty_table(drive, tracks_from):
    schema = anchors(tracks_from(drive((9, 1, 0))), RULES).schema
    for routes in ([], [np.empty((0, 3))], [drive((3, 5, 0)), np.zeros((1, 3))]):
        assert anchors(tracks_from(*routes), RULES) == schema.empty_table()
        assert len(faults(tracks_from(*routes), RULES)) == len(routes)
