"""Each reader of users' tables gives, for every form of a simulated table, what the table says."""

from datetime import UTC, datetime

import numpy as np
import pytest
import yaml
from PIL import Image

from roadproof.evaluation.predictions_file import read_predictions
from roadproof.narratives.diagrams.locations import Leg, read_locations
from roadproof.records.labels import Class, label_sql
from roadproof.records.new_records import read_new_records
from roadproof.routes.frames.index import index_frames
from roadproof.routes.frames.settings import Frames
from roadproof.sql import connect
from roadproof.study.loading import parse_study
from tests import tracks
from tests.forms import CHOICES, Label, forms

FORMS = forms(8)
START = 1_706_702_400  # 31 January 2024

every_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: form.encoding)


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def scored(folder, study, path, query, related=None):
    with connect() as con:
        names = list(study.columns)
        read_new_records(con, study, names, names, path, related or {}, folder)
        return con.execute(f"SELECT {query} FROM extracted ORDER BY source_line").fetchall()


def study_of(**keys):
    return parse_study(yaml.safe_dump({"source": {"files": "data"}, "id": "id"} | keys))


def test_the_forms_make_every_choice():
    for name, choices in CHOICES.items():
        assert all(any(getattr(form, name) == one for form in FORMS) for one in choices)


@every_form
def test_a_file_to_score_and_its_child_table(tmp_path, form):
    crashes = [
        ["007", moment(START), 0.5, 15, Label("Léger")],
        ["4e+05", moment(START + 86_400), 1234.25, -1, None],
        ["12", None, None, 3, Label("Mortel")],
    ]
    people = [["4e+05", 1, 61.5], ["007", 1, 30.5], ["4e+05", 2, None], [12, 1, -1]]
    study = study_of(
        columns={"km": "number", "surface": {"type": "category", "missing": [-1]}},
        date="day",
        target="hurt",
        experiments={"main": {"features": ["km"]}},
        related={
            "people": {
                "source": {"files": "people"},
                "id": "person",
                "columns": {"age": {"type": "number", "missing": [-1]}},
                "aggregates": {"people": {"count": "true"}, "oldest": {"max": "age"}},
            }
        },
    )
    path, _ = form.save(tmp_path, ["id", "day", "km", "surface", "hurt"], crashes)
    child, _ = form.save(tmp_path, ["id", "person", "age"], people, "people")
    query = "id, day, km, surface, lower(hurt), people, oldest"
    assert scored(tmp_path, study, path, query, {"people": [child]}) == [
        ("007", moment(START), 0.5, "15", "léger", 1, 30.5),
        ("4e+05", moment(START + 86_400), 1234.25, None, None, 2, 61.5),
        ("12", None, None, "3", "mortel", 1, None),
    ]


@every_form
def test_a_label_sheet(tmp_path, form):
    story = 'V1, "arrêté" at a light;\nwas struck from behind by V2.'
    rows = [
        [story, "007", Label("Rear end"), "Main St"],
        [None, "008", Label("T-bone"), None],
        [story, "009", None, None],
    ]
    study = study_of(kind="narratives", text="story", target="call", location="place")
    classes = [Class(name, values, False) for name, values in study.target.classes.items()]
    path, _ = form.save(tmp_path, ["story", "id", "call", "place"], rows)
    assert scored(
        tmp_path, study, path, f"story, id, {label_sql(study.target, classes)}, place"
    ) == [
        (story, "007", "rear_end", "Main St"),
        (None, "008", "side_impact", None),
        (story, "009", None, None),
    ]


@every_form
def test_a_table_of_locations(tmp_path, form):
    rows = [["Côte & Oak", None, "Côte", 12.5], ["Côte & Oak", None, None, 180]]
    path, _ = form.save(tmp_path, ["location", "aliases", "street", "bearing"], rows)
    [found] = read_locations(path)
    assert (found.aliases, found.legs) == ((), (Leg("Côte", 12.5), Leg("", 180)))


@every_form
def test_a_predictions_file(tmp_path, form):
    rows = [
        [Label("Léger"), None, 0.75, 0.25, Label("Québec"), 0.5],
        [15, None, 0.125, 0.875, Label("Laval"), 1234.5],
        *[[15, None, 1, 0, Label("Québec"), 2]] * 3,
    ]
    path, _ = form.save(
        tmp_path, ["label", "prediction", "p_Léger", "p_15", "group", "weight"], rows
    )
    read = read_predictions(path, focus="léger").judged
    assert (read.y.tolist(), read.predicted.tolist()) == ([0, 1, 1, 1, 1], [0, 1, 0, 0, 0])
    assert read.proba.tolist() == [row[2:4] for row in rows]
    assert (read.group.tolist(), read.focus) == ([1, 0, 1, 1, 1], 0)
    assert read.weight.tolist() == [row[5] for row in rows]


@every_form
def test_tracks_and_their_side_table(tmp_path, form):
    drive = tracks.drive(0, 45)
    rows = [[route, moment(t), x, y] for route in (15, "007") for t, x, y in drive.tolist()]
    rows += [[None, *rows[0][1:]], [15, moment(drive[-1, 0] + 1), None, None]]
    form.save(tmp_path / "data", ["trip", "time", "longitude", "latitude"], rows)
    about = [[15, Label("Day"), 1], [7, None, 2]]
    side, _ = form.save(tmp_path, ["route", "light", "van"], about, "about")
    attributes = {name: {"table": side.name} for name in ("light", "van")}
    read = tracks.read(tmp_path, {}, track={"route": "trip"}, attributes=attributes)
    fixes = np.column_stack([read.fixes[name] for name in "txy"])
    np.testing.assert_array_equal(fixes, [*drive, *drive])
    told = read.routes.select(["route", "van", "light"]).to_pylist()
    assert [str([*row.values()]).lower() for row in told] == [
        "['007', '2', none]",
        "['15', '1', 'day']",
    ]


@every_form
def test_a_table_of_frames(tmp_path, form):
    (tmp_path / "frames").mkdir()
    for name in "éab":
        Image.new("RGB", (8, 8)).save(tmp_path / "frames" / f"{name}.png")
    rows = [[Label(f"{name}.png"), 15, moment(START + at)] for at, name in enumerate("éab")]
    path, _ = form.save(tmp_path, ["file", "route", "time"], rows)
    frames = Frames(files="frames", table={"files": path.name})
    index = index_frames(frames, tmp_path, {"15": (START, START + 9)}, tmp_path / "scratch")
    assert index.select(["file", "t", "problem"]).to_pylist() == [
        {"file": f"frames/{name}.png", "t": START + at, "problem": None}
        for at, name in enumerate("éab")
    ]
