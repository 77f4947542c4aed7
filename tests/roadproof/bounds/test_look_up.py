import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from roadproof.bounds.cells import Cells
from roadproof.bounds.look_up import answers, look_up_rules, precedents


def rules(cell, y):
    rows = np.arange(len(y))
    return look_up_rules(precedents(Cells.of([cell], y, 2), rows % 2), y, rows)


def test_worked_case():
    # In the first half cell 0 holds {0, 0, 1} and cell 1 {0, 0, 0}. Cell 2 is in the second only.
    cells = Cells.of([[0, 0, 0, 1, 1, 1, 0, 2]], [0, 0, 1, 0, 0, 0, 0, 1], 2)
    seen = precedents(cells, np.array([0, 0, 0, 0, 0, 0, 1, 1]))
    assert (seen.records.tolist(), seen.coverage) == ([0, 1, 2, 6], 0.5)
    assert answers(seen, balanced=False).tolist() == [0, 0, 0, 0]
    assert answers(seen, balanced=True).tolist() == [0, 0, 0, 1]


def test_dense_cells_reach_the_best_accuracy_and_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    cell = rng.integers(3, size=20_000)
    y = (rng.random(len(cell)) < np.array([0.02, 0.45, 0.7])[cell]).astype(np.int64)
    majority, balanced = rules(cell, y)
    assert majority.value == pytest.approx(((cell == 2) == y).mean())
    assert majority.value == pytest.approx((0.98 + 0.55 + 0.7) / 3, abs=0.01)
    assert majority.constant == pytest.approx(1 - y.mean())
    assert balanced.value == pytest.approx(balanced_accuracy_score(y, cell > 0))
    assert balanced.constant == pytest.approx(0.5)


@pytest.mark.parametrize(("cells", "reason"), [(10**5, "too sparse"), (300, "constant rule")])
def test_a_rule_that_learns_nothing_is_withheld(cells, reason):
    rng = np.random.default_rng(0)
    for rule in rules(rng.integers(cells, size=3000), (rng.random(3000) < 0.2).astype(np.int64)):
        assert not rule.valid
        assert reason in rule.reason
        assert np.isnan(rule.value)
