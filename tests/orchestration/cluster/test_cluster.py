"""One cluster, with real Postgres, Redis and two workers, taken through a study's life in order."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import dagster as dg
import httpx
import pytest
from dagster_celery.make_app import make_app
from filelock import FileLock

from assets.studies import plan
from orchestration import runs
from orchestration.cluster import executor
from orchestration.cluster.broker import Broker, celery_options
from orchestration.instance import open_instance
from tests.homes import QUICK, TestHome
from tests.service import Service, eventually
from tests.stack import running
from warehouse import failures, presence

pytestmark = pytest.mark.xdist_group("cluster")

HOLDOUT = ["city", "holdout_scores"]
FLAG = {"resources": {"vault": {"config": {"open_holdout": "city"}}}}
PARTS = ["code", "daemon", "ui", "reports"]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, built_once):
    """`built_once` comes first, so that it is built without the cluster."""
    home = TestHome(tmp_path_factory.mktemp("shared"))
    home.write_city()
    with running(home) as stack, pytest.MonkeyPatch.context() as patch:
        for name, value in stack.variables("code").items():
            patch.setenv(name, value)
        with open_instance(home) as stack.instance:
            yield stack


def build(home):
    study = plan(home, "city")
    steps = [step for step in study.steps if step.stage != "holdout"]
    return runs.execute(home, study, "build", steps, {})


def causes(result):
    return [
        e.step_failure_data.user_failure_data.description for e in result.get_step_failure_events()
    ]


def workers_of(stack, run_id):
    """The worker that ran each step."""
    logs = stack.instance.all_logs(run_id, of_type=dg.DagsterEventType.ENGINE_EVENT)
    found = {log.step_key: log.dagster_event.engine_event_data.metadata for log in logs}
    return {
        key: shown["Celery worker"].value
        for key, shown in found.items()
        if "Celery worker" in shown
    }


def is_drained(but=0):
    redis = Broker.connect().client
    return not redis.keys("dagster*") and redis.hlen("unacked") <= but


def test_without_a_worker_a_run_ends_and_its_steps_are_never_run_later(stack, monkeypatch):
    monkeypatch.setattr(executor, "PATIENCE_SECONDS", 0.5)
    presence.announce(stack.home)
    with FileLock(stack.home.dagster / "alive" / "worker.of-another-redis"):
        result = build(stack.home)
    assert "No worker is running" in causes(result)[0]
    assert not stack.is_healthy("worker")
    stack.start("worker", "one", OMP_NUM_THREADS="")  # its share of the machine
    stack.start("worker", "two", OMP_NUM_THREADS="2", OMP_WAIT_POLICY="passive")
    eventually(lambda: len(presence.alive(stack.home, "worker")) == 2 and is_drained())
    assert stack.is_healthy("worker")
    with make_app(celery_options()) as app:
        assert app.control.ping(timeout=60, limit=1), "which is how a run knows to wait for them"
    assert workers_of(stack, result.run_id) == {}


def test_two_workers_give_the_tables_that_one_process_does(stack, built_once):
    output = stack.home.run("build").output
    assert stack.home.tables() == TestHome(built_once).tables()
    assert len(set(workers_of(stack, stack.instance.get_run_ids(limit=1)[0]).values())) == 2
    assert f"city: {len(plan(stack.home, 'city').steps) - 1} built, 0 reused" in output
    assert not list(stack.home.dagster.rglob("*.db")), "the history is in Postgres"


def test_a_build_with_nothing_changed_troubles_no_worker(stack):
    result = build(stack.home)
    assert result.success
    assert workers_of(stack, result.run_id) == {}


def test_a_worker_refuses_the_holdout_without_the_flag(stack):
    study = plan(stack.home, "city")
    result = runs.execute(stack.home, study, "open_holdout", [study.step("holdout_scores")], {})
    assert "sealed against runs without the flag" in causes(result)[0]
    assert list(workers_of(stack, result.run_id)) == ["city__holdout_scores"]
    assert [entry.event for entry in stack.home.events("refused", "opened")] == ["refused"]


def test_a_killed_worker_loses_nothing_and_the_next_build_completes(stack):
    home, before = stack.home, stack.home.tables()
    (home.derived("city") / "main" / "lightgbm.duckdb").unlink()
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(build, home)
        scratch = home.derived("city") / "main" / ".lightgbm.work"
        while not (scratch / "result").exists():
            assert not result.done()
            time.sleep(0.002)
        [victim] = [
            name
            for name in ("one", "two")
            if any(str(scratch) in f.path for p in stack.family(name) for f in p.open_files())
        ]
        stack.kill(victim)
        [cause] = causes(result.result(120))
    assert "main/lightgbm did not finish. Its worker was killed" in cause
    assert home.tables() == before
    assert list(home.status()["failures"]) == ["main/lightgbm"]
    stack.start("worker", victim)
    failures.record_nightly(home, "city", "It failed.", datetime.now(UTC))
    assert "built city/main/lightgbm" in home.run("build").output
    assert home.tables()["scores"] == before["scores"]
    assert home.status()["failures"] == {}
    eventually(lambda: len(presence.alive(home, "worker")) == 2)


def test_the_service_runs_on_the_workers_and_refuses_a_retry_its_flag(stack):
    for parts in (PARTS[:1], PARTS[1:]):
        for part in parts:
            stack.start(part)
        for part in parts:  # each check is a process, so it is made once the part should pass
            eventually(lambda part=part: stack.is_up(part))
            eventually(lambda part=part: stack.is_healthy(part))
    service = Service(stack.home, stack.port, None, stack.instance)
    run = service.launch([HOLDOUT], FLAG, {"dagster/retry_number": "1"})
    assert service.outcome(run) == "FAILURE"
    assert list(workers_of(stack, run)) == ["city__holdout_scores"]
    assert "came from an automatic retry" in stack.home.events("refused")[-1].facts["reason"]
    assert not stack.home.events("opened")
    review = httpx.get(
        f"http://127.0.0.1:{stack.port + 1}/review/city/", trust_env=False, timeout=120
    )
    assert review.status_code == 200
    shown = service.graphql("{ instance { info } }")["info"]
    assert "Postgres" in shown
    shown += repr([stack.instance.all_logs(run), stack.instance.get_runs()])
    shown += "".join(map(stack.log, stack.processes))
    shown += stack.command_lines()
    assert not any(password in shown for password in stack.passwords.values())
    assert stack.home.exposed([*stack.passwords.values(), *stack.home.secrets()]) == []
    for part in PARTS:
        stack.kill(part)


def test_a_flagged_step_runs_once_however_often_it_is_delivered_and_before_publishing(stack):
    home, redis = stack.home, Broker.connect().client
    study = plan(home, "city")
    late = [step for step in study.steps if step.stage in ("holdout", "publishing")]
    with ThreadPoolExecutor(1) as thread:
        with home.hold("holdout_scores"):
            result = thread.submit(runs.execute, home, study, "open_holdout", late, FLAG)
            [delivery] = eventually(lambda: redis.hvals("unacked"))
            message = json.loads(delivery)[0]
            eventually(lambda: Broker(redis).claimant(message["headers"]["id"]))
            message["properties"]["delivery_tag"] = "again"
            redis.lpush("dagster", json.dumps(message))
            eventually(lambda: is_drained(but=1))
        assert result.result(120).success
    started = stack.instance.all_logs(result.result().run_id, dg.DagsterEventType.STEP_START)
    assert [log.step_key for log in started] == [f"city__{s.name.replace('/', '__')}" for s in late]
    assert len(home.events("opened")) == 1
    assert home.sql("SELECT DISTINCT opening FROM scores WHERE part = 'holdout'") == [(1,)]


def test_a_blocked_study_is_published_with_all_that_the_run_did(stack):
    home = stack.home
    home.write_study(experiments={"main": {"features": ["light", "victims"], "models": QUICK}})
    with ThreadPoolExecutor(1) as thread:
        with home.hold("rates"):  # one worker is kept here until the other has been blocked
            home.derived("city").joinpath("rates.duckdb").unlink()
            result = thread.submit(build, home)
            eventually(lambda: (home.derived("city") / "main/clearance.failed").exists())
        [cause] = causes(result.result(120))
    assert "Training of main is blocked by victims" in cause
    assert ("rate_by_month",) in home.sql("SHOW TABLES")
    assert home.sql("SELECT count(*) > 0 FROM bounds") == [(True,)]
