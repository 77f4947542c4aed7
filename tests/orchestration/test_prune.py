import shutil

import dagster as dg

from assets.studies import plan
from orchestration.instance import open_instance
from tests.homes import CITY
from warehouse.store import Store


def files(home, *folders):
    found = (path for folder in folders for path in (home.root / folder).rglob("*"))
    return {p: p.read_bytes() for p in found if p.is_file() and p.suffix not in (".lock", ".memo")}


def litter(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("left")
    return path


def test_it_removes_what_no_study_uses_once_it_is_old_and_nothing_else(built):
    caches = [
        litter(built.vault("city") / "downloads" / "2019.csv"),
        litter(built.vault("city") / "embeddings" / "frames.duckdb"),
        litter(built.vault(".shared") / "weights"),
        litter(built.derived("typo") / "old.failed"),
    ]
    built.studies.joinpath("typo.yaml").write_text("sorce: 1\n")
    kept = files(built, "state", "results", "data", "vault")
    shutil.copytree(built.derived("city"), built.derived("gone"))
    built.write_study(experiments={"renamed": CITY["experiments"]["main"]})
    everything = files(built, "derived")
    assert "Removed 0 runs and 0 files" in built.run("prune").output
    assert "derived/city/main/model.duckdb" in built.run("prune", "--days", 0, "--dry-run").output
    assert files(built, "derived") == everything
    built.run("prune", "--days", 0)
    assert not built.derived("gone").exists()
    assert files(built, "derived/city/main") == {}
    assert files(built, "state", "results", "data", "vault") == kept
    assert all(path.exists() for path in caches)
    assert not Store(built, "city").outdated(plan(built, "city").step("leaks"))


def test_scratch_goes_at_once_unless_its_step_is_running(home):
    home.write_study()
    dead, running = (
        litter(home.derived("city") / f".{s}.work" / "result") for s in ("split", "leaks")
    )
    checkpoint = litter(home.derived("city") / "main" / ".lightgbm.resume" / "trials")
    with home.hold("leaks"):
        home.run("prune")
    assert (dead.exists(), running.exists(), checkpoint.exists()) == (False, True, True)


def test_old_runs_go_with_their_logs_bar_the_last_good_one_and_the_unfinished(built):
    with open_instance(built) as instance:
        [first] = instance.get_run_ids()
        ids = [f"00000000-0000-4000-8000-{number:012}" for number in range(3)]
        for run_id, status in zip(ids, ("SUCCESS", "FAILURE", "NOT_STARTED"), strict=True):
            status = dg.DagsterRunStatus(status)
            instance.add_run(dg.DagsterRun("build", run_id, status=status, tags={"study": "city"}))
        assert list(built.dagster.rglob(f"{first}*"))
        assert "Removed 2 runs" in built.run("prune", "--days", 0).output
        assert set(instance.get_run_ids()) == {ids[0], ids[2]}
        assert not list(built.dagster.rglob(f"{first}*"))


def test_a_folder_that_is_no_home_is_left_alone(home):
    mine = litter(home.derived("notes") / "mine.txt")
    assert "is no home" in home.run("prune", "--days", 0, fails=True).output
    assert mine.exists()
