import numpy as np
import pytest

from roadproof.bounds.binning import bin_fields
from roadproof.bounds.cells import Cells
from roadproof.bounds.reference import reference_chances
from roadproof.simulate.population import Population


@pytest.fixture(scope="module")
def simulated():
    truth = Population.invent(3, 3, 3, seed=0)
    examples = truth.sample(6000, seed=0)
    return truth, bin_fields(examples.fields, {}), examples.y, np.arange(6000) % 4


def chances(features, y, fold):
    return reference_chances(Cells.of([f.codes for f in features], y, 3), features, fold, 0)


@pytest.mark.parametrize("most_rows", [100_000, 2000])
def test_its_loss_nears_the_true_entropy(simulated, monkeypatch, most_rows):
    monkeypatch.setattr("roadproof.bounds.reference.MOST_TRAINING_ROWS", most_rows)
    truth, features, y, fold = simulated
    bits = -np.log2(chances(features, y, fold)[np.arange(len(y)), y]).mean()
    assert bits == pytest.approx(truth.entropy, abs=0.04)


def test_a_folds_own_labels_do_not_reach_its_chances(simulated):
    _, features, y, fold = simulated
    same = chances(features, y, fold) == chances(features, np.where(fold == 0, 2, y), fold)
    assert same[fold == 0].all()
    assert not same[fold != 0].any()


def test_a_class_that_training_lacks_keeps_a_small_chance(simulated):
    _, features, y, fold = simulated
    only_in_fold = np.where((y == 2) & (fold != 0), 1, y)
    found = chances(features, only_in_fold, fold)
    assert found.sum(axis=1) == pytest.approx(1)
    assert found[fold == 0, 2] == pytest.approx(1 / 3 / 4501)
