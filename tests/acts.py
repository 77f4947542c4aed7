"""What a person does to a study, run through its real steps but without Dagster."""

from dataclasses import replace
from functools import partial

import pytest
from matplotlib.figure import Figure

from assets.holdout import HOLDOUT
from assets.studies import plan
from warehouse.openings import Request
from warehouse.store import Store

CHEAP = {"families": ["logistic"], "trials": 1, "folds": 2, "ablation": False}
EXPERIMENTS = {"main": {"features": ["light", "speed"], "models": CHEAP}}


@pytest.fixture(autouse=True, scope="module")
def unrendered_plots():
    """Drawing and rendering take half of a small build, and these tests read tables."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warehouse.work.png", lambda figure: b"")
        patch.setattr("roadproof.evaluation.validation.plots_of", lambda *tables: {})
        patch.setattr("roadproof.audits.charts.ranking", lambda *bars, **labels: Figure())
        yield


def flagged(home, name="city", **asked):
    """Build what the holdout needs, then run it as a flagged run does."""
    store, holdout = Store(home, name, custody=True), plan(home, name).step(HOLDOUT)
    for step in holdout.needs:
        store.build(step)
    store.build(replace(holdout, run=partial(holdout.run, request=Request("test", **asked))))


def release(home, name="city"):
    flagged(home, name)
    flagged(home, name, release=True)


def codes(home, step="split", name="city"):
    return [code for (code,) in home.step(step, name)("SELECT code FROM findings")]


def shown(home, name="city"):
    """The part of each visible record."""
    return dict(home.step("records", name)("SELECT record_id, part FROM records"))
