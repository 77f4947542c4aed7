import numpy as np
import pytest


@pytest.fixture(scope="session")
def simulate():
    """Simulated labels with their true probabilities, 30 groups and weights, some of them zero."""

    def sample(classes=3, rows=300, tied=False, seed=0):
        rng = np.random.default_rng(seed)
        proba = rng.dirichlet(np.linspace(2, 0.6, classes), rows)
        if tied:
            proba = rng.multinomial(4, proba) / 4
        y = rng.multinomial(1, 0.98 * proba + 0.02 / classes).argmax(axis=1)
        weights = rng.exponential(size=rows) * (rng.random(rows) > 0.1)
        return y, proba, rng.permutation(rows) % 30, weights

    return sample
