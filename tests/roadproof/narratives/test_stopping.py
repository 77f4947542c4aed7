import pytest

from roadproof.narratives.stopping import Confirm, apply_rule

CLOSE, BELOW, ABOVE = (0.95, 0.94), (0.95, 0.89), (0.85, 0.91)


def confirms(*scores, needed=2):
    return list(apply_rule(dict(enumerate(scores, 1)), 0.92, 0.05, needed))


@pytest.mark.parametrize(
    ("scores", "needed", "stopped"),
    [
        ([BELOW, BELOW], 2, [False, True]),
        ([BELOW, CLOSE, BELOW], 2, [False, False, False]),
        ([BELOW, CLOSE, BELOW, BELOW], 2, [False, False, False, True]),
        ([ABOVE, BELOW], 2, [False, True]),
        ([BELOW, BELOW, BELOW], 3, [False, False, True]),
        ([BELOW, BELOW, CLOSE], 2, [False, True, True]),
    ],
)
def test_the_rule_trips_for_good_on_wide_gaps_in_a_row_either_way(scores, needed, stopped):
    assert [one.stopped for one in confirms(*scores, needed=needed)] == stopped


def test_a_gap_of_exactly_five_points_is_close_enough():
    assert 0.9 - 0.85 > 0.05
    found = confirms((0.9, 0.85), (0.85, 0.9), (0.9, 0.8499))
    assert [one.too_wide for one in found] == [False, False, True]


def test_the_target_is_met_by_the_holdout_alone_from_exactly_its_value():
    assert confirms((0.9, 276 / 300), (0.95, 0.919)) == [
        Confirm(1, 0.9, 0.92, -0.02, target_met=True, too_wide=False, stopped=False),
        Confirm(2, 0.95, 0.919, 0.031, target_met=False, too_wide=False, stopped=False),
    ]
