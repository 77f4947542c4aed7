from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.metrics.scores import point_score
from roadproof.models.families.lightgbm import LightGBM, average
from roadproof.models.family import Watch, family_named
from roadproof.models.features import fit_features
from roadproof.models.final import finalise
from roadproof.models.model import Model
from roadproof.models.search import search_family
from roadproof.models.settings import FAMILIES, Modelling

QUICK = Modelling(trials=2, folds=2)


def shipped(examples, family, modelling=QUICK):
    return finalise(examples, search_family(examples, family, modelling, 0), modelling, 0)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("family", FAMILIES[1:])
def test_each_family_learns_and_survives_its_files(crashes, family, classes):
    examples, new = crashes(700, classes, dated=True), crashes(1000, classes, seed=1)
    search = search_family(examples, family, QUICK, 0)
    assert search.trials[0].parameters == "{}"
    model = finalise(examples, search, QUICK, 0).model
    proba = model.predict(new.fields).proba
    assert point_score("roc_auc", new.y, proba, new.focus) > 0.68
    files = model.to_files()
    np.testing.assert_array_equal(Model.from_files(files).predict(new.fields).proba, proba)
    assert finalise(examples, search, QUICK, 0).model.to_files() == files


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_copes_with_tiny_data_a_lone_record_and_useless_features(crashes, family):
    examples = crashes(30, 3)
    y = np.where(np.arange(30) == 0, 1, 2 * (examples.y > 0))
    fields = examples.fields.append_column("blank", pa.nulls(30, pa.float64()))
    fields = fields.append_column("absurd", pa.array([1e300, -1e300, float("inf")] * 10))
    final = shipped(replace(examples, y=y, fields=fields), family)
    assert any("'serious' has 1 of 30" in warning for warning in final.warnings)
    np.testing.assert_allclose(final.model.predict(fields).proba.sum(axis=1), 1)


@pytest.mark.parametrize("family", ["logistic", "random_forest", "xgboost", "catboost", "lightgbm"])
def test_files_do_not_depend_on_the_thread_count(crashes, monkeypatch, family):
    _, design = fit_features(crashes(4000), [], 0)
    kind, files = family_named(family), []
    parameters = dict(zip(kind.space, kind.starts[0], strict=True))
    if family not in ("logistic", "random_forest"):
        parameters["rounds"] = 3
    for threads in (1, 2):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        assert kind(design).threads == threads
        files.append(kind(design).fit(parameters, 0).to_files())
    assert files[0] == files[1]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_merged_booster_gives_the_mean_score_and_shap_values(crashes, classes):
    _, design = fit_features(crashes(classes=classes), [], 0)
    boosters = [LightGBM(design).fit({"rounds": n, "num_leaves": n}, 0).booster for n in (3, 7)]
    merged = lgb.Booster(model_str=average(boosters))
    for output in ({"raw_score": True}, {"pred_contrib": True}):
        mean = np.mean([booster.predict(design.x, **output) for booster in boosters], axis=0)
        np.testing.assert_allclose(merged.predict(design.x, **output), mean, atol=1e-12)


def test_the_stored_forest_votes_as_scikit_learn_does(crashes):
    from sklearn.ensemble import RandomForestClassifier

    _, design = fit_features(crashes(300, 3), [], 0)
    family = family_named("random_forest")(design)
    expected = (
        RandomForestClassifier(random_state=0).fit(family.x, design.y).predict_proba(family.x)
    )
    np.testing.assert_allclose(family.fit({}, 0).predict(design.x), expected, atol=3e-4)


def test_a_flag_that_is_seldom_set_survives_dense_encoding(crashes):
    examples = replace(crashes(), fields=pa.table({"ice": np.arange(1200) < 2}))
    _, design = fit_features(examples, [], 0)
    encoded = family_named("logistic")(design).x[:, 0]
    assert encoded[0] > 2 > 0.1 > abs(encoded[2])


def test_a_watch_stops_a_stalled_fit_and_one_that_cannot_catch_its_rival():
    def rounds_run(watch, losses):
        return next((n for n, loss in enumerate(losses, 1) if watch.stop(loss, 2)), None)

    stalled, slow = Watch(), [1 - 0.01 * step for step in range(9)]
    assert (rounds_run(stalled, [3, 2, 1, 1.5, 1.2, 0.1]), stalled.best_round) == (5, 3)
    assert rounds_run(Watch(rival=0.5), slow) == 3
    assert rounds_run(Watch(rival=0.96), slow) is None


def test_a_missing_library_is_named():
    with pytest.raises(RoadproofError, match="needs the module"):
        family_named("absent")
