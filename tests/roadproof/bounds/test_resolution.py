import numpy as np
import pytest

from roadproof.bounds.cells import Cells
from roadproof.bounds.resolution import resolution


def test_information_rises_with_true_features_and_vanishes_with_an_id():
    rng = np.random.default_rng(0)
    strong, weak, half = rng.integers([[4], [2], [2]], size=(3, 4000))
    codes = [np.zeros(4000, int), np.arange(4000), weak, strong]
    cells = Cells.of(codes, 2 * strong + weak, 8)
    alone, added = resolution(cells, codes, ["constant", "id", "weak", "strong"], half)
    assert [row.feature for row in alone] == ["strong", "weak", "id", "constant"]
    assert [row.information for row in alone[:3]] == pytest.approx([2, 1, 0], abs=0.02)
    assert alone[3].reason == "it has one value"
    assert [row.information for row in added] == pytest.approx([2, 3, 0, 0], abs=0.02)
    assert [(row.cells, row.lone_share) for row in added[:3]] == [(4, 0), (8, 0), (4000, 1)]
