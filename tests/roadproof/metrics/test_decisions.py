import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadproof.errors import RoadproofError
from roadproof.metrics.decisions import budget_threshold, least_cost


def test_equal_costs_choose_the_most_probable_class(simulate):
    _, proba, _, _ = simulate()
    assert (least_cost(proba, 1 - np.eye(3)) == proba.argmax(axis=1)).all()


def test_a_miss_that_costs_nine_false_alarms_moves_the_threshold_to_a_tenth():
    assert least_cost([[0.91, 0.09], [0.89, 0.11]], [[0, 1], [9, 0]]).tolist() == [0, 1]


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(0, 16))
def test_a_budget_flags_as_many_rows_as_ties_allow(scores, sixteenths):
    scores, budget = np.array(scores), sixteenths / 16
    shares = [np.mean(scores >= level) for level in range(7)]
    flagged = np.mean(scores >= budget_threshold(scores, budget))
    assert flagged == max(share for share in shares if share <= budget)


def test_rounding_does_not_cost_a_flag():
    assert budget_threshold(np.arange(100), 0.29) == 71


def test_a_weighted_budget_is_a_share_of_the_weight():
    assert budget_threshold([1, 2, 3], 0.25, weights=[6, 1, 1]) == 2


def test_bad_costs_and_budgets_are_named():
    with pytest.raises(RoadproofError, match=r"costs has shape \(1, 2\)"):
        least_cost([[0.5, 0.5]], [[0, 1]])
    with pytest.raises(RoadproofError, match="budget is 5"):
        budget_threshold([0.5], 5)
