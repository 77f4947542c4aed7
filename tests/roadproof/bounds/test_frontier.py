import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from roadproof.bounds.cells import Cells
from roadproof.bounds.frontier import curve, frontier
from roadproof.bounds.look_up import precedents


def test_ties_move_together():
    score, is_focus = np.array([0.9, 0.5, 0.5, 0.5, 0.1]), np.array([1, 1, 0, 1, 0], bool)
    assert [(p.flagged, p.caught) for p in curve("x", score, is_focus, 3)] == [(1, 1), (4, 3)]


def test_points_match_scikit_learn():
    rng = np.random.default_rng(0)
    score = rng.random(2000).round(1)
    is_focus = rng.random(2000) < score
    points = curve("x", score, is_focus, is_focus.sum())
    assert len(points) >= 10
    for point in points:
        assert point.precision == pytest.approx(precision_score(is_focus, score >= point.threshold))
        assert point.recall == pytest.approx(recall_score(is_focus, score >= point.threshold))


def test_the_envelope_is_above_the_truth_and_held_out_recall_ends_at_the_precedents():
    rng = np.random.default_rng(0)
    cell, half = rng.integers([[4000], [2]], size=(2, 8000))
    chance = np.where(cell < 1000, 0.6, 0.1)
    y = (rng.random(len(cell)) < chance).astype(np.int64)
    cells = Cells.of([cell], y, 2, focus=1)
    points = frontier(cells, precedents(cells, half), np.column_stack([1 - chance, chance]))
    envelope, true, held_out = (
        [p for p in points if p.curve == name]
        for name in ("in_sample", "reference", "held_out_cells")
    )
    assert (true[0].precision, true[0].recall) == pytest.approx((0.6, 2 / 3), abs=0.03)
    assert max(p.precision for p in envelope if p.recall >= true[0].recall) > true[0].precision
    has_precedent = np.isin(2 * cell + 1 - half, 2 * cell + half)
    assert held_out[-1].recall == pytest.approx(has_precedent[y == 1].mean())
