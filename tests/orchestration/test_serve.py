"""One running service, with its real daemon, taken through the life of a study in order."""

import os
import re
import shutil
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from playwright.sync_api import expect

from tests.homes import TestHome, crashes
from tests.service import LOCATION, eventually, serving

pytestmark = pytest.mark.xdist_group("serve")

HOLDOUT = ["city", "holdout_scores"]
FLAG = {"resources": {"vault": {"config": {"open_holdout": "city"}}}}


@pytest.fixture(scope="module")
def service(built_once, tmp_path_factory):
    home = TestHome(tmp_path_factory.mktemp("served") / "home [2]")
    shutil.copytree(built_once, home.root, dirs_exist_ok=True)
    os.utime(home.vault("city") / "raw.duckdb")  # copying the sources is no change to them
    soon = datetime.now(UTC) + timedelta(seconds=120)  # cut to the minute, so at least 60
    settings = f"nightly_at: '{soon:%H:%M}'\ntime_zone: UTC\nsettle_seconds: 2\n"
    (home.root / "settings.yaml").write_text(settings)
    with (home.dagster / "dagster.yaml").open("a") as config:
        config.write("run_retries: {enabled: true}\n")
    with serving(home) as running:
        yield running


@pytest.fixture
def page(browser, service):
    page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    yield page
    page.close()


def still_sealed(home):
    return not home.events("opened") and not home.sql("FROM scores WHERE part = 'holdout'")


def new_run(service, act):
    known = {run.run_id for run in service.instance.get_runs()}
    act()

    def launched():
        runs = service.instance.get_runs()
        return [r.run_id for r in runs if r.run_id not in known and "dagster/tick" not in r.tags]

    return eventually(launched)[0]


def test_it_listens_on_loopback_only_and_lists_cli_builds(service):
    family = psutil.Process(service.process.pid).children(recursive=True)
    listening = [c for p in family for c in p.net_connections() if c.status == "LISTEN"]
    assert {c.laddr.ip.removeprefix("::ffff:") for c in listening} == {"127.0.0.1"}
    assert not service.instance.telemetry_enabled
    runs = service.graphql("{ runsOrError { ... on Runs { results { jobName status } } } }")
    assert {"jobName": "build", "status": "SUCCESS"} in runs["results"]


def test_materialize_all_ends_green_with_the_holdout_skipped(service, page):
    page.goto(f"{service.url}/asset-groups/city")
    run = new_run(service, page.get_by_role("button", name="Materialize all").click)
    assert service.outcome(run) == "SUCCESS"
    page.goto(f"{service.url}/assets/city/holdout_scores?view=events")
    expect(page.get_by_text("Skipped. The holdout of city is sealed").first).to_be_visible()
    assert still_sealed(service.home)


def test_the_sensor_cancels_a_queued_run_without_the_flag(service):
    with service.home.hold("records"):  # keeps a run at the head of the queue
        service.launch([["city", "records"]])
        run = service.launch([HOLDOUT])
        assert service.outcome(run) == "CANCELED"
    [refusal] = eventually(lambda: service.home.events("refused"))
    assert (refusal.facts["run_id"], refusal.facts["refused_by"]) == (run, "holdout_guard")


def test_a_backfill_cannot_carry_the_flag(service):
    query = """mutation($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) {
        __typename ... on PythonError { message } } }"""
    selection = {"assetSelection": [{"path": HOLDOUT}], "allPartitions": True}
    launched = service.graphql(query, p=selection | {"runConfigData": FLAG})
    assert launched["__typename"] == "LaunchBackfillSuccess", launched
    [run] = eventually(lambda: service.tagged("dagster/backfill"))
    assert service.outcome(run) == "FAILURE"
    assert "came from a backfill" in service.home.events("refused")[-1].facts["reason"]
    assert still_sealed(service.home)


def test_the_nightly_build_runs_by_default_and_leaves_the_holdout_alone(service):
    """It comes before the tests that a build in the background would disturb."""
    [run] = eventually(lambda: service.tagged("dagster/schedule_name"))
    assert service.outcome(run) == "SUCCESS"
    assert still_sealed(service.home)
    assert service.home.exposed(service.home.secrets()) == []


def test_neither_a_retry_nor_a_reexecution_inherits_the_flag(service):
    contract = service.home.derived("city") / "contract.duckdb"
    aside = contract.rename(contract.with_suffix(".aside"))  # makes the person's own run fail
    first = service.launch([HOLDOUT], FLAG, {"dagster/max_retries": "3"})
    assert service.outcome(first) == "FAILURE"
    aside.rename(contract)
    [retry] = eventually(lambda: service.tagged("dagster/retry_number"))
    again = service.reexecute(first)
    assert (service.outcome(retry), service.outcome(again)) == ("FAILURE", "FAILURE")
    assert service.tagged("dagster/retry_number") == [retry], "a refusal is not retried"
    assert {retry, again} <= {entry.facts["run_id"] for entry in service.home.events("refused")}
    assert still_sealed(service.home)


def test_a_flag_typed_into_the_launchpad_opens_it(service, page):
    page.goto(f"{service.url}/locations/roadproof/jobs/open_holdout/playground")
    page.locator(".CodeMirror").click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text("resources: {vault: {config: {open_holdout: city}}}")
    # The editor saves what is typed after a pause.
    page.wait_for_function("() => JSON.stringify(localStorage).includes('open_holdout: city')")
    run = new_run(service, page.get_by_role("button", name="Launch Run").click)
    assert service.outcome(run) == "SUCCESS"
    assert service.home.sql("SELECT DISTINCT opening FROM scores WHERE part = 'holdout'") == [(1,)]


def test_a_source_file_is_built_once_it_is_closed(service):
    def ticks():
        query = """query($s: SensorSelector!) { sensorOrError(sensorSelector: $s) {
            ... on Sensor { sensorState { ticks(limit: 1) { timestamp } } } } }"""
        found = service.graphql(query, s=LOCATION | {"sensorName": "source_changed"})
        return found["sensorState"]["ticks"][0]["timestamp"]

    text = service.home.write_rows("2022.csv", crashes(2022, 40), folder="incoming").read_text()
    with (service.home.root / "data" / "2022.csv").open("w") as slow:
        slow.write(text[:900])
        slow.flush()
        began = ticks()
        eventually(lambda: ticks() > began + 8)
        assert service.tagged("dagster/sensor_name") == []
        slow.write(text[900:])
    [run] = eventually(lambda: service.tagged("dagster/sensor_name"))
    assert service.outcome(run) == "SUCCESS"
    assert service.home.sql("SELECT sum(rows) FROM split_summary") == [(1240,)]


def test_a_broken_study_appears_beside_the_others_without_a_restart(service):
    service.home.studies.joinpath("typo.yaml").write_text("sorce: 1\n")

    def descriptions():
        nodes = service.graphql("{ assetNodes { description assetKey { path } } }")
        found = {tuple(node["assetKey"]["path"]): node["description"] for node in nodes}
        return found if any(key[-1] == "study_file" for key in found) else None

    found = eventually(descriptions)
    assert ("city", "records") in found
    assert any("typo.yaml, line 1" in text for text in found.values())
    assert all(found.values())


def test_sigterm_stops_every_process(service):
    family = psutil.Process(service.process.pid).children(recursive=True)
    service.process.send_signal(signal.SIGTERM)
    assert service.process.wait(60) == 0
    assert [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
