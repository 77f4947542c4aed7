import zipfile
from functools import partial

import pytest

from assets.raw import raw_step
from roadproof import digests, disk
from roadproof.errors import RoadproofError
from roadproof.extracts import reading
from roadproof.sql import connect
from roadproof.study.columns import Column, Source
from warehouse.home import Home
from warehouse.steps import Step
from warehouse.store import Store

COLUMNS = {"n": Column(type="integer")}


def copied(work):
    work.progress("attached")
    work.con.execute("CREATE TABLE t AS SELECT n, source_file FROM raw.extracted")


class Study:
    def __init__(self, root, columns=COLUMNS, **keys):
        self.root, self.store = root, Store(Home(root), "s", custody=True)
        self.raw = raw_step(Source(**{"files": ["data"]} | keys), columns)
        self.child = Step(
            "child", "records", "", partial(copied), {"raw": self.raw}, "reads_sealed"
        )

    def write(self, name, *numbers):
        path = self.root / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("n,note\n" + "".join(f"{n},x\n" for n in numbers))
        return path

    def build(self):
        """The names of the files that were read."""
        said = []
        self.store.build(self.raw, said.append)
        return [line.removeprefix("Reading ") for line in said]

    def rows(self, columns="n"):
        with connect() as con:
            self.store.attach(con, self.raw, "raw")
            return con.execute(f"SELECT {columns} FROM raw.extracted").fetchall()

    def pieces(self, pattern="*.parquet"):
        return sorted((self.root / "vault/s/.raw.pieces").glob(pattern))


@pytest.fixture
def study(home):
    study = Study(home.root)
    study.write("2020/crashes.csv", 1, 2)
    assert study.build() == ["crashes.csv"]
    return study


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_only_new_and_changed_files_are_read_and_old_pieces_go(study):
    later = study.write("2021/crashes.csv", 3)
    assert study.build() == ["2021/crashes.csv"]
    assert study.rows("n, source_file[:4]") == [(1, "2020"), (2, "2020"), (3, "2021")]
    study.write("2020/crashes.csv", 1)
    assert study.build() == ["2020/crashes.csv"]
    assert len(study.pieces()) == 2
    later.unlink()
    assert study.build() == []
    assert study.rows() == [(1,)]
    assert len(study.pieces("*")) == 2


def test_only_settings_that_change_the_reading_read_a_file_again(study):
    assert Study(study.root, deliveries="snapshots", max_rejects=0.5).raw.recipe == study.raw.recipe
    assert Study(study.root, files=["data/*/*.csv"]).build() == []
    other = Study(study.root, {"n": Column(type="integer", missing=["2"])})
    assert other.build() == ["crashes.csv"]
    assert other.rows() == [(1,), (None,)]


def test_a_kept_piece_takes_its_names_from_the_files_beside_it(study):
    (study.root / "data/2019.csv").write_text("NOTE,n,more\ny,0,z\n")
    assert study.build() == ["2019.csv"]
    assert study.rows("n, note, more") == [(0, "y", "z"), (1, "x", None), (2, "x", None)]


def test_a_moved_home_is_read_as_it_is(study):
    study.store.build(study.child)
    moved = Study(study.root.rename(study.root.with_name("n=1, [a]")))
    assert moved.store.build(moved.raw).reused
    assert moved.store.build(moved.child).reused
    assert moved.rows() == [(1,), (2,)]


def test_a_large_file_is_hashed_once_and_read_in_order(study, monkeypatch):
    monkeypatch.setattr(disk, "_TICK_NS", -1)
    monkeypatch.setattr(digests, "_LARGE_BYTES", 2**20)
    monkeypatch.setattr("roadproof.extracts.delimited.BLOCK_BYTES", 2**19)
    study.write("2020/crashes.csv", *range(400_000))
    hashed, of_file = [], digests.of_file
    monkeypatch.setattr(digests, "of_file", lambda path: hashed.append(path) or of_file(path))
    study.build()
    assert study.rows("n, source_line") == [(n, n + 2) for n in range(400_000)]
    study.build()
    assert [path.suffix for path in hashed].count(".csv") == 1
    hashed.clear()
    assert study.store.build(study.raw).reused
    assert study.store.outdated(study.raw) is None
    assert not {".csv", ".parquet"} & {path.suffix for path in hashed}


@pytest.mark.parametrize("pattern", ["*.parquet", "*.json"])
def test_a_damaged_piece_alone_is_read_again(study, pattern):
    study.write("2021.csv", 3)
    study.build()
    study.store.build(study.child)
    flip_a_bit(study.pieces(pattern)[0])
    assert study.store.outdated(study.child) is study.raw
    assert len(study.build()) == 1
    assert study.store.build(study.child).reused


def test_a_piece_that_decays_unnoticed_never_reaches_a_child(study, monkeypatch):
    for setting in ("_TICK_NS", "_SMALL_BYTES"):
        monkeypatch.setattr(disk, setting, -1)
    monkeypatch.setattr(disk, "stamp", lambda status: f"{status.st_ino} {status.st_size}")
    study.build()
    flip_a_bit(study.pieces()[0])
    assert study.build() == []
    with pytest.raises(RoadproofError, match="raw is damaged"):
        study.store.build(study.child)
    assert study.build() == ["crashes.csv"]
    assert study.store.build(study.child).manifest.tables[0].rows == 2


def test_pieces_outlive_a_rebuild_for_as_long_as_a_child_reads_them(study):
    def rebuild(_):
        study.write("2020/crashes.csv", 7, 8, 9)
        study.build()

    assert study.store.build(study.child, rebuild).manifest.tables[0].rows == 2
    assert len(study.pieces()) == 2
    study.build()
    assert len(study.pieces()) == 1
    assert study.store.build(study.child).manifest.tables[0].rows == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No file of data matches"), (b"n,note\n1,x\n2", "cut short"), (b"", "is empty")],
)
def test_a_source_that_vanishes_or_is_cut_leaves_the_last_result(study, content, cause):
    path = study.root / "data/2020/crashes.csv"
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(RoadproofError, match=cause):
        study.build()
    assert study.rows() == [(1,), (2,)]


def test_what_was_read_of_a_file_that_shrank_meanwhile_is_never_used(study):
    study.write("2020/crashes.csv", 1, 2, 3)
    with pytest.raises(RoadproofError, match="changed or vanished while it was read"):
        study.store.build(study.raw, lambda _: study.write("2020/crashes.csv", 1))
    study.write("2020/crashes.csv", 1, 2, 3)
    study.build()
    assert study.rows() == [(1,), (2,), (3,)]


def test_a_build_that_stops_keeps_the_files_that_it_had_read(study):
    study.write("2021.csv", 3)
    study.write("2022.csv", "a", "b")
    with pytest.raises(RoadproofError, match="cannot be read as integer"):
        study.build()
    study.write("2022.csv", 4)
    assert study.build() == ["2022.csv"]


def test_an_error_in_a_reading_thread_reaches_the_user(study, monkeypatch):
    monkeypatch.setattr(reading, "_THREADED_BYTES", 0)
    (study.root / "data/2021.csv").write_text("n,note\n1,x\n2")
    with pytest.raises(RoadproofError, match="cut short"):
        study.build()


def test_members_of_another_suffix_are_read_when_the_caller_names_it(home):
    (home.root / "data").mkdir(parents=True)
    with zipfile.ZipFile(home.root / "data/tracks.zip", "w") as archive:
        for name, text in {"b.track": "2\n", "a.track": "1\n", "LICENSE.txt": "Free"}.items():
            archive.writestr(name, text)
    study = Study(home.root)
    study.raw = raw_step(Source(files=["data"], header=["n"]), COLUMNS, suffixes=(".track",))
    study.build()
    assert study.rows("n, source_file") == [(1, "tracks.zip/a.track"), (2, "tracks.zip/b.track")]
