import lightgbm as lgb
import numpy as np
import pytest


@pytest.fixture(scope="session")
def crashes():
    """Simulated rows: plain, blank-ridden, zero-ridden, and two categorical columns; a signal."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 7))
    X[:, 2] *= rng.random(len(X)) < 0.6
    X[:, 3], X[:, 4] = rng.integers(5, size=len(X)), rng.integers(80, size=len(X))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2:]).sum(axis=1) + rng.normal(size=len(X))
    for column in (1, 4):
        blank = rng.random(len(X)) < 0.15
        X[blank, column] = np.nan
        signal += 2 * blank
    return X, signal


@pytest.fixture(scope="session")
def train(crashes):
    def booster(rounds=12, **options):
        X, signal = crashes
        classes = options.get("num_class", 2 * (options.get("objective") == "binary"))
        y = signal.argsort().argsort() * classes // len(X) if classes else signal
        settings = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, "cat_smooth": 1}
        data = lgb.Dataset(X, y, categorical_feature=[3, 4], free_raw_data=False)
        return lgb.train(settings | options, data, rounds, keep_training_booster=True)

    return booster
