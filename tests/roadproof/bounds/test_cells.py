import numpy as np
import pytest

from roadproof.bounds.cells import Cells
from roadproof.errors import RoadproofError


def test_records_share_a_cell_exactly_when_every_feature_matches(random_records):
    codes, y = random_records
    cell = Cells.of(codes, y, 3).of_record
    assert ((cell[:, None] == cell) == (codes[:, :, None] == codes[:, None]).all(axis=0)).all()


def test_counts_are_by_cell_and_class(worked):
    assert worked.counts.tolist() == [[3, 1, 0], [3, 0, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1]]


def test_pairs_match_a_comparison_of_every_two_records(random_records):
    codes, y = random_records
    differs = codes[:, :, None] != codes[:, None]
    inside = differs[[0, 3]].any(axis=0) & ~np.delete(differs, [0, 3], axis=0).any(axis=0)
    first, second = (y[member] for member in np.nonzero(inside))
    cells = Cells.of(codes, y, 3, focus=2)
    assert cells.pairs_differing_in([0, 3]) == (len(first), (first == second).sum())
    assert cells.pairs_differing_in([0, 3], from_focus=True) == (
        (first == 2).sum(),
        ((first == 2) & (second == 2)).sum(),
    )


@pytest.mark.parametrize(
    ("codes", "y", "focus"),
    [([[0, -1]], [0, 1], 0), ([[0]], [0, 1], 0), ([[0, 1]], [0, 2], 0), ([[0, 1]], [0, 1], 2)],
)
def test_bad_arrays_are_refused(codes, y, focus):
    with pytest.raises(RoadproofError):
        Cells.of(codes, y, 2, focus)
