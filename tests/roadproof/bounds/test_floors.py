import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from roadproof.bounds.floors import fano_floor, pair_floor


@pytest.mark.parametrize(
    ("bits", "floor"), [(0.4495, 0.0729), (0.9256, 0.2012), (0, 0), (2, 2 / 3)]
)
def test_fano_worked_cases(bits, floor):
    assert fano_floor(bits, 3) == pytest.approx(floor, abs=5e-5)


def test_pair_floor_worked_cases():
    assert pair_floor(0.32, 2) == pytest.approx(0.2)
    assert pair_floor(0.9, 3) == pytest.approx(2 / 3)


@given(st.integers(2, 6), st.floats(0.001, 0.49))
def test_floors_are_reached_when_errors_are_spread_evenly(classes, error):
    chances = np.array([1 - error] + [error / (classes - 1)] * (classes - 1))
    assert fano_floor(entropy(chances, base=2), classes) == pytest.approx(error)
    assert pair_floor(1 - chances @ chances, classes) == pytest.approx(error)


@given(st.integers(2, 6), st.integers(0, 1000))
def test_floors_never_exceed_the_true_error(classes, seed):
    chances = np.random.default_rng(seed).dirichlet(np.ones(classes), 5)
    error = 1 - chances.max(axis=1).mean()
    assert fano_floor(entropy(chances, base=2, axis=1).mean(), classes) <= error
    assert pair_floor(1 - (chances**2).sum(axis=1).mean(), classes) <= error
