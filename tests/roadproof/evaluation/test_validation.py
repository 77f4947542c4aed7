from dataclasses import replace

import numpy as np
import pytest

from roadproof.evaluation.judging import Entrant, Judged, judge
from roadproof.evaluation.validation import plots_of, skill

Y = np.arange(400) % 2
SURE = Judged(Y, 0.1 + 0.8 * np.eye(2)[Y], Y, np.arange(400) // 10, ("a", "b"), 1)
EVEN = replace(SURE, proba=np.full((400, 2), 0.5))


def test_skill_needs_an_interval_below_zero():
    assert skill(SURE, EVEN, 0) == []
    assert "not shown to be better" in skill(EVEN, EVEN, 0)[0].message


@pytest.mark.parametrize("clusters", [1, 4])
def test_skill_is_neither_granted_nor_quoted_on_too_few_clusters(clusters):
    [finding] = skill(replace(SURE, group=SURE.group % clusters), EVEN, 0)
    assert f"too few clusters: {clusters}" in finding.message
    assert "95%" not in finding.message


@pytest.mark.parametrize("optimistic", [False, True])
def test_plots_say_when_their_figures_are_optimistic(optimistic):
    plots = plots_of(judge({Entrant("selected", "any", optimistic): SURE}, 0), "mcc", "b")
    assert {"Optimistic" in drawn.get_suptitle() for drawn in plots.values()} == {optimistic}
