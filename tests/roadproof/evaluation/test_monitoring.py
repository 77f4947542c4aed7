import numpy as np
import pytest

from roadproof.evaluation.judging import Judged
from roadproof.evaluation.monitoring import alarms, checkups

MONTHS = np.repeat([f"2022-0{n}" for n in range(1, 6)], 300)


def judged(rng, informed, weight=None):
    """A model whose probabilities are right where it is `informed`, and noise elsewhere."""
    risk = rng.beta(0.6, 1.5, len(informed))
    y = (rng.random(len(risk)) < np.where(informed, risk, rng.permutation(risk))).astype(np.int64)
    proba, rows = np.column_stack([1 - risk, risk]), np.arange(len(y))
    return Judged(y, proba, proba.argmax(axis=1), rows, ("no", "yes"), 1, 100, weight)


def raised(seed, metric, informed, weight=None):
    rng = np.random.default_rng(seed)
    holdout = next(s for s in judged(rng, np.ones(600, bool)).scores(0) if s.metric == metric)
    found = checkups(judged(rng, informed, weight), MONTHS, holdout, 0)
    return [finding.subject for finding in alarms(found, holdout)]


@pytest.mark.parametrize("metric", ["average_precision", "log_loss"])
def test_only_a_real_loss_raises_the_alarm(metric):
    assert sum(len(raised(seed, metric, MONTHS != "")) for seed in range(30)) <= 1
    assert raised(0, metric, MONTHS != "2022-05") == ["2022-05"]


def test_a_holdout_too_small_to_compare_with_is_reported_and_does_not_pass():
    rng = np.random.default_rng(0)
    holdout = judged(rng, np.ones(3, bool)).scores(0)[0]
    found = checkups(judged(rng, MONTHS == ""), MONTHS, holdout, 0)
    assert [finding.code for finding in alarms(found, holdout)] == ["promoted_model_unusable"]


def test_records_count_by_their_weights():
    informed = np.arange(len(MONTHS)) % 10 > 0
    assert raised(1, "log_loss", informed) == []
    assert raised(1, "log_loss", informed, np.where(informed, 1.0, 50.0)) != []
