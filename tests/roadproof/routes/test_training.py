import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.metrics import f1_score

from roadproof.errors import RoadproofError
from roadproof.examples import Examples
from roadproof.routes.anchors import anchors
from roadproof.routes.forecaster import Forecaster
from roadproof.routes.frames.settings import SLOTS
from roadproof.routes.judging import Terms
from roadproof.routes.model import RouteModel
from roadproof.routes.settings import FIELDS, GROUP, MANOEUVRES, Labelling, RouteModelling
from roadproof.routes.training import train

ROUTES = 20
DEFAULTS = RouteModelling()


@pytest.fixture(scope="module")
def examples(drive, tracks_from):
    """A route an hour, newest first, round one corner. Four in five then turn right."""
    rng, routes = np.random.default_rng(0), []
    for number in range(ROUTES):
        speed, bearing = rng.uniform(9, 11), 90 if number % 5 else 270
        legs = (500 / speed, speed, 0), (25, speed, bearing), (10, 0, 0)
        fixes = drive(*legs, start=1.7e9 - 3600 * number)[rng.integers(15) :]
        routes.append(fixes + rng.normal(0, [0, 0.3, 0.3], fixes.shape))
    tracks = tracks_from(*routes)
    rows = anchors(tracks, Labelling()).filter(pc.field("manoeuvre").is_valid())
    route = tracks.route[rows["fix"]]
    fields = rows.select(FIELDS).append_column(GROUP, pa.array(tracks.names).take(route))
    y = pc.index_in(rows["manoeuvre"], pa.array(MANOEUVRES)).to_numpy().astype(np.int64)
    return Examples(rows["fix"], fields, y, MANOEUVRES, 2, route, route < 3)


@pytest.fixture(scope="module")
def trained(examples):
    return train(examples, DEFAULTS, 0)


def with_columns(examples, **columns):
    fields = {name: examples.fields[name] for name in examples.fields.column_names}
    return replace(examples, fields=pa.table(fields | columns))


def test_the_newest_training_routes_calibrate(examples, trained):
    assert set(examples.cluster[trained.calibration]) == {3, 4}
    assert (trained.validation == examples.validation).all()
    assert trained.training_rows == (examples.cluster > 4).sum()


def test_telemetry_beats_the_rules(examples, trained):
    y = examples.y[trained.validation]
    said = trained.model.contenders(examples.fields.filter(trained.validation))
    f1 = {name: f1_score(y, one.predicted, average="macro") for name, one in said.items()}
    assert list(said) == ["selected", "majority", "persistence", "telemetry"]
    assert f1["selected"] > max(f1["majority"], f1["persistence"]) + 0.2
    assert np.isin(said["selected"].predicted, examples.y).all()


def test_calibration_labels_change_nothing_but_the_temperature(examples, trained):
    wrong = np.where(trained.calibration, 0, examples.y)
    other = train(replace(examples, y=wrong), DEFAULTS, 0).model
    assert other.to_files()["telemetry.txt"] == trained.model.to_files()["telemetry.txt"]
    assert other.about.decisions != trained.model.about.decisions


def test_validation_routes_recall_no_label_but_those_of_training_routes(examples, trained):
    history, rows = trained.model.history, examples.fields.filter(trained.validation)
    wrong = np.where(history.rank < history.training_routes, history.y, 1).astype(np.int8)
    other = replace(trained.model, history=replace(history, y=wrong))
    assert (other.predict(rows).proba == trained.model.predict(rows).proba).all()
    renamed = rows.drop_columns(GROUP).append_column(GROUP, pa.repeat("new", len(rows)))
    assert (other.predict(renamed).proba != trained.model.predict(renamed).proba).any()


def test_the_files_are_repeatable_and_forecast_each_row_alike_in_any_company(examples, trained):
    files = trained.model.to_files()
    assert files == train(examples, DEFAULTS, 0).model.to_files()
    assert not any(b"route 1" in content for content in files.values())
    rows = examples.fields.select(json.loads(files["model.json"])["fields"])
    whole, loaded = trained.model.predict(rows), RouteModel.from_files(files)
    for some in (np.arange(len(rows))[::-7], np.arange(0)):
        said = loaded.predict(rows.take(some))
        assert (said.proba == whole.proba[some]).all()
        assert (said.predicted == whole.predicted[some]).all()


def test_undated_routes_without_a_validation_part_are_dealt_by_the_seed(examples):
    undated = with_columns(examples, dated=np.zeros(len(examples)))
    undated = replace(undated, validation=np.zeros(len(examples), bool))
    first, second = (train(undated, DEFAULTS, seed) for seed in (0, 1))
    parts = [set(examples.cluster[rows]) for rows in (first.fitted, first.calibration)]
    parts.append(set(examples.cluster[first.validation]))
    assert [len(part) for part in parts] == [15, 2, 3]
    assert (first.validation != second.validation).any()


def test_one_row_of_one_class_in_each_of_three_routes_is_enough_and_two_are_not(examples):
    few = examples.take(np.unique(examples.cluster, return_index=True)[1][-3:])
    assert (train(few, DEFAULTS, 0).model.predict(few.fields).predicted == few.y).all()
    with pytest.raises(RoadproofError, match="labelled rows: 2"):
        train(few.take(np.arange(2)), DEFAULTS, 0)


def test_a_network_cannot_be_asked_for_without_frames(examples):
    with pytest.raises(RoadproofError, match="`fusion` reads road frames"):
        train(examples, RouteModelling(model="fusion"), 0)


def test_frames_that_show_the_turn_get_a_network_selected_and_frozen(examples):
    def embed(references):
        return np.eye(5, dtype=np.float32)[[int(one[0]) for one in references.to_pylist()]]

    shown = pa.array(
        [f"{label} {row}" if row % 20 else None for row, label in enumerate(examples.y)]
    )
    framed = with_columns(examples, **dict.fromkeys(SLOTS, shown))
    made = train(framed, DEFAULTS, 0, embed)
    files, rows = made.model.to_files(), framed.fields.filter(made.validation)
    said = RouteModel.from_files(files, embed).contenders(rows)
    assert list(said)[3:] == ["telemetry", "one_frame", "three_frames", "fusion"]
    assert made.model.family in made.model.networks
    assert f"{made.model.family} has the best" in made.selection
    assert (said["selected"].proba == made.model.predict(rows).proba).all()
    blind = rows[SLOTS[-1]].is_null().to_numpy()
    same = (said["fusion"].proba == said["telemetry"].proba).all(axis=1)
    assert blind.any()
    assert (same == blind).all()
    assert (said["fusion"].predicted == said["telemetry"].predicted)[blind].all()
    with pytest.raises(RoadproofError, match="reads road frames"):
        RouteModel.from_files(files).predict(rows)


def test_an_attribute_that_few_sealed_routes_share_is_not_shown(examples, trained):
    driver = pa.array(np.where(examples.cluster == 0, "Ana", "others"))
    terms = Terms(attributes=["driver"], clip_s=22, abstain_below=0.45, resamples=20)
    rows = with_columns(examples, driver=driver).take(np.flatnonzero(examples.cluster < 6))
    contest = Forecaster(trained.model, terms).contest(rows)
    shown = {
        part: set(contest.tables(part, 0)["attribute_scores"]["attribute_value"].to_pylist())
        for part in ("validation", "holdout")
    }
    assert shown == {"validation": {"Ana", "others"}, "holdout": {"others"}}


def test_training_without_frames_does_not_import_torch(examples):
    code = """if True:
        import pickle, sys
        from roadproof.routes.training import train
        train(*pickle.load(sys.stdin.buffer))
        assert "torch" not in sys.modules"""
    given = pickle.dumps((examples, DEFAULTS, 0))
    assert subprocess.run([sys.executable, "-c", code], input=given, check=False).returncode == 0
