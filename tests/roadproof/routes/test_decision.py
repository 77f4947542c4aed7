import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score

from roadproof.routes.decision import Decision, tempered


@pytest.fixture(scope="module")
def drawn():
    """Logits of four unequal classes and an absent one, and labels drawn from them."""
    rng = np.random.default_rng(0)
    logits = rng.normal([2, 0, 0, -1, -60], 1.5, (8000, 5))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def test_the_temperature_undoes_overconfidence(drawn):
    logits, y = drawn
    assert tempered(softmax(1.6 * logits, axis=1), y).scale == pytest.approx(1 / 1.6, rel=0.05)


def test_calls_gain_macro_f1_and_leave_the_probabilities_calibrated(drawn):
    logits, y = drawn
    raw = softmax(logits, axis=1)
    said = Decision.fit(tempered(raw, y), raw).apply(raw, abstain_below=0.45)
    likeliest = f1_score(y, raw.argmax(axis=1), average="macro")
    assert f1_score(y, said.predicted, average="macro") > likeliest + 0.005
    assert set(said.predicted) == {0, 1, 2, 3}
    np.testing.assert_allclose(said.proba, raw, atol=0.02)
    assert (said.abstained == (said.proba.max(axis=1) < 0.45)).all()
