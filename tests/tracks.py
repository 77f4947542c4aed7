"""Simulated drives, written as users' track files."""

from datetime import UTC, datetime

import numpy as np
import yaml

from assets.tracks import track_steps
from roadproof.routes.reading.dataset import read_dataset
from roadproof.routes.reading.inputs import Inputs
from roadproof.study.loading import load_study, parse_study
from warehouse.store import Store

START = 1_700_000_000
DAY = 86_400


def drive(number, seconds=90):
    """Rows of unix time, longitude and latitude, once a second on day `number`. It turns and stops."""
    rng = np.random.default_rng(number)
    legs = -(-seconds // 15)
    speed = np.repeat(rng.choice([0, 9, 12, 14], legs) * (np.arange(legs) > 0), 15)[:seconds]
    speed = np.where(np.arange(seconds) < 15, 10, speed)
    heading = np.repeat(rng.choice([-1, 0, 1], legs).cumsum(), 15)[:seconds] * np.pi / 2
    place = (speed * np.exp(1j * heading)).cumsum() + rng.normal(0, 0.1, (seconds, 2)) @ [1, 1j]
    place += rng.uniform(0, 3000, 2) @ [1, 1j]
    latitude = 49.3 + place.imag / 111_200
    longitude = 8.5 + place.real / 111_200 / np.cos(np.radians(49.3))
    return np.column_stack([START + DAY * number + np.arange(seconds), longitude, latitude]).round(
        7
    )


def stamp(seconds, form="%Y-%m-%dT%H:%M:%SZ", zone=UTC):
    return datetime.fromtimestamp(seconds, zone).strftime(form)


def as_csv(rows, time=stamp, header="time,longitude,latitude\n", prefix=""):
    return header + "".join(f"{prefix}{time(t)},{x:.7f},{y:.7f}\n" for t, x, y in rows)


def as_gpx(*tracks, version="1.1", about="", decimals=7, creator="Logger", time=stamp):
    """Each track is a list of segments. It is all on one line."""

    def segment(rows):
        points = (
            f'<trkpt lat="{y:.{decimals}f}" lon="{x:.{decimals}f}"><ele>1</ele>'
            f"<time>{time(t)}</time></trkpt>"
            for t, x, y in rows
        )
        return f"<trkseg>{''.join(points)}</trkseg>"

    body = "".join(
        f"<trk><name>Track {n}</name>{''.join(map(segment, track))}</trk>"
        for n, track in enumerate(tracks, 1)
    )
    space = f"http://www.topografix.com/GPX/{version.replace('.', '/')}"
    opening = f'<gpx version="{version}" creator="{creator}" xmlns="{space}">'
    return f'<?xml version="1.0" encoding="UTF-8"?>{opening}{about}{body}</gpx>'


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def study_text(**keys):
    return yaml.safe_dump({"kind": "routes", "source": {"files": ["data"]}} | keys)


def read(root, files, **keys):
    """Write these files under `data`, and read them as a study with these keys would."""
    write(root / "data", files)
    return dataset_of(root, parse_study(study_text(**keys)))


def dataset_of(root, study):
    inputs = Inputs(study.source, study.track, study.attributes, study.frames)
    return read_dataset(inputs, inputs.locate(root, root / "vault"), study.labels, root)


def build(home, step, name="fleet"):
    """Build one of the track steps and its ancestors, and return a reader of its tables."""
    import duckdb

    steps = {one.name: one for one in track_steps(load_study(home.study_file(name)))}
    store = Store(home, name, custody=True)
    for one in (*steps[step].needs, steps[step]):
        store.build(one)

    def query(sql):
        with duckdb.connect(store.path(steps[step]), read_only=True) as con:
            return con.execute(sql).fetchall()

    return query
