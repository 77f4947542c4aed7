import csv
import shutil

import dagster as dg
import pytest
from sklearn.metrics import log_loss

from assets.studies import plans
from orchestration.instance import open_instance
from orchestration.service import definitions
from orchestration.settings import Settings
from roadproof.evaluation import holdout
from tests.acts import release
from tests.homes import CITY, FINISHED, crashes

FLAG = {"resources": {"vault": {"config": {"open_holdout": "city"}}}}
HOLDOUT_SCORES = "SELECT DISTINCT opening, seen FROM scores WHERE part = 'holdout'"


def retune(home):
    home.write_study(experiments={"main": CITY["experiments"]["main"] | {"features": ["speed"]}})
    home.run("build")


def launch(home, config, tags=None, job="open_holdout"):
    job = definitions(home, plans(home), Settings()).resolve_job_def(job)
    with open_instance(home) as instance:
        return job.execute_in_process(config, instance, raise_on_error=False, tags=tags)


def test_opening_shows_aggregates_and_release_shows_the_rows(built):
    built.run("open-holdout", "city", fails=True)
    assert (
        "has not been opened"
        in built.run("open-holdout", "city", FINISHED, "--release", fails=True).output
    )
    assert "holdout, opening 1" in built.run("open-holdout", "city", FINISHED).output
    assert built.sql(HOLDOUT_SCORES) == [(1, False)]
    assert built.exposed(built.secrets()) == []
    assert "holdout_predictions" not in built.tables()
    assert "NOT recomputed" in built.run("verify", "city").output

    built.run("open-holdout", "city", FINISHED)
    assert [entry.event for entry in built.events("opened", "scored")] == ["opened", "scored"]

    built.run("open-holdout", "city", FINISHED, "--release")
    assert {
        r for (r,) in built.sql("SELECT id FROM records WHERE part = 'holdout'")
    } == built.sealed()
    truth, risk = zip(
        *built.sql("SELECT label = 'injury', p_injury FROM holdout_predictions"), strict=True
    )
    [(published,)] = built.sql(
        "SELECT value FROM scores WHERE (part, model, metric) = ('holdout', 'selected', 'log_loss')"
    )
    assert published == pytest.approx(log_loss(truth, risk), abs=1e-9)
    assert "holdout scores and intervals follow from" in built.run("verify", "city").output
    with (built.results("city") / "bundle/main/holdout_predictions.csv").open() as stream:
        assert next(csv.reader(stream)) == ["group", "p_none", "p_injury", "label", "prediction"]
    assert ": 0 built" in built.run("build").output, "released rows reach no model"

    retune(built)
    built.run("open-holdout", "city", FINISHED, "--opening", 2, "--reason", "Fewer features")
    assert built.sql(HOLDOUT_SCORES) == [(2, True)]


def test_a_retrained_model_inherits_no_score_and_needs_a_numbered_reason(built):
    built.run("open-holdout", "city", FINISHED)
    retune(built)
    assert built.sql(HOLDOUT_SCORES) == []
    assert built.sql("SELECT DISTINCT opening FROM opening_scores") == [(1,)]
    for extra in ([], ["--opening", 2], ["--opening", 3, "--reason", "Why not"]):
        output = built.run("open-holdout", "city", FINISHED, *extra, fails=True).output
        assert "differs in: sealed rows, model main" in output
    assert len(built.events("refused")) == 3
    output = built.run("open-holdout", "city", FINISHED, "--opening", 2, "--reason", "A bug").output
    assert "holdout, opening 2" in output


def test_an_opening_that_died_is_on_the_ledger_and_is_finished_by_the_next(built, monkeypatch):
    def die(*_):
        raise ValueError(built.secrets()[0])

    with monkeypatch.context() as patch:
        patch.setattr(holdout, "judge_holdout", die)
        assert "text is withheld" in built.run("open-holdout", "city", FINISHED, fails=True).output
    assert built.exposed(built.secrets()) == []
    assert [one["finished"] for one in built.status()["openings"]] == [False]
    built.run("open-holdout", "city", FINISHED)
    assert [one["finished"] for one in built.status()["openings"]] == [True]


def test_of_two_flagged_runs_at_once_one_opens(built):
    runs = [built.start("open-holdout", "city", FINISHED) for _ in range(2)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert [entry.event for entry in built.events("opened", "scored")] == ["opened", "scored"]


def test_an_opening_survives_the_loss_of_everything_derived(built):
    built.run("open-holdout", "city", FINISHED)
    before = built.sql("FROM scores WHERE part = 'holdout'")
    for folder in ("derived", "vault", "results", ".dagster"):
        shutil.rmtree(built.root / folder)
    built.run("build")
    assert built.sql("FROM scores WHERE part = 'holdout'") == before != []


def test_a_stricter_experiment_holds_out_a_subset_of_the_same_records(built):
    main = CITY["experiments"]["main"]
    built.write_study(experiments={"main": main, "fast": main | {"filter": "speed > 30"}})
    assert (
        "Run `roadproof build city`"
        in built.run("open-holdout", "city", FINISHED, fails=True).output
    )
    built.run("build", "--until", "model")
    built.run("open-holdout", "city", FINISHED)
    built.run("open-holdout", "city", FINISHED, "--release")
    held = dict(
        built.sql("SELECT experiment, list(record_id) FROM holdout_predictions GROUP BY ALL")
    )
    fast = {row["id"] for year in (2020, 2021) for row in crashes(year) if row["speed"] > 30}
    assert set(held["fast"]) == set(held["main"]) & fast != set(held["main"])


def test_a_damaged_ledger_keeps_the_holdout_shut(built):
    built.run("open-holdout", "city", FINISHED)
    for entry in sorted((built.state / "city/ledger").iterdir())[1:]:
        entry.unlink()
    assert "is damaged" in built.run("open-holdout", "city", FINISHED, fails=True).output


@pytest.mark.parametrize(
    "tag", ["schedule_name", "sensor_name", "backfill", "auto_materialize", "retry_number"]
)
def test_an_inherited_flag_is_refused_and_not_retried(built, tag):
    result = launch(built, FLAG, {f"dagster/{tag}": "1"})
    assert not result.success
    assert [entry.event for entry in built.events("refused", "opened")] == ["refused"]
    with open_instance(built) as instance:
        assert instance.get_run_by_id(result.run_id).tags["dagster/max_retries"] == "0"


@pytest.mark.parametrize(
    "config", [{}, {"resources": {"vault": {"config": {"open_holdout": "town"}}}}]
)
def test_the_vault_refuses_an_unflagged_run_that_beat_the_sensor(built, config):
    assert not launch(built, config).success
    assert built.events()[-1].facts["refused_by"] == "vault"


def test_the_holdout_asset_launched_alone_publishes_its_scores(built):
    result = launch(built, FLAG)
    assert dg.AssetKey(["city", "database"]) in {
        e.asset_key for e in result.get_asset_materialization_events()
    }
    assert built.sql(HOLDOUT_SCORES) == [(1, False)]


def test_a_copy_of_a_study_gets_no_fresh_first_look(built):
    built.write_study("copy")
    built.step("split", "copy")
    built.run("open-holdout", "city", FINISHED)
    release = built.run("open-holdout", "city", FINISHED, "--release", fails=True)
    assert "The study copy still has some of these records sealed" in release.output
    built.step("contract", "copy")
    assert "by the study city" in built.run("open-holdout", "copy", FINISHED, fails=True).output
    built.run("open-holdout", "copy", FINISHED, "--opening", 2, "--reason", "A second idea")
    assert built.sql(HOLDOUT_SCORES, "copy") == [(2, False)]


def test_a_flagged_run_of_everything_publishes_the_scores_last(built):
    assert launch(built, FLAG, job="__ASSET_JOB").success
    assert built.sql(HOLDOUT_SCORES) == [(1, False)]


def test_a_round_and_a_promotion_need_a_persons_flag(built):
    def flag(**keys):
        return {"resources": {"vault": {"config": {"open_holdout": "city", **keys}}}}

    release(built)
    assert not launch(built, flag(new_round=2), {"dagster/schedule_name": "nightly"}).success
    assert not launch(built, flag(new_round=0)).success
    assert launch(built, flag(promote="main", reason="It passed")).success
    built.run("promote", "city", "--retire", "--reason", "It failed")
    assert not launch(built, flag(promote="main", reason="It passed")).success, "remembered"
    assert launch(built, flag(new_round=2)).success
    assert not launch(built, flag()).success
    assert "add `round: 2`" in built.events()[-1].facts["reason"]
    assert (
        "since it was last built" in built.run("open-holdout", "city", FINISHED, fails=True).output
    )
    events = "refused refused promoted retired refused round refused refused"
    assert [entry.event for entry in built.events()][-8:] == events.split()
    assert "These results are from round 1" in built.run("status", "city").output
