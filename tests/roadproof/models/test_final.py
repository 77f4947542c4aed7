import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from roadproof.errors import RoadproofError
from roadproof.metrics.selective import risk_coverage
from roadproof.models.calibration import Calibration
from roadproof.models.final import assess, finalise
from roadproof.models.folds import partition
from roadproof.models.model import Model
from roadproof.models.review import doubts
from roadproof.models.search import search_family
from roadproof.models.settings import Modelling
from roadproof.models.thresholds import Prediction, Thresholds

MODELLING = Modelling(trials=3)


def build(examples):
    search = search_family(examples, "lightgbm", MODELLING, 0)
    return search, finalise(examples, search, MODELLING, 0)


@pytest.fixture(scope="module")
def built(crashes):
    return crashes(dated=True), *build(crashes(dated=True))


def relabelled(examples, rows):
    y = examples.y.copy()
    y[rows] = 1 - y[rows]
    return replace(examples, y=y)


def test_calibration_records_reach_only_the_calibrator_and_thresholds(built):
    examples, search, final = built
    other_search, other = build(relabelled(examples, partition(examples, MODELLING, 0).calibration))
    np.testing.assert_array_equal(other_search.predictions, search.predictions)
    before, after = final.model.to_files(), other.model.to_files()
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"calibration.json", "thresholds.json"}


def test_no_label_reaches_its_own_confirmation(built):
    examples, _, final = built
    rows = final.confirmation.rows
    day = examples.cluster[rows] == examples.cluster[rows[0]]
    _, other = build(relabelled(examples, rows[day]))
    np.testing.assert_array_equal(other.confirmation.proba[day], final.confirmation.proba[day])
    assert (other.confirmation.proba[~day] != final.confirmation.proba[~day]).any()


def test_no_selection_label_reaches_an_encoder_or_estimator_that_scores_it(built):
    examples, search, _ = built
    first, second = (
        search_family(one, "logistic", Modelling(trials=1), 0).predictions
        for one in (examples, relabelled(examples, search.rows))
    )
    np.testing.assert_array_equal(first, second)


def test_only_figures_used_for_selection_are_marked_optimistic(built):
    examples, search, final = built
    marks = {name: one.optimistic for name, one in final.assessments.items()}
    assert marks == {"selected": True, "majority": False, "class_shares": False}
    assert assess(examples, search, MODELLING, 0).optimistic
    assert not final.confirmation.optimistic
    assert not set(final.confirmation.rows) & set(search.rows)


def test_the_baselines_follow_the_training_shares(built):
    model = built[2].model
    trivial = model.baselines(20_000, 0)
    assert set(trivial["majority"].predicted) == {0}
    assert trivial["class_shares"].predicted.mean() == pytest.approx(model.shares[1], abs=0.01)


def test_a_model_holds_no_record_id_and_refuses_another_format(built):
    files = built[2].model.to_files()
    assert not any(b"crash-" in content for content in files.values())
    newer = json.dumps(json.loads(files["model.json"]) | {"format": 99}).encode()
    with pytest.raises(RoadproofError, match="format 99"):
        Model.from_files(files | {"model.json": newer})


def test_a_model_scores_no_records_and_names_a_missing_field(built):
    examples, _, final = built
    assert final.model.predict(examples.fields.slice(0, 0)).proba.shape == (0, 2)
    with pytest.raises(RoadproofError, match="lack town"):
        final.model.predict(examples.fields.drop_columns("town"))


@pytest.mark.parametrize("classes", [2, 4])
def test_calibration_undoes_a_known_distortion_but_not_on_a_few_records(classes):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(40_000, classes))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    distorted = softmax(1.6 * logits + np.arange(classes) / 2, axis=1)
    mended = Calibration.fit(distorted, y).apply(distorted)
    assert np.abs(mended - softmax(logits, axis=1)).mean() < 0.004
    assert Calibration.fit(distorted[:5], y[:5]).scale == pytest.approx(1, abs=0.15)


def decided(proba, **section):
    return Thresholds.fit(proba, ("slight", "fatal"), 1, Modelling(**section)).apply(proba)


def test_costs_budgets_and_abstention_set_the_expected_thresholds():
    p = np.arange(100) / 250 + 0.002
    proba = np.column_stack([1 - p, p])
    assert not decided(proba).predicted.any()
    costly = decided(proba, decision={"costs": {"fatal": {"slight": 9}}})
    np.testing.assert_array_equal(costly.predicted, p > 0.1)
    assert decided(proba, decision={"flag": 0.2}).predicted.tolist() == [0] * 80 + [1] * 20
    assert decided(proba).abstained.tolist() == [False] * 95 + [True] * 5
    assert not decided(proba, abstain={"share": 0}).abstained.any()
    np.testing.assert_array_equal(decided(proba, abstain={"below": 0.7}).abstained, p > 0.3)


def test_a_cost_for_an_unknown_class_is_refused():
    with pytest.raises(RoadproofError, match="'Fatal'; the classes are slight, fatal"):
        decided(np.eye(2), decision={"costs": {"Fatal": {"slight": 9}}})


def test_risk_coverage_keeps_the_records_that_abstention_keeps():
    p = np.arange(100) / 250 + 0.002
    proba, section = np.column_stack([1 - p, p]), {"costs": {"fatal": {"slight": 9}}}
    made = decided(proba, decision=section, abstain={"below": 0.7})
    [point] = risk_coverage(np.zeros(100, int), proba, predicted=made.predicted, thresholds=[0.7])
    assert point.rows == (~made.abstained).sum()
    assert point.accuracy == pytest.approx((made.predicted[~made.abstained] == 0).mean())


def test_review_ranks_surprising_labels_and_does_not_doubt_a_class_for_being_rare(crashes):
    examples = replace(crashes(7), y=np.array([1, 1, 1, 1, 1, 0, 0]))
    p = np.array([0.05, 0.06, 0.07, 0.002, 0.001, 0.4, 0.01])
    prediction = Prediction(np.column_stack([1 - p, p]), np.zeros(7, int), p == 0.4)
    assert [
        (one.record_id, one.reason, one.rank) for one in doubts(examples, np.arange(7), prediction)
    ] == [
        ("crash-00004", "likely_label_error", 1),
        ("crash-00003", "likely_label_error", 2),
        ("crash-00005", "abstained", 1),
    ]
