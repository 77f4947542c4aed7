import numpy as np
import pytest

from roadproof.bounds.cells import Cells
from roadproof.bounds.locality import locality_lifts


def lifts(codes, y, **options):
    names = [f"x{feature}" for feature in range(len(codes))]
    return locality_lifts(Cells.of(codes, y, 3, focus=2), names, 0, **options)


def test_worked_case():
    by_distance, by_feature = lifts([[0, 0, 0, 1], [0, 0, 1, 1]], [2, 0, 2, 0])
    assert [(row.pairs, row.focus_pairs) for row in by_distance] == [(1, 0), (4, 2), (1, 0)]
    assert [(row.pairs, row.focus_pairs) for row in by_feature] == [(1, 0), (3, 2)]
    assert by_distance[1].expected == 2
    assert not any(row.valid for row in by_distance)


def test_counts_match_a_comparison_of_every_two_records(random_records):
    codes, y = random_records
    distance = (codes[:, :, None] != codes[:, None]).sum(axis=0)
    np.fill_diagonal(distance, -1)
    for row in lifts(codes, y)[0]:
        second = y[np.nonzero(distance[y == 2] == row.distance)[1]]
        assert (row.pairs, row.focus_pairs) == (len(second), (second == 2).sum())
        assert row.valid == (len(second) * (y == 2).mean() >= 100)


@pytest.fixture(scope="module")
def first_feature_decides():
    rng = np.random.default_rng(0)
    codes = rng.integers([[2]] + [[4]] * 5, size=(6, 20_000))
    return codes, 2 * (rng.random(20_000) < np.array([0.1, 0.3])[codes[0]])


def test_lifts_recover_a_planted_feature(first_feature_decides):
    # A focus record has the risky value with chance 3/4, and the base rate is 0.2.
    by_distance, by_feature = lifts(*first_feature_decides)
    assert by_distance[0].lift == pytest.approx(1.25, abs=0.06)
    assert [row.lift for row in by_feature] == pytest.approx([0.75] + [1.25] * 5, abs=0.06)


def test_sampled_figures_are_marked_and_close(first_feature_decides):
    exact = lifts(*first_feature_decides)[0]
    sampled = lifts(*first_feature_decides, most_comparisons=1)[0]
    assert [row.sampled for row in sampled] == [False] * 2 + [True] * 5
    assert sampled[:2] == exact[:2]
    assert sampled[4].pairs < exact[4].pairs / 5
    assert [row.lift for row in sampled] == pytest.approx([row.lift for row in exact], abs=0.05)
