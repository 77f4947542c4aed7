import numpy as np
import pytest

from roadproof.bounds.cells import Cells
from roadproof.bounds.entropy import held_out_bits, plug_in_bits
from roadproof.bounds.tally import Tally


def test_held_out_worked_case():
    cell, half, y = np.array([[0, 0, 0, 1], [0, 0, 1, 1], [0, 0, 0, 1]])
    # The halves' shares are (5/6, 1/6) and (1/2, 1/2), and the last record's cell is unseen.
    chances = [1.5 / 2, 1.5 / 2, (2 + 5 / 6) / 3, 1 / 6]
    assert held_out_bits(cell, half, y, 2) == pytest.approx(-np.log2(chances))


def test_bits_match_brute_force(random_records):
    codes, y = random_records
    cells = Cells.of(codes, y, 3)
    cell, half, expected = cells.of_record, np.arange(len(y)) % 2, []
    for record, label in enumerate(y):
        other = half != half[record]
        prior = ((y[other] == label).sum() + 0.5) / (other.sum() + 1.5)
        peers = y[other & (cell == cell[record])]
        expected.append(-np.log2(((peers == label).sum() + prior) / (len(peers) + 1)))
    assert held_out_bits(cell, half, y, 3) == pytest.approx(expected)
    assert plug_in_bits(cell, y, 3).mean() == pytest.approx(Tally.of(cells.counts).entropy())


def test_the_two_estimates_err_on_opposite_sides_of_a_coin_toss():
    cell, half, y = np.random.default_rng(0).integers([[500], [2], [2]], size=(3, 3000))
    assert plug_in_bits(cell, y, 2).mean() < 0.95
    assert held_out_bits(cell, half, y, 2).mean() > 1.05
