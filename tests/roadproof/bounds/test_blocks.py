import numpy as np
import pytest

from roadproof.bounds.blocks import block_agreement, control_blocks
from roadproof.bounds.cells import Cells


def test_worked_case():
    # Across the first feature 10 × 20 pairs, half of which agree. Across the second, all agree.
    codes = np.repeat([[0, 1, 1, 0], [0, 0, 0, 1]], 10, axis=1)
    (row,) = block_agreement(Cells.of(codes, np.repeat([0, 0, 1, 0], 10), 2), {"a": [0]}, 0)
    assert (row.pairs, row.agreement, row.control_mean, row.control_sd) == (200, 0.5, 1, 0)


def test_only_the_block_that_sets_the_label_falls_below_its_controls():
    codes = np.random.default_rng(0).integers(2, size=(8, 4000))
    cells = Cells.of(codes, codes[0] + 2 * codes[1], 4)
    deciding, idle = block_agreement(cells, {"deciding": [0, 1], "idle": [2, 3]}, 0)
    assert (deciding.agreement, idle.agreement) == (0, 1)
    assert deciding.control_low == pytest.approx(1 / 3, abs=0.02)


def test_controls_are_other_blocks_of_the_same_size():
    controls = control_blocks([0, 1], 3, 0)
    assert len(controls) == 20
    assert set(controls) == {frozenset([0, 2]), frozenset([1, 2])}


def test_a_block_without_controls_is_invalid():
    codes = np.random.default_rng(0).integers(2, size=(2, 100))
    rows = block_agreement(Cells.of(codes, codes[0], 2), {"all": [0, 1], "none": []}, 0)
    assert [row.valid for row in rows] == [False, False]
