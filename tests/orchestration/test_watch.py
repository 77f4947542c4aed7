import json
import sqlite3
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import pytest

from assets.studies import plans
from orchestration import nightly, service
from orchestration.automation import WHOLE_TAG
from orchestration.instance import fail_dead_runs, open_instance
from orchestration.settings import Settings
from orchestration.watch import Watch
from roadproof.errors import RoadproofError

NIGHTLY = {"dagster/schedule_name": "nightly", "study": "city"}


@pytest.fixture
def hook(home, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 204
        home.write_study(source={"files": ["secret-name.csv"]})
        address = f"http://127.0.0.1:{server.server_port}/token"
        (home.root / "settings.yaml").write_text(f"webhook: {address}\ntime_zone: UTC\n")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def instance(home):
    with open_instance(home) as instance:
        yield instance


def later(**span):
    return datetime.now(UTC) + timedelta(**span)


def add_run(instance, status, tags=NIGHTLY):
    run_id = f"00000000-0000-4000-8000-{instance.get_runs_count():012}"
    tags = {name: value.format(id=run_id) for name, value in tags.items()}
    instance.add_run(dg.DagsterRun("build", run_id, status=dg.DagsterRunStatus(status), tags=tags))


def shown(home):
    return home.status()["failures"].get("nightly", "")


def test_a_failure_is_told_once_without_its_error_and_shown_until_a_good_night(
    home, hook, instance
):
    job = service.definitions(home, plans(home), Settings()).resolve_job_def("build")
    raw = [dg.AssetKey(["city", "raw"])]
    run = job.execute_in_process(
        instance=instance, tags=NIGHTLY, asset_selection=raw, raise_on_error=False
    )
    add_run(instance, "SUCCESS", {"study": "city"})  # a person's, which may be of a few steps
    for _restart in range(2):
        Watch(home, instance).look(later())
    [post] = hook.posts
    assert (post["study"], post["run_id"], post["steps"]) == ("city", run.run_id, ["raw"])
    assert "secret-name" not in str(post)
    assert "The nightly run of city on" in home.run("status").output
    add_run(instance, "SUCCESS")
    Watch(home, instance).look(later())
    assert (shown(home), len(hook.posts)) == ("", 1)


def test_a_killed_run_is_closed_and_a_webhook_that_fails_is_called_again(home, hook, instance):
    add_run(instance, "STARTED", NIGHTLY | {".dagster/roadproof_process": "{id} process.gone"})
    watch, hook.status = Watch(home, instance), 503
    watch.look(later())
    watch.look(later(minutes=1))
    assert "was killed" in shown(home)
    assert "HTTP 503" in shown(home)
    assert "token" not in shown(home)
    hook.status = 200
    watch.look(later(minutes=11))
    watch.look(later(minutes=22))
    assert len(hook.posts) == 2
    assert "webhook" not in shown(home)


def test_a_run_that_was_killed_before_it_named_its_process_is_closed(home, instance, monkeypatch):
    add_run(instance, "STARTING")
    [run] = instance.get_runs()
    instance.report_dagster_event(dg.DagsterEvent("PIPELINE_START", "build"), run.run_id)
    fail_dead_runs(home, instance)
    assert not instance.get_run_by_id(run.run_id).is_finished
    monkeypatch.setattr("resources.warehouse._ATTENDED_SECONDS", -1)
    fail_dead_runs(home, instance)
    assert instance.get_run_by_id(run.run_id).is_failure


def test_a_failure_that_a_person_has_mended_since_is_told_but_not_shown(home, hook, instance):
    add_run(instance, "FAILURE")
    add_run(instance, "SUCCESS", {"study": "city", WHOLE_TAG: "true"})
    Watch(home, instance).look(later())
    assert (shown(home), len(hook.posts)) == ("", 1)


def test_a_failure_is_shown_for_a_study_that_does_not_load(home, hook, instance):
    add_run(instance, "FAILURE")
    home.study_file("city").write_text("sorce: 1\n")
    Watch(home, instance).look(later())
    assert "The nightly run of city on" in home.run("status").output


def test_a_disk_too_full_for_the_history_is_told_once_and_named(home, hook, instance, monkeypatch):
    def full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    watch, now = Watch(home, instance), datetime(2026, 6, 2, 3, tzinfo=UTC)
    monkeypatch.setattr(dg.DagsterInstance, "get_run_records", full)
    for minutes in (0, 1, 11):
        with pytest.raises(RoadproofError, match="no room to write"):
            watch.look(now + timedelta(minutes=minutes))
    [post] = hook.posts
    assert "the disk is full" in post["text"]
    for command in ("build", "prune"):
        assert "no room to write" in home.run(command, fails=True).output


def test_a_run_that_hangs_is_told_the_next_night(home, hook, instance):
    add_run(instance, "STARTED")
    watch = Watch(home, instance)
    watch.look(later())
    assert hook.posts == []
    watch.look(later(days=2))
    [post] = hook.posts
    assert "has still not ended" in post["text"]


def test_a_night_on_which_nothing_loaded_is_told_by_the_last_valid_settings(home, hook, instance):
    watch = Watch(home, instance)
    for minute in range(4):
        watch.look(later(minutes=minute))
    assert hook.posts == [], "the service was not running last night"
    (home.root / "settings.yaml").write_text("nightly_at: never\n")
    watch.look(later(days=2))
    assert hook.posts == [], "after a sleep, Dagster has yet to catch up"
    for minute in range(1, 4):
        watch.look(later(days=2, minutes=minute))
    assert hook.posts[0]["run_id"] is None
    assert "never started" in shown(home)


@pytest.mark.parametrize(
    ("at", "now", "due"),
    [
        ("02:00", "2026-06-02T06:10", "2026-06-01T06:00"),
        ("02:00", "2026-06-02T06:20", "2026-06-02T06:00"),
        ("02:30", "2026-03-08T07:00", "2026-03-07T07:30"),  # the clocks skip that time
        ("01:30", "2026-11-01T06:00", "2026-10-31T05:30"),  # and repeat this one
    ],
)
def test_a_run_is_not_missed_before_it_could_have_started(at, now, due):
    settings = Settings(nightly_at=at, time_zone="America/Montreal")
    found = nightly.last_due(settings, datetime.fromisoformat(f"{now}Z"))
    assert found.timestamp() == datetime.fromisoformat(f"{due}Z").timestamp()
