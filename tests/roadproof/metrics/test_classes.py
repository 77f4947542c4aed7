import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from roadproof.metrics.classes import Confusion, class_scores, confusion


@pytest.mark.parametrize("weighted", [False, True])
def test_class_scores_equal_scikit_learns_and_are_nan_where_undefined(simulate, weighted):
    y, proba, _, weights = simulate()
    predicted, weights = np.minimum(proba.argmax(axis=1), 1), weights if weighted else None
    expected = precision_recall_fscore_support(
        y, predicted, labels=range(4), sample_weight=weights, zero_division=np.nan
    )
    scores = class_scores(y, predicted, list("abcd"), weights)
    found = [(one.precision, one.recall, one.f1) for one in scores]
    np.testing.assert_allclose(found, np.transpose(expected[:3]), atol=1e-9)
    assert [one.support for one in scores] == np.bincount(y, minlength=4).tolist()


def test_confusion_lists_every_pair():
    assert confusion([0, 0, 0, 1], [0, 1, 1, 1], ["a", "b"]) == [
        Confusion("a", "a", 1),
        Confusion("a", "b", 2),
        Confusion("b", "a", 0),
        Confusion("b", "b", 1),
    ]
