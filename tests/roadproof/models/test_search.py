import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.metrics.scores import point_score
from roadproof.models.search import Search, search_family
from roadproof.models.selection import select
from roadproof.models.settings import Modelling

MODELLING = Modelling(trials=12, folds=3)
KILLED_AT_TRIAL_9 = """
import os, pathlib, pickle, sys
from roadproof.models.search import search_family
examples, modelling = pickle.load(sys.stdin.buffer)
search_family(examples, "lightgbm", modelling, 0, checkpoint=pathlib.Path(sys.argv[1]),
              progress=lambda message: "trial 9 " in message and os.kill(os.getpid(), 9))
"""


@pytest.fixture(scope="module")
def search(crashes):
    return search_family(crashes(), "lightgbm", MODELLING, 0)


def untimed(search):
    return search.to_files() | {"seconds.json": None}


def test_the_predictions_are_those_of_the_best_complete_trial(crashes, search):
    value = point_score(search.metric, crashes().y[search.rows], search.predictions, 1)
    assert value == search.best.value == max(trial.value for trial in search.trials)
    assert [trial.number for trial in search.trials] == list(range(1, 13))
    assert {trial.folds for trial in search.trials if trial.state == "complete"} == {3}
    assert 1 in {trial.folds for trial in search.trials if trial.state == "pruned"}


def test_a_search_survives_its_files(search):
    assert Search.from_files(search.to_files()).to_files() == search.to_files()


def test_a_killed_search_resumes_to_the_same_result(crashes, search, tmp_path):
    command = [sys.executable, "-c", KILLED_AT_TRIAL_9, str(tmp_path)]
    assert subprocess.run(command, input=pickle.dumps((crashes(), MODELLING))).returncode == -9
    said = []
    resumed = search_family(
        crashes(), "lightgbm", MODELLING, 0, checkpoint=tmp_path, progress=said.append
    )
    assert said[0] == "lightgbm: resuming after trial 9 of 12"
    assert len(said) == 4
    assert untimed(resumed) == untimed(search)


def test_a_time_budget_ends_a_search_after_the_trial_that_spends_it(crashes):
    assert len(search_family(crashes(), "lightgbm", Modelling(time_budget=1e-9), 0).trials) == 1


def test_an_undefined_metric_gives_way_to_log_loss_and_says_so(crashes):
    examples, said = crashes(dated=True), []
    examples = replace(examples, y=examples.y * ~examples.validation)
    search = search_family(examples, "lightgbm", Modelling(trials=2), 0, progress=said.append)
    assert search.metric == "log_loss"
    assert "average_precision is undefined" in said[0]


def test_blank_features_are_refused(crashes):
    fields = pa.table({"road": pa.nulls(1200, pa.string()), "lanes": np.ones(1200)})
    with pytest.raises(RoadproofError, match=r"\(road, lanes\) is blank or the same"):
        search_family(replace(crashes(), fields=fields), "lightgbm", MODELLING, 0)


def test_the_preferred_family_ships_only_when_tied_with_the_best(crashes, search):
    examples = crashes()

    def rival(name, predictions):
        value = point_score(search.metric, examples.y[search.rows], predictions, 1)
        return Search((replace(search.best, family=name, value=value),), search.rows, predictions)

    truth = np.eye(2)[examples.y[search.rows]]
    barely = search.predictions.copy()
    barely[truth[:, 1].argmax()] = [0, 1]
    searches = {"lightgbm": search, "prior": search_family(examples, "prior", MODELLING, 0)}

    close = select(examples, searches | {"tabm": rival("tabm", barely)}, MODELLING, 0)
    assert [(row.family, row.tied, row.selected) for row in close.leaderboard] == [
        ("tabm", True, False),
        ("lightgbm", True, True),
        ("prior", False, False),
    ]
    assert (
        select(examples, searches | {"tabm": rival("tabm", truth)}, MODELLING, 0).family == "tabm"
    )


def test_no_tie_is_claimed_on_too_few_clusters(crashes):
    examples = replace(crashes(), cluster=crashes().cluster % 4)
    modelling = Modelling(trials=1, folds=2, prefer="lightgbm")
    search = search_family(examples, "lightgbm", modelling, 0)
    ahead = replace(search.best, family="tabm", value=search.best.value + 1e-9)
    searches = {"lightgbm": search, "tabm": replace(search, trials=(ahead,))}
    assert "too few clusters" in select(examples, searches, modelling, 0).reason
