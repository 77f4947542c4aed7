from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score

from roadproof.examples import Examples
from roadproof.models.calibration import Calibration
from roadproof.models.features import fold_designs
from roadproof.models.final import finalise
from roadproof.models.fitting import Trainer
from roadproof.models.search import search_family
from roadproof.models.settings import Modelling
from roadproof.models.thinning import Thinning


def population(size, seed):
    """Simulated crashes, about 7% of them serious. Their region has no bearing on that."""
    rng = np.random.default_rng(seed)
    speed, urban = rng.normal(size=size), rng.random(size) < 0.5
    y, order = (rng.random(size) < expit(speed - 3)).astype(np.int64), np.arange(size)
    fields = pa.table({"speed": speed, "urban": urban})
    return Examples(pa.array(order), fields, y, ("slight", "serious"), 1, order, order < 0)


@pytest.fixture(scope="module")
def sample():
    """Serious crashes are oversampled, and far more so in towns."""
    whole = population(30_000, seed=0)
    chance = np.where(whole.y, np.where(whole.fields["urban"], 0.9, 0.2), 0.05)
    drawn = np.random.default_rng(1).random(len(whole)) < chance
    return replace(whole, weight=1 / chance).take(drawn)


@pytest.mark.parametrize(
    "family", ["prior", "logistic", "random_forest", "mlp", "xgboost", "catboost", "lightgbm"]
)
def test_no_family_learns_how_the_sample_was_drawn(sample, family):
    rows = np.arange(len(sample))
    train, scored = fold_designs(sample, rows[:1800], rows[1800:], (), 0)
    parameters = {
        "random_forest": {"n_estimators": 20, "min_samples_leaf": 30},
        "mlp": {"lr": 0.01},
    }
    trainer = Trainer(family, train, scored, Thinning(), 0)
    risk = trainer.attempt(parameters.get(family, {}), 0).proba[:, 1]
    for urban in (0, 1):
        here = scored.x[:, 1] == urban
        assert np.average(risk[here], weights=scored.weight[here]) == pytest.approx(0.07, abs=0.03)


def test_the_shipped_model_and_its_budgets_describe_the_population(sample):
    modelling = Modelling(trials=1, decision={"flag": 0.1}, abstain={"share": 0.2})
    search = search_family(sample, "logistic", modelling, 0)
    scored = sample.take(search.rows)
    assert search.best.value == pytest.approx(
        average_precision_score(scored.y, search.predictions[:, 1], sample_weight=scored.weight)
    )
    model, fresh = finalise(sample, search, modelling, 0).model, population(30_000, seed=2)
    made = model.predict(fresh.fields)
    assert sample.y.mean() > 0.4
    assert (made.proba[:, 1].mean(), model.shares[1]) == pytest.approx(
        [fresh.y.mean()] * 2, abs=0.01
    )
    assert (made.predicted.mean(), made.abstained.mean()) == pytest.approx((0.1, 0.2), abs=0.05)


def test_calibration_trusts_weights_only_as_far_as_their_effective_number():
    y, proba = np.arange(400) % 2, np.full((400, 2), 0.5)

    def risk(weights):
        return Calibration.fit(proba, y, weights).apply(proba)[0, 1]

    assert risk(np.where(y, 1e6, 4e6)) == pytest.approx(0.2, abs=0.05)
    assert risk(np.where(np.arange(400) == 1, 1e6, 1)) == pytest.approx(0.5, abs=0.03)
