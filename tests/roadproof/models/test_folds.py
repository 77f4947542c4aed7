from dataclasses import replace

import numpy as np
import pytest

from roadproof.errors import RoadproofError
from roadproof.models.folds import partition, scarce_classes
from roadproof.models.settings import Modelling


@pytest.mark.parametrize("dated", [False, True])
def test_no_cluster_has_two_roles(crashes, dated):
    examples = crashes(dated=dated)
    parts = partition(examples, Modelling(), 0)
    assert sorted([*parts.fitting, *parts.calibration]) == list(range(len(examples)))
    assert len(parts.folds) == (1 if dated else 5)
    assert len(set(parts.selection)) == len(parts.selection)
    for fold in parts.folds:
        roles = [
            set(examples.cluster[rows]) for rows in (fold.train, fold.scored, parts.calibration)
        ]
        assert all(roles)
        assert sum(map(len, roles)) == len(set.union(*roles))


def test_the_latest_third_of_a_validation_period_calibrates(crashes):
    examples = crashes(dated=True)
    assert set(examples.cluster[partition(examples, Modelling(), 0).calibration]) == {
        *range(105, 120)
    }


def test_a_validation_share_calibrates_on_all_seasons(crashes):
    examples = crashes()
    examples = replace(examples, validation=examples.cluster % 2 == 0)
    assert examples.cluster[partition(examples, Modelling(), 0).calibration].min() < 40


def test_the_cap_limits_the_search_and_not_the_final_fit(crashes):
    parts = partition(crashes(), Modelling(search_rows=200), 0)
    assert len(parts.selection) == 200
    assert len(parts.fitting) > 950


def test_a_class_of_three_is_spread_over_folds_and_reported(crashes):
    examples = crashes(classes=3)
    y = np.where(np.arange(len(examples)) < 3, 2, examples.y % 2)
    examples = replace(examples, y=y, cluster=np.arange(len(y)))
    parts = partition(examples, Modelling(), 0)
    assert sorted((y[fold.scored] == 2).sum() for fold in parts.folds) == [0, 0, 1, 1, 1]
    (message,) = scarce_classes(examples, parts)
    assert "'fatal' has 3 of 1,200 records" in message


def test_data_that_cannot_give_a_model_is_refused_with_the_cause(crashes):
    examples = crashes()
    for spoilt, cause in [
        (examples.take(np.arange(5)), "5 labelled training records"),
        (replace(examples, y=examples.y * 0), "Every training record has the class 'slight'"),
        (replace(examples, classes=("Hurt", "hurt")), "'Hurt' and 'hurt' differ only in case"),
        (replace(examples, cluster=examples.cluster % 2), "fall in 2 day"),
        (replace(examples, validation=examples.cluster == 7), "validation records fall in 1 day"),
    ]:
        with pytest.raises(RoadproofError, match=cause):
            partition(spoilt, Modelling(), 0)
