import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from roadproof import digests, disk
from roadproof.errors import RoadproofError
from roadproof.extracts import limits
from roadproof.extracts.locate import local_files, locate
from roadproof.study.columns import Source


def write(base, *names):
    for name in names:
        (base / name).parent.mkdir(parents=True, exist_ok=True)
        (base / name).write_text(name)


def found(base, *entries):
    return [p.relative_to(base).as_posix() for p in local_files(Source(files=entries), base)]


def test_folders_and_patterns_give_each_table_once_in_order_without_clutter(tmp_path):
    write(tmp_path, "d/b.csv", "d/2019/a.CSV", "d/.a.csv", "d/~$b.xlsx", "d/c.csv.part")
    write(tmp_path, "d/README.txt", "d/guide.pdf", "d/.git/x.csv")
    assert found(tmp_path, "d/b.csv", "d") == ["d/2019/a.CSV", "d/b.csv"]
    assert found(tmp_path, "d/*.csv*", "d/*b.*") == ["d/b.csv"]
    assert found(tmp_path, "d/**/a.*") == ["d/2019/a.CSV"]


def test_a_literal_path_wins_over_the_pattern_that_it_spells(tmp_path):
    base = tmp_path / "l'été [copy]"
    write(base, "a[1].csv", "a1.csv", "b2.csv")
    assert found(base, "a[1].csv", "b[12].csv") == ["a[1].csv", "b2.csv"]


def test_a_tilde_is_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, "a.csv")
    assert local_files(Source(files=["~/*.csv"]), tmp_path / "elsewhere") == [tmp_path / "a.csv"]


def test_a_pattern_that_matches_nothing_is_refused(tmp_path):
    write(tmp_path, "a.csv")
    with pytest.raises(RoadproofError, match=r"b\*\.csv"):
        found(tmp_path, "a.csv", "b*.csv")


def test_names_take_on_folders_only_where_they_would_clash(tmp_path):
    write(tmp_path, "d/2019/a.csv", "d/2020/a.csv", "d/2020/b.csv")
    files = locate(Source(files=["d"]), tmp_path, tmp_path / "downloads")
    assert [file.name for file in files] == ["2019/a.csv", "2020/a.csv", "b.csv"]


def test_a_hash_is_remembered_until_the_file_changes(tmp_path, monkeypatch):
    for setting in ("_TICK_NS", "_COARSE_TICK_NS", "_SMALL_BYTES"):
        monkeypatch.setattr(disk, setting, -1)
    hashed, digest = [], digests.of_file
    monkeypatch.setattr(digests, "of_file", lambda path: hashed.append(1) or digest(path))
    write(tmp_path, "a.csv")
    path, downloads = tmp_path / "a.csv", tmp_path / "downloads"

    def sha256():
        return locate(Source(files=["a.csv"]), tmp_path, downloads)[0].sha256

    assert sha256() == sha256() == hashlib.sha256(b"a.csv").hexdigest()
    assert len(hashed) == 1
    assert not any(str(tmp_path) in memo.read_text() for memo in downloads.glob("*/*"))
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("b.csv")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sha256() == hashlib.sha256(b"b.csv").hexdigest()


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 4)
    write(tmp_path, "a.csv")
    with pytest.raises(RoadproofError, match=r"a\.csv is over the limit"):
        locate(Source(files=["a.csv"]), tmp_path, tmp_path)


class Portal(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        name, ask = server.validator
        version = hashlib.sha256(server.body).hexdigest()
        if self.path.startswith("/latest"):
            status, headers = 302, {"Location": "/data.csv"}
        elif self.headers[ask] == version:
            status, headers = 304, {}
        else:
            status = server.status
            headers = {name: version, "Content-Length": len(server.body) + server.missing}
        server.answers.append(status)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(server.body if status == 200 else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def portal(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Portal) as server:
        server.body, server.status, server.missing, server.answers = b"id\n1\n", 200, 0, []
        server.validator = "ETag", "If-None-Match"
        url = f"http://ann:secret@127.0.0.1:{server.server_port}/latest/crashes.csv?token=secret"
        server.fetch = lambda: locate(Source(files=[url]), tmp_path, tmp_path)[0]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "validator", [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_a_url_is_fetched_again_only_when_it_has_changed(portal, validator):
    portal.validator = validator
    first = portal.fetch()
    assert first.name == "crashes.csv"
    assert portal.fetch() == first
    portal.body = b"id\n2\n"
    assert portal.fetch().path.read_bytes() == b"id\n2\n"
    assert portal.answers == [302, 200, 302, 304, 302, 200]


@pytest.mark.parametrize("fault", [{"status": 403}, {"missing": 10}])
def test_a_failed_download_keeps_the_old_copy_and_shows_no_secret(portal, fault, tmp_path):
    copy = portal.fetch().path
    vars(portal).update(fault, body=b"id\n2\n")
    with pytest.raises(RoadproofError, match=r"crashes\.csv cannot be fetched") as refusal:
        portal.fetch()
    assert "secret" not in str(refusal.value)
    assert copy.read_bytes() == b"id\n1\n"
    assert not list(tmp_path.glob("*.part"))
