import numpy as np
from scipy.stats import binomtest

from roadproof.metrics.rates import wilson


def test_wilson_equals_scipys():
    cases = [(0, 10), (1, 1), (3, 10), (10, 10), (70_000, 3_000_000_000)]
    expected = [binomtest(*case).proportion_ci(method="wilson") for case in cases]
    np.testing.assert_allclose(np.transpose(wilson(*np.transpose(cases))), expected, atol=1e-12)


def test_no_trials_rule_nothing_out():
    assert wilson(0, 0) == (0, 1)
