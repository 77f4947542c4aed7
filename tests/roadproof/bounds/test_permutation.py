import itertools

import numpy as np
import pytest

from roadproof.bounds.cells import Cells
from roadproof.bounds.permutation import p_value, permutation_tests, shuffled_tally
from roadproof.bounds.tally import Tally


def p_values(cell, y, seed):
    cells = Cells.of([cell], y, 2, focus=1)
    tests = permutation_tests(Tally.of(cells.counts, 1), shuffled_tally(cells, 39, seed), 1)
    return [test.p_value for test in tests]


def test_ties_count_against_the_observed_value():
    assert p_value(0.1 + 0.2, [0.1, 0.3, 0.5, 0.2]) == 3 / 5


def test_shuffles_follow_the_distribution_over_all_orders():
    cell, y = [0, 1, 1, 1, 2, 2], [0, 0, 0, 1, 1, 2]
    every = [Tally.of(Cells.of([cell], p, 3).counts).ceiling() for p in itertools.permutations(y)]
    drawn = shuffled_tally(Cells.of([cell], y, 3), 5000, 0).ceiling()
    for value in set(map(float, every)):
        assert np.mean(drawn == value) == pytest.approx(np.mean(np.equal(every, value)), abs=0.025)


def test_noise_is_rarely_significant_and_a_signal_always():
    rng = np.random.default_rng(0)
    cell = rng.integers(100, size=300)
    noise = np.array([p_values(cell, rng.integers(2, size=300), seed) for seed in range(200)])
    assert (noise <= 0.05).mean(axis=0).max() < 0.09
    assert p_values(cell, cell % 2, 0) == [1 / 40] * 4
