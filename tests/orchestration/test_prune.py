import os
import shutil
from datetime import datetime, timedelta

import dagster as dg
from filelock import FileLock

from assets.studies import plan
from orchestration import pruning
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


def test_what_is_only_missing_for_a_while_stays_however_old_and_downloads_always_do(
    home, monkeypatch
):
    def prune(days_later):
        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(zone) + timedelta(days_later)

        monkeypatch.setattr(pruning, "datetime", Clock)
        pruning.prune_files(home, 30)
        for path in home.root.rglob("*.lock"):
            os.utime(path, (0, 0))
        return [path.exists() for path in (experiment, raw, download)]

    experiment = litter(home.derived("city") / "other" / ".model.sums")
    raw = litter(home.vault("town") / ".raw.sums")
    download = litter(home.vault("town") / "downloads" / "2019.csv")
    home.write_study()
    assert prune(100) == [True, True, True]
    home.write_study("town")
    assert prune(129) == [True, True, True]
    home.study_file("town").unlink()
    assert prune(131) == [False, True, True]
    assert prune(162) == [False, False, True]


def test_a_persons_own_files_stay_wherever_they_are_and_a_killed_download_goes(home):
    home.write_study(source={"files": ["vault/extracts"]})
    own = ["vault/extracts/2020.csv", "derived/mine/notes.work", "vault/gone/raw.csv"]
    own = [litter(home.root / name) for name in own]
    ours = [litter(home.vault("gone") / name) for name in (".raw.sums", "raw.duckdb")]
    ours += [litter(home.downloads("city") / "tmp1a2b.part" / "half")]
    pruning.prune_files(home, -1)
    pruning.prune_files(home, -1)
    assert [path for path in own + ours if path.exists()] == own


def test_scratch_goes_at_once_unless_its_step_is_running(home):
    home.write_study()
    dead, running = (
        litter(home.derived("city") / f".{s}.work" / "result") for s in ("split", "leaks")
    )
    checkpoint = litter(home.derived("city") / "main" / ".lightgbm.resume" / "trials")
    spills = [litter(home.vault("city") / f".{s}.spill" / "rows") for s in ("split", "leaks")]
    litter(home.derived("city") / "raw.failed")
    spills += [litter(home.vault("city") / ".raw.spill" / "rows")]
    litter(home.vault("city") / ".raw.work" / "result")
    with home.hold("leaks"), FileLock(home.vault("city") / ".raw.lock"):
        pruning.prune_files(home, 30)
    assert (dead.exists(), running.exists(), checkpoint.exists()) == (False, True, True)
    assert [path.exists() for path in spills] == [False, True, True]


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
