import pytest

from assets.studies import plan
from tests.homes import QUICK, crashes
from warehouse.store import Store


def write(home, models, **keys):
    home.write_rows("2020.csv", crashes(2020, 300))
    experiment = {"features": ["light", "speed"], "models": QUICK | models}
    home.write_study(experiments={"main": experiment}, **keys)


def test_an_undefined_primary_metric_gives_way_to_log_loss_in_the_contract(home):
    target = {"column": "outcome", "classes": ["none", "injury", "fatal"], "focus": "fatal"}
    write(home, {"metric": "average_precision"}, target=target)
    term = "SELECT value FROM contract WHERE term = 'primary_metric'"
    assert home.step("contract")(term) == [("log_loss",)]


def test_tables_scored_on_the_selection_records_are_optimistic_and_ablation_can_learn(home):
    write(home, {"families": ["logistic", "prior"], "ablation": True})
    tables = {"logistic": ["trials"], "model": ["leaderboard"]}
    for step, names in (tables | {"ablation": ["ablation", "learning_curve"]}).items():
        read = home.step(f"main/{step}")
        assert all(read(f"SELECT DISTINCT optimistic FROM {one}") == [(True,)] for one in names)
    assert read("SELECT DISTINCT family FROM ablation") == [("logistic",)]


def test_an_interrupted_search_step_resumes(home):
    write(home, {"trials": 4})
    store, step, told = Store(home, "city"), plan(home, "city").step("main/lightgbm"), []
    for one in step.needs:
        Store(home, "city", custody=True).build(one)

    def interrupt(message):
        if "trial 2 of" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.build(step, progress=interrupt)
    store.build(step, progress=told.append)
    assert "lightgbm: resuming after trial 2 of 4" in told
    assert sum(": trial " in message for message in told) == 2
