import numpy as np
import pytest
from PIL import Image

from roadproof.routes.reading.duplicates import find_copies, group_names
from roadproof.routes.tracks import Tracks
from roadproof.study.loading import parse_study
from tests.tracks import DAY, as_csv, as_gpx, dataset_of, drive, read, study_text

LONG = drive(5, 400)


def tracks_of(*routes, dated=True):
    starts = np.cumsum([0, *map(len, routes)])
    t, x, y = np.ascontiguousarray(np.concatenate(routes).T)
    return Tracks(tuple(map(str, range(len(routes)))), starts, t, x, y, True, dated)


def pairs(tracks):
    return [(one.copy, one.original) for one in find_copies(tracks, range(len(tracks.names)))]


@pytest.mark.parametrize(
    ("copy", "dated"),
    [
        (LONG, True),
        (LONG[130:250], True),
        (LONG.round(5), True),
        (LONG[::3], True),
        (LONG[50:].round(6) + np.array([3600, 0, 0]), True),
        (LONG[130:250].round(5) - [LONG[130, 0], 0, 0], False),
    ],
    ids=["whole", "trimmed", "rounded", "thinned", "in another zone", "on its own clock"],
)
def test_a_copy_joins_its_original_and_leaves_the_group_its_name(copy, dated):
    alone = tracks_of(drive(1), LONG, dated=dated)
    tracks = tracks_of(drive(1), LONG, copy, dated=dated)
    assert pairs(tracks) == [(2, 1)]
    other, name = group_names(alone, range(2), [])
    assert group_names(tracks, range(3), find_copies(tracks, range(3))) == [other, name, name]


def test_another_drive_along_the_same_road_at_the_same_speed_is_no_copy():
    scatter = np.random.default_rng(0).normal(0, 1e-5, LONG.shape) * [0, 1, 1]
    assert pairs(tracks_of(LONG, LONG + scatter + [DAY, 0, 0], LONG + np.array([0, 0, 4e-5]))) == []


def test_routes_that_only_begin_alike_are_in_groups_of_their_own():
    turned = LONG.copy()
    turned[60:, 1:] = 2 * LONG[59, 1:] - LONG[60:, 1:]
    tracks = tracks_of(LONG, turned, dated=False)
    assert len(set(group_names(tracks, range(2), find_copies(tracks, range(2))))) == 2


def test_only_the_stretch_that_two_files_share_counts_as_a_copy(tmp_path):
    files = {"b.csv": as_csv(LONG[:300]), "a.gpx": as_gpx([LONG[200:]], decimals=6)}
    anchors = read(tmp_path, files).anchors
    assert len(anchors["route_group"].unique()) == 1
    own = anchors.filter(anchors["duplicate_of"].is_null())
    steps = np.diff(np.sort(own["t_s"].to_numpy()))
    assert len(own) < len(anchors)
    assert 2 <= steps.min() <= steps.max() <= 4
    assert max(own["t_s"].to_pylist()) >= LONG[-2, 0]


@pytest.mark.parametrize("called", [None, "trip", "may/trip"])
def test_frames_go_to_the_original_by_their_time_or_by_either_of_its_names(tmp_path, called):
    (tmp_path / "frames").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "frames" / f"{LONG[9, 0]:.0f}.png")
    frames = {"files": "frames"}
    if called:
        row = f"{LONG[9, 0]:.0f}.png,{called},{LONG[9, 0]}"
        (tmp_path / "frames.csv").write_text(f"file,route,time\n{row}\n")
        frames["table"] = {"files": "frames.csv"}
    files = {"may/trip.csv": as_csv(LONG), "may/trip (1).csv": as_csv(LONG)}
    anchors = read(tmp_path, files, frames=frames).anchors
    filmed = anchors.filter(anchors["frame_3"].is_valid())
    assert filmed["route"].unique().to_pylist() == ["may/trip"]
    assert filmed["duplicate_of"].null_count == len(filmed)


def test_the_seven_copies_among_the_chicago_trips_are_found(real_data, tmp_path):
    files = str(real_data / "routes" / "chicago_shuttles.zip")
    keys = {
        "source": {"files": files, "header": ["x", "y", "time"]},
        "track": {"x": "x", "y": "y", "clock": "unix"},
    }
    routes = dataset_of(tmp_path, parse_study(study_text(**keys))).routes
    assert len(routes) - routes["duplicate_of"].null_count == 7
    assert len(routes["route_group"].unique()) == 889 - 7
