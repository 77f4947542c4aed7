import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from roadproof.metrics.selective import risk_coverage


@pytest.mark.parametrize("tied", [False, True])
def test_each_threshold_scores_the_rows_that_reach_it(simulate, tied):
    y, proba, _, weights = simulate(tied=tied)
    curve = risk_coverage(y, proba, weights=weights)
    assert curve[0].coverage == 1
    for point in curve[:: 1 if tied else 11]:
        kept = proba.max(axis=1) >= point.threshold
        pair, weighted = (y[kept], proba[kept].argmax(axis=1)), {"sample_weight": weights[kept]}
        assert point.rows == kept.sum()
        assert point.coverage == pytest.approx(np.average(kept, weights=weights))
        assert point.accuracy == pytest.approx(accuracy_score(*pair, **weighted))
        assert point.risk == pytest.approx(1 - point.accuracy)
        assert point.macro_f1 == pytest.approx(f1_score(*pair, average="macro", **weighted))


def test_confidence_is_the_greatest_probability_and_the_decided_class_is_scored():
    proba = [[0.9, 0.1], [0.7, 0.3]]
    half, none = risk_coverage([0, 0], proba, predicted=[1, 0], thresholds=[0.95, 0.8])
    assert (half.threshold, half.coverage, half.accuracy) == (0.8, 0.5, 0)
    assert (none.coverage, none.rows) == (0, 0)
    assert np.isnan([none.accuracy, none.macro_f1, none.risk]).all()
