import numpy as np
import pyarrow as pa
import pytest

from roadproof.routes.anchors import anchors
from roadproof.routes.causal import VANISHED, audit
from roadproof.routes.settings import Labelling

RULES = Labelling()


def moved(audited):
    return {name for names in audited["moved"].to_pylist() for name in names}


def future_bearing(tracks, labelling):
    """Where the heading is unknown, take it from where the vehicle goes next."""
    rows = anchors(tracks, labelling)
    fix = rows["fix"].to_numpy()
    later = np.minimum(fix + 5, tracks.starts[tracks.route[fix] + 1] - 1)
    bearing = np.arctan2(tracks.x[later] - tracks.x[fix], tracks.y[later] - tracks.y[fix])
    sin = np.where(rows["heading_unknown"], np.sin(bearing), rows["heading_sin"])
    return rows.set_column(rows.column_names.index("heading_sin"), "heading_sin", pa.array(sin))


@pytest.mark.parametrize("geographic", [False, True])
def test_every_anchor_is_tested_and_no_input_moves(rough_tracks, geographic):
    tracks = rough_tracks(1, geographic)
    audited = audit(tracks, RULES)
    assert audited["fix"] == anchors(tracks, RULES)["fix"]
    assert set(audited["tested"].to_pylist()) == {True}
    assert moved(audited) == set()


@pytest.mark.parametrize("geographic", [False, True])
def test_a_future_bearing_fallback_fails_on_just_the_rows_that_use_it(rough_tracks, geographic):
    tracks = rough_tracks(2, geographic)
    unknown = anchors(tracks, RULES)["heading_unknown"].to_pylist()
    assert 0 < sum(unknown) < len(unknown)
    found = audit(tracks, RULES, future_bearing)["moved"].to_pylist()
    assert found == [["heading_sin"] if one else [] for one in unknown]


def test_a_seeded_sample_still_finds_a_fallback_that_is_rarely_used(drive, tracks_from):
    tracks = tracks_from(drive((1500, 10, 0), (5, 0, 0), (500, 10, 90)))
    audited = audit(tracks, RULES, future_bearing, seed=3, budget=0)
    assert sum(audited["tested"].to_pylist()) == 50
    assert moved(audited) == {"heading_sin"}
    assert audited == audit(tracks, RULES, future_bearing, seed=3, budget=0)


def test_centring_on_all_fixes_fails(rough_tracks):
    def centred(tracks, labelling):
        rows = anchors(tracks, labelling)
        return rows.append_column("centred", pa.array(rows["x"].to_numpy() - tracks.x.mean()))

    assert moved(audit(rough_tracks(4), RULES, centred)) == {"centred"}


def test_choosing_anchors_by_their_future_fails(rough_tracks):
    def labelled_only(tracks, labelling):
        rows = anchors(tracks, labelling)
        return rows.filter(rows["manoeuvre"].is_valid())

    assert moved(audit(rough_tracks(5), RULES, labelled_only)) == {VANISHED}
