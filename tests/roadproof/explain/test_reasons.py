import datetime

import numpy as np
import pyarrow as pa
import pytest

from roadproof.examples import Examples
from roadproof.explain.development import development_contributions
from roadproof.explain.place import place_fields
from roadproof.explain.reasons import contributions, importances, reasons_in_words, top_reasons
from roadproof.models.final import finalise
from roadproof.models.folds import partition
from roadproof.models.search import search_family
from roadproof.models.settings import Modelling
from roadproof.study.columns import Column
from roadproof.study.table import TableExperiment

SETTINGS = Modelling(trials=1, folds=2, derived=[{"rate": ["road", "light"]}])
COLUMNS = {
    "road": Column(type="category"),
    "light": Column(type="category", description="Light", codes={"N": "night"}),
    "at": Column(type="datetime"),
}


def fitted(classes, focus, n=700):
    """Simulated crashes in which night raises the chance of class 0."""
    rng = np.random.default_rng(0)
    light, hours = rng.choice(["D", "N"], n), rng.integers(9000, size=n).tolist()
    at = [datetime.datetime(2020, 1, 1) + datetime.timedelta(hours=hour) for hour in hours]
    fields = pa.table({"road": rng.integers(80, size=n).astype(str), "light": light, "at": at})
    y = np.where(rng.random(n) < 0.1 + 0.7 * (light == "N"), 0, rng.integers(1, classes, n))
    ids, names = pa.array(np.arange(n).astype(str)), tuple("abc"[:classes])
    examples = Examples(ids, fields, y, names, focus, np.arange(n), np.zeros(n, bool))
    search = search_family(examples, "lightgbm", SETTINGS.search_settings(), 0)
    return examples, finalise(examples, search, SETTINGS, 0).model


@pytest.mark.parametrize(("classes", "focus"), [(2, 0), (2, 1), (3, 0)])
def test_fields_add_up_to_the_uncalibrated_log_odds_of_the_focus_class(classes, focus):
    examples, model = fitted(classes, focus)
    values = contributions(model, examples.fields)
    logs = np.log(model.estimator.predict(model.features.matrix(examples.fields)))
    odds = logs[:, focus] - np.delete(logs, focus, axis=1).mean(axis=1)
    assert len(model.features.inputs) > values.shape[1] == 3
    assert np.ptp(odds - values.sum(axis=1)) < 1e-9
    night = np.array(examples.fields["light"]) == "N"
    assert (values[night, 1].mean() > 0) == (focus == 0)
    assert reasons_in_words(model, examples.fields[:0], COLUMNS).to_pylist() == []


def test_a_fitted_record_is_not_explained_by_its_own_label():
    examples, model = fitted(2, 0)
    parts = partition(examples, SETTINGS, 0)

    def both(rows):
        as_new = contributions(model, examples.fields.take(rows))
        return as_new, development_contributions(model, examples, rows, parts, SETTINGS, 0)

    np.testing.assert_array_equal(*both(parts.calibration))
    assert not np.allclose(*both(parts.fitting))


def test_reasons_are_the_largest_either_way_in_the_codebooks_words():
    fields = pa.table({"road": ["<b>", None], "light": ["n", "D"], "at": [None, None]})
    values = np.array([[0.1, -0.5, 0.0], [0.3, 0.0, 0.0]])
    reasons = top_reasons(list(COLUMNS), values, fields, COLUMNS).to_pylist()
    assert [tuple(row.values()) for row in reasons] == [
        (0, 1, "light", "night", -0.5),
        (0, 2, "road", "<b>", 0.1),
        (1, 1, "road", "blank", 0.3),
    ]


def test_a_blocks_fields_are_added_before_their_size_is_taken():
    values = np.array([[1.0, -1.0, 0.5], [-3.0, 3.0, -0.5]])
    rows = importances(["x", "y", "z"], values, {"where": ["x", "y"], "else": ["z"]}, {"x", "y"})
    assert [(row.name, row.importance, row.place) for row in rows] == [
        *[("x", 2, True), ("y", 2, True), ("z", 0.5, False)],
        *[("else", 0.5, False), ("where", 0, True)],
    ]


def test_place_is_a_named_block_a_coordinate_or_a_declared_rate():
    features = {"Crash location": ["town"], "other": ["Start_Lat", "road", "plate", "long_load"]}
    experiment = TableExperiment(features=features, models={"derived": [{"rate": ["road"]}]})
    assert place_fields(experiment) == {"town", "Start_Lat", "road"}
