import errno
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import duckdb
import pytest
from filelock import FileLock

from assets.raw import raw_step
from roadproof import disk
from roadproof.errors import RoadproofError
from roadproof.study.columns import Source
from warehouse import delivery
from warehouse import store as module
from warehouse.decisions import Decisions
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.manifest import read_manifest
from warehouse.steps import Step
from warehouse.store import Store


def table(work):
    work.progress("table")
    work.con.execute(
        "CREATE TABLE t AS SELECT md5(n || '-' || range) AS x FROM raw.extracted, range(9)"
    )


def files(work):
    [(rows,)] = work.con.execute("SELECT count(DISTINCT x) FROM t.t").fetchall()
    work.keep_files({"a.txt": str(rows).encode(), "b/c.txt": str(rows).encode()})


RAW = raw_step(Source(files=["a.csv"]), {})
TABLE = Step(
    "t", "records", "", partial(table), {"raw": RAW}, "reads_sealed", deliver=delivery.as_database
)
FILES = Step("files", "exports", "", partial(files), {"t": TABLE}, deliver=delivery.as_folder)


class Study:
    def __init__(self, root):
        root.mkdir()
        self.root, self.store = root, Store(Home(root), "s", custody=True)

    def write(self, rows):
        (self.root / "a.csv").write_text("n\n" + "".join(f"{n**3}\n" for n in range(rows)))

    def build(self, progress=lambda _: None):
        return [self.store.build(step, progress).reused for step in (RAW, TABLE, FILES)]

    def published(self):
        """The source's rows, going by the database and by each delivered file."""
        with duckdb.connect(self.root / "results/s/s.duckdb", read_only=True) as con:
            [(rows,)] = con.execute("SELECT count(*) FROM t").fetchall()
        texts = (self.root / "results/s/files").rglob("*.txt")
        return [rows // 9, *(int(path.read_text()) // 9 for path in texts)]

    def litter(self):
        return [p for p in self.root.rglob("*") if p.suffix in (".work", ".partial", ".old")]


@pytest.fixture
def study(home):
    study = Study(home.root)
    study.write(2)
    study.build()
    return study


@contextmanager
def room_for(size):
    """Writes fail past this size of file, as they do on a full disk."""
    resource = pytest.importorskip("resource")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("size", [100, 20_000, 900_000], ids=["piece", "commit", "table"])
def test_a_full_disk_is_named_and_loses_nothing(study, size):
    study.write(5_000 if size > 10**5 else 3)
    with pytest.raises(RoadproofError, match="no room to write"), room_for(size):
        study.build()
    assert (study.published(), study.litter()) == ([2] * 3, [])
    study.write(3)
    study.build()
    assert study.published() == [3] * 3


@pytest.mark.parametrize("changed", ["s.duckdb", "files/stray"])
def test_a_full_disk_during_delivery_leaves_the_published_copy(study, changed):
    (study.root / "results/s" / changed).touch()
    with pytest.raises(RoadproofError, match="no room to write"), room_for(1):
        study.build()
    assert (study.published(), study.litter()) == ([2] * 3, [])


@pytest.mark.parametrize("held", ["t.duckdb", "s.duckdb", "files"])
def test_a_file_that_windows_will_not_replace_is_named_and_nothing_is_lost(
    study, monkeypatch, held
):
    def unless_open(path, target, move=Path.replace):
        if held in (path.name, target.name):
            raise PermissionError(errno.EACCES, "Access is denied")
        return move(path, target)

    study.write(3)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", unless_open)
        patch.setattr(Path, "rename", unless_open)
        with pytest.raises(RoadproofError, match=f"{held} cannot be replaced: another program"):
            study.build()
    assert (study.published(), study.litter()) == ([2 + (held == "files"), 2, 2], [])
    study.build()
    assert study.published() == [3] * 3


def test_a_kill_or_a_full_disk_in_an_append_leaves_the_ledger_whole(home, tmp_path, monkeypatch):
    ledger, instants = Ledger(home, "s"), []
    home.derived("s").mkdir(parents=True)
    ledger.append("split", {})
    with pytest.raises(OSError, match="too large"), room_for(50):
        ledger.append("opened", {}, {"model": b"small"})

    def watched(path, target, move=Path.replace):
        instants.append(shutil.copytree(home.root, tmp_path / str(len(instants))))
        return move(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        ledger.append("opened", {}, {"model": b"other"})
    left = [Ledger(Home(root), "s") for root in instants]
    assert [one.append("opened", {}, {"model": b"third"}).number for one in left] == [2, 2, 3]
    for one in left:
        one.check_files()


def test_a_kill_in_a_decision_loses_that_one_alone(home, tmp_path):
    home.derived("s").mkdir(parents=True)
    decisions = Decisions(home, "s")
    decisions.decide("a", {"label": "none"}, {}, why="?", by="Ana", saw="", after=0)
    with decisions._appending("b", 0) as (con, _):
        con.execute("INSERT INTO log VALUES (2, 'b', 'changed', zeroblob(9e6))")
        killed = Decisions(Home(shutil.copytree(home.root, tmp_path / "killed")), "s")
    assert killed.path.stat().st_size > 10**6, "the unfinished one has reached the file"
    assert killed.statuses() == {"a": "changed"}


def test_a_kill_before_any_rename_leaves_whole_results_and_the_next_build_completes(
    study, tmp_path, monkeypatch
):
    """What a kill leaves is what is on disk at that instant, so each instant is copied aside."""
    study.write(3)
    instants = []

    def watched(path, target, move=Path.replace):
        instants.append(shutil.copytree(study.root, tmp_path / str(len(instants))))
        moved = move(path, target)
        if target.name == "files":  # the last of all, which no other rename follows
            instants.append(shutil.copytree(study.root, tmp_path / str(len(instants))))
        return moved

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        patch.setattr(Path, "rename", watched)
        study.build()
    assert len(instants) == 11
    for root in instants:
        study.root, study.store = root, Store(Home(root), "s", custody=True)
        database, *delivered = study.published()
        assert database in (2, 3)
        assert delivered in ([2, 2], [3, 3], [])
        assert all(read_manifest(study.store.path(step)) for step in (RAW, TABLE, FILES))
        study.build()
        assert (study.published(), study.litter()) == ([3] * 3, [])


def test_two_builds_at_once_do_each_step_once(study):
    study.write(3)
    said = []
    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(study.build, [said.append] * 2)
    assert [sorted(pair) for pair in zip(one, other, strict=True)] == [[False, True]] * 3
    assert (said, study.published()) == (["Reading a.csv", "table"], [3] * 3)


def test_a_build_that_waits_for_another_says_so(study, monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", 0)
    other, said = FileLock(study.root / "derived/s/.t.lock"), []
    other.acquire()
    study.build(lambda message: (said.append(message), other.release()))
    assert said == ["Waiting for another build to finish this step"]


def damage_the_rows(study):
    study.write(2_000)
    study.build()
    with duckdb.connect(study.store.path(TABLE), read_only=True) as con:
        [(block,)] = con.execute("SELECT max(block_id) FROM pragma_storage_info('t')").fetchall()
    with study.store.path(TABLE).open("r+b") as stream:
        stream.seek(block * 2**18 + 50_000)
        stream.write(b"decay")
    assert read_manifest(study.store.path(TABLE)), "the damage is not on the surface"


def test_a_result_damaged_deep_inside_is_built_again(study):
    damage_the_rows(study)
    assert study.store.outdated(FILES) is TABLE
    assert study.build() == [True, False, True]


@pytest.fixture
def decayed(study, monkeypatch):
    """Damage that changes no timestamp."""
    monkeypatch.setattr(disk, "_TICK_NS", -1)
    monkeypatch.setattr(disk, "stamp", lambda status: f"{status.st_ino} {status.st_size}")
    damage_the_rows(study)
    assert study.store.build(TABLE).reused
    return study


def test_decay_that_a_child_meets_is_named_and_mended_by_the_next_build(decayed):
    decayed.store.path(FILES).unlink()
    with pytest.raises(RoadproofError, match="result of t is damaged"):
        decayed.build()
    assert decayed.build() == [True, False, False]


def test_decay_that_nothing_meets_is_found_within_a_week(decayed):
    for memo in decayed.root.rglob("*.memo"):
        os.utime(memo, (0, memo.stat().st_mtime - module._RECHECK_SECONDS))
    assert decayed.build() == [True, False, True]
