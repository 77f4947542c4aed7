import numpy as np

from roadproof.evaluation.judging import Judged


def test_the_review_flag_is_counted_against_the_errors_whatever_their_weights():
    y, predicted = np.zeros(10, np.int64), np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0])
    flagged = np.isin(np.arange(10), [0, 1, 3, 4, 5])
    given = y, np.eye(2)[predicted], predicted, None, ("a", "b"), 1, 10, np.arange(1.0, 11)
    assert Judged(*given, flagged).tables(0, detailed=True)["review_flag"].to_pylist() == [
        {"describes": "sample", "rows": 10, "flagged": 5, "errors": 3, "caught": 2}
    ]
    assert "review_flag" not in Judged(*given).tables(0, detailed=True)
