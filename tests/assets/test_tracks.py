import numpy as np
import pyarrow.compute as pc
import pytest
from PIL import Image

from roadproof.routes import anchors
from roadproof.routes.frames.align import frames_at
from roadproof.routes.reading import dataset
from tests.tracks import as_csv, as_gpx, build, drive, study_text, write
from warehouse.steps import Blocked

FRAMES = {"files": "frames"}


def fleet(home, routes=None, time=None, **keys):
    """Seven routes, of which the newest, `trip6`, is sealed and the one before it validates."""
    routes = {f"trip{n}": drive(n) for n in range(7)} | (routes or {})
    written = {"time": time} if time else {}
    write(home.root, {f"data/{name}.csv": as_csv(rows, **written) for name, rows in routes.items()})
    write(home.studies, {"fleet.yaml": study_text(**keys)})


def film(home, *numbers):
    for number in numbers:
        (folder := home.root / "frames" / f"trip{number}").mkdir(parents=True)
        for t in drive(number)[1::6, 0]:
            Image.new("RGB", (8, 8), int(t) % 2**24).save(folder / f"{t:.0f}.png")


def parts_of_routes(home):
    found = {}
    for anchor, part in home.parts("fleet").items():
        found.setdefault(anchor.rpartition("@")[0], set()).add(part)
    return found


def faulty(number):
    rows = drive(number, 120)
    rows[10, 0] -= 1
    rows[20, 0] -= 5
    rows[30, 2] += 0.1
    rows[70:, 0] += 400
    rows[100, 1:] = 0
    return rows


def test_faults_of_sealed_routes_are_counted_and_only_unsealed_ones_are_shown(home):
    copies = {"trip6 copy": faulty(6), "trip1 copy": drive(1)}
    fleet(home, {"trip2": faulty(2), "trip6": faulty(6), **copies}, frames=FRAMES)
    film(home, 0, 6)
    (home.root / "data/trip6.csv").rename(home.root / "data/a trip6.csv")
    (home.root / "frames/trip6").rename(home.root / "frames/a trip6")
    write(home.root / "frames", {"a trip6/1700518401.jpg": "no picture"})
    query = build(home, "routes")
    told = dict(query("SELECT code, string_agg(message) FROM findings GROUP BY ALL"))
    assert told["duplicate_tracks"].startswith("2 of 9 routes")
    for code in ("equal_times", "backward_times", "gps_jumps", "track_gaps"):
        assert told[code].startswith("3 of 9 routes")
        assert told[code].endswith("Among the unsealed: trip2.")
    assert told["unusable_fixes"].endswith("Among the unsealed: trip2.csv.")
    assert told["unusable_frames"].startswith("1 of 31 frames")
    assert "5 of 9 routes have none" in told["missing_frames"]
    assert query("SELECT route, part FROM routes WHERE part <> 'train'") == [
        ("trip5", "validation")
    ]
    assert "trip6" not in repr([query(f"FROM {table}") for (table,) in query("SHOW TABLES")])


@pytest.mark.parametrize("clock", ["unix", "undated"])
def test_what_comes_later_of_a_sealed_route_is_sealed_under_any_name(home, clock):
    fleet(home, time=str, track={"clock": clock})
    before = build(home, "routes")("FROM route_hashes")
    [sealed] = [route for route, parts in parts_of_routes(home).items() if parts == {"holdout"}]
    rows = drive(int(sealed[-1]))
    longer = np.concatenate([rows, rows[-1] + np.outer(np.arange(1, 30), [1, 1e-4, 0])])
    arrivals = {"data/0.csv": as_csv(rows[20:].round(6) - [9 * 86_400, 0, 0], str)}
    (home.root / "data" / f"{sealed}.csv").unlink()
    write(home.root, arrivals | {"data/renamed.csv": as_csv(longer, str)})
    query = build(home, "routes")
    assert parts_of_routes(home)["0"] == parts_of_routes(home)["renamed"] == {"holdout"}
    assert all(len(parts) == 1 for parts in parts_of_routes(home).values())
    assert not set(before[0]) & set(query("FROM route_hashes")[0])
    assert bool(query("FROM findings WHERE code = 'undated_split'")) == (clock == "undated")


def test_a_logger_that_hides_its_stops_shows_in_the_reporter_audit(home):
    for number in range(24):
        rows, quiet = drive(number, 300), number % 2
        moving = np.abs(np.gradient(rows[:, 1:], axis=0)).max(axis=1) > 2e-5
        rows = rows[moving] if quiet else rows
        write(home.root / "data", {f"{number}.gpx": as_gpx([rows], creator=f"unit {quiet}")})
    attributes = {"device": {"gpx": "creator"}}
    write(home.studies, {"fleet.yaml": study_text(attributes=attributes)})
    [(paused,)] = build(home, "routes")("SELECT message FROM findings WHERE code = 'device_pauses'")
    assert "routes of unit 1, but on 0 of 10 routes of unit 0" in paused
    hiding = study_text(attributes=attributes, labels={"longest_pause_s": 10})
    write(home.studies, {"fleet.yaml": hiding})
    [(message,)] = build(home, "reporter")("SELECT message FROM findings")
    assert "The label tracks device" in message
    assert "stop" in message


def test_sound_inputs_and_frames_clear_the_causal_audit_in_every_part(home):
    fleet(home, frames=FRAMES)
    film(home, 0, 5, 6)
    build(home, "clearance")
    rows = build(home, "causal_audit")("SELECT part, cause, checked > 0, changed FROM causal_audit")
    parts = "train", "validation", "holdout"
    assert rows == [(part, cause, True, 0) for cause in ("inputs", "frames") for part in parts]


def test_a_heading_from_the_future_and_a_late_frame_block_training(home, monkeypatch):
    def with_a_fallback(path, rows, labelling, sound=anchors.telemetry):
        fields, ahead = sound(path, rows, labelling), path.at(rows, 4) - path.at(rows, 0)
        fallback = np.nan_to_num(np.sin(np.angle(ahead)))
        known = fields["heading_unknown"] == 0
        return fields | {"heading_sin": np.where(known, fields["heading_sin"], fallback)}

    def nearest(index, routes, t, frames):
        return frames_at(index, routes, pc.add(t, 2), frames)

    monkeypatch.setattr(anchors, "telemetry", with_a_fallback)
    monkeypatch.setattr(dataset, "frames_at", nearest)
    fleet(home, frames=FRAMES)
    film(home, 0)
    with pytest.raises(Blocked, match=r"\(heading_sin\): \d+ in train.*\(frame_3\): 1\d in train"):
        build(home, "clearance")
    published = build(home, "causal_audit")("SELECT code, severity FROM findings")
    assert published == [("future_input", "blocking"), ("future_frame", "blocking")]


def test_a_change_to_a_side_table_or_a_frame_is_read(home):
    fleet(home, frames=FRAMES, attributes={"city": {"table": "cities.csv"}})
    write(home.root, {"cities.csv": "route,city\ntrip0,Oslo\n"})
    film(home, 0)
    seen = "SELECT max(city), count(DISTINCT route) FILTER (frame_3 IS NOT NULL) FROM extracted"
    assert build(home, "raw")(seen) == [("Oslo", 1)]
    write(home.root, {"cities.csv": "route,city\ntrip0,Bergen\n"})
    assert build(home, "raw")(seen) == [("Bergen", 1)]
    film(home, 1)
    assert build(home, "raw")(seen) == [("Bergen", 2)]
