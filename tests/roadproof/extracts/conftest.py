import pytest

from roadproof.extracts import decoding, delimited, limits
from roadproof.extracts.load import load
from roadproof.extracts.locate import locate
from roadproof.sql import connect
from roadproof.study.columns import Column, Source


class Loaded:
    def __init__(self, con):
        self.con = con

    def rows(self, query="SELECT * EXCLUDE (source_file, source_line, unreadable) FROM extracted"):
        return self.con.execute(query).fetchall()

    def column(self, expression, table="extracted"):
        return [value for (value,) in self.rows(f"SELECT {expression} FROM {table}")]

    def names(self):
        return self.column("column_name", "(DESCRIBE extracted)")[:-3]


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Loads text, bytes, a path, or a mapping of file names to text or bytes."""
    con = connect()

    def read(files, columns=None, progress=lambda message: None, **keys):
        home = tmp_path_factory.mktemp("home")
        if isinstance(files, str | bytes):
            files = {"crashes.csv": files}
        if isinstance(files, dict):
            for name, content in files.items():
                (home / name).write_bytes(content.encode() if isinstance(content, str) else content)
        source = Source(files=list(files) if isinstance(files, dict) else [str(files)], **keys)
        declared = {name: Column.model_validate(one) for name, one in (columns or {}).items()}
        found = locate(source, home, home / "downloads")
        load(con, found, source, declared, scratch=home / "scratch", progress=progress)
        assert not list((home / "scratch").iterdir())
        return Loaded(con)

    return read


@pytest.fixture
def cast(read):
    def cast(column, *texts, gap=","):
        rows = "".join(f'{n}{gap}"{text}"\n' for n, text in enumerate(texts))
        return read(f"id{gap}x\n{rows}", {"x": column})

    return cast


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few kilobytes span many blocks."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2_000)
    monkeypatch.setattr(limits, "ROW_BYTES", 500)
    monkeypatch.setattr(decoding, "_CHUNK", 700)
