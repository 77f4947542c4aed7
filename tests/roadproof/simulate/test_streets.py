import csv
import io
import random
import zipfile
from collections import Counter
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
from PIL import Image

from roadproof.simulate.streets import CITIES, PAUSING, write_streets
from roadproof.simulate.streets_driving import LEFT, RIGHT, STEP_S, Moment, drive
from roadproof.simulate.streets_view import Camera


def contents(streets):
    return [path.read_bytes() for path in vars(streets).values()]


def test_a_seed_fixes_the_files_and_more_routes_leave_the_earlier_ones(tmp_path):
    first, again, other, more = (
        contents(write_streets(tmp_path / str(n), routes, seed, seconds=20))
        for n, (routes, seed) in enumerate([(2, 0), (2, 0), (2, 1), (3, 0)])
    )
    assert first == again != other
    assert more[0].startswith(first[0])


def test_only_the_pausing_device_skips_fixes_and_its_camera_runs_on(tmp_path):
    streets = write_streets(tmp_path, 9, 0)
    fixes = Counter(row["route"] for row in csv.DictReader(streets.tracks.read_text().split()))
    routes = list(csv.DictReader(streets.routes.read_text().split()))
    short = {row["route"] for row in routes if fixes[row["route"]] < 120}
    assert short == {row["route"] for row in routes if row["device"] == PAUSING} != set()
    frames = Counter(name.split("/")[0] for name in zipfile.ZipFile(streets.frames).namelist())
    assert frames == dict.fromkeys(fixes, 59)


def test_the_lane_foretells_a_turn_without_settling_it():
    moments = list(islice(drive(CITIES[0], 0, 0, random.Random(0)), 40_000))
    assert max(abs(b.place - a.place) for a, b in pairwise(moments)) < 30 * STEP_S
    midway = [b for a, b in pairwise(moments) if a.junction_m > 150 >= b.junction_m]
    places = [moment.place for moment in midway]
    turns = [
        np.angle((c - b) / (b - a)) for a, b, c in zip(places, places[1:], places[2:], strict=False)
    ]
    lanes = np.array([round(moment.lane) for moment in midway[1:-1]])
    assert 0.4 < np.corrcoef(-lanes, turns)[0, 1] < 0.95


def test_a_frame_shows_the_signal_the_lane_and_the_distance_but_not_the_speed():
    def view(moment):
        content = Camera(False, random.Random(1)).jpeg(moment)
        return np.asarray(Image.open(io.BytesIO(content)), int)

    moment = Moment(0j, 10, 200, LEFT, "red")
    for change in ({"light": "green"}, {"light": None}, {"lane": RIGHT}, {"junction_m": 80}):
        assert np.abs(view(moment) - view(replace(moment, **change))).max() > 100
    assert np.array_equal(view(moment), view(replace(moment, speed_mps=0)))
