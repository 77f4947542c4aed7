import subprocess
import sys

import pytest
from pydantic import ValidationError

from roadproof.models.settings import FAMILIES, Modelling, primary_metric

FEATURES = {"road": "category", "km": "number", "when": "datetime"}


def test_thresholds_are_not_search_settings_but_trials_are():
    edited = Modelling(abstain={"below": 0.7}, decision={"flag": 0.1}, families=["prior"])
    assert edited.search_settings() == Modelling().search_settings()
    assert Modelling(trials=3).search_settings() != Modelling().search_settings()


def test_the_primary_metric_depends_on_the_classes_unless_declared():
    assert primary_metric(Modelling(), 2) == "average_precision"
    assert primary_metric(Modelling(), 3) == "log_loss"
    assert primary_metric(Modelling(metric="mcc"), 2) == "mcc"


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"families": ["svm"]}, "not a model family"),
        ({"families": ["mlp", "mlp"]}, "twice"),
        ({"decision": {"flag": 0.1, "costs": {"a": {"b": 2}}}}, "not both"),
        ({"abstain": {"below": 0.5, "share": 0.1}}, "not both"),
        ({"derived": [{"rate": ["road"], "widths": {"km": [1]}}]}, "also be listed"),
    ],
)
def test_contradictory_settings_are_refused(section, message):
    with pytest.raises(ValidationError, match=message):
        Modelling(**section)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"derived": [{"rate": ["town"]}]}, "'town': add it"),
        ({"derived": [{"rate": ["when"]}]}, "names no place"),
        ({"derived": [{"latitude": "road", "longitude": "km"}]}, "'road' to be a number"),
        ({"decision": {"costs": {"fatal": {"mild": 9}}}}, "class 'mild'"),
    ],
)
def test_references_to_unknown_features_and_classes_are_refused(section, message):
    with pytest.raises(ValueError, match=message):
        Modelling(**section).check(FEATURES, ["slight", "fatal"])


def test_listing_the_families_imports_none_of_their_libraries():
    code = "import sys, roadproof.models.settings; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {*FAMILIES, "torch", "sklearn", "optuna"} & set(loaded)
