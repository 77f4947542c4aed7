import gzip
import io
import tarfile
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from roadproof.errors import RoadproofError
from roadproof.extracts import limits

TABLE = b"id,n\n" + b"".join(b"%d,%d\n" % (n, n * n) for n in range(400))
MEMBERS = {"y/a.csv": b"id\n1\n", "../b.csv": b"id\n2\n", "README.txt": b"x", "._a.csv": b"\0"}


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(members, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: tarred(members, "w:gz")])
def test_archives_give_their_tables_or_those_that_a_pattern_chooses(read, pack):
    files = {"pack": pack(MEMBERS)}
    assert read(files).rows("SELECT source_file, id FROM extracted") == [
        ("pack/../b.csv", "2"),
        ("pack/y/a.csv", "1"),
    ]
    assert read(files, members="A.*").rows("SELECT source_file, file FROM extracts") == [
        ("pack/y/a.csv", "pack")
    ]
    with pytest.raises(RoadproofError, match=r"no member that matches 'c\*'.*y/a\.csv"):
        read(files, members="c*")


def test_formats_are_told_by_content_even_inside_an_archive(read):
    inside = {"a.csv.gz": gzip.compress(b"id\n1\n"), "b.xlsx": workbook(s=[["id"], [2]])}
    assert read({"a.csv": zipped(inside), "b.csv": parquet(id=[3])}).column("id") == ["1", "2", "3"]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TABLE)[:-100],
        zipped({"a.csv": TABLE})[:-100],
        tarred({"a.csv": TABLE})[:2_000],
        tarred({"a.csv": b"id\n1\n", "b.csv": TABLE}, "w")[:3_000],
        parquet(id=list(range(400)))[:-100],
        b"\xd0\xcf\x11\xe0" + TABLE,
    ],
    ids=["gzip", "zip", "tar", "second member", "parquet", "xls"],
)
def test_a_cut_file_is_refused(read, content):
    with pytest.raises(RoadproofError, match=r"crashes\.csv is a damaged"):
        read(content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda table: zipped({"a.csv": table})])
def test_an_archive_that_expands_past_the_limit_is_refused(read, pack, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR_BYTES", 1_000)
    monkeypatch.setattr(limits, "EXPANSION", 100)
    with pytest.raises(RoadproofError, match="over 100 times its size"):
        read(pack(b"id\n" + b"1\n" * 100_000))


def test_a_sheet_keeps_its_row_numbers_and_its_typed_cells(read):
    rows = [
        [],
        [None, "Crashes"],
        [None, "id", "day", "hour", "km", "wet"],
        [None, 12345678901, date(2020, 2, 1), time(8, 42), 1.234, True],
        [],
        [None, "007", "13/02/2020", "9:05", "0,5", "no"],
        [None, "Total", None, None, 1.734],
    ]
    columns = {"id": "text", "day": "date", "hour": "time", "km": "number", "wet": "boolean"}
    loaded = read(workbook(notes=[["Read me"]], data=rows), columns)
    assert loaded.rows() == [
        ("12345678901", date(2020, 2, 1), time(8, 42), 1.234, True),
        ("007", date(2020, 2, 13), time(9, 5), 0.5, False),
    ]
    assert loaded.column("source_line") == [4, 6]


def test_a_formula_error_is_unreadable_rather_than_blank(read):
    loaded = read(workbook(s=[["id", "n"], [1, 2], [2, "#DIV/0!"]]), {"n": "number"})
    assert loaded.column("unreadable") == [None, [{"name": "n", "text": "#DIV/0!"}]]


def test_several_sheets_of_data_need_a_choice(read):
    content = workbook(old=[["id", "n"], [1, 1]], new=[["id", "n"], [2, 2]])
    assert read(content, sheet="NEW").column("id") == ["2"]
    with pytest.raises(RoadproofError, match=r"Set `sheet` to one of: .*old, new"):
        read(content)


def test_parquet_types_survive(read):
    moment = datetime(2020, 2, 1, 8, 42, 0, 500)
    content = parquet(
        id=[123456789012345.0, float("nan")],
        at=[moment, None],
        km=[Decimal("1.234"), None],
        road=pa.array(["A1", "B2"]).dictionary_encode(),
        tags=[[1, 2], None],
    )
    loaded = read(content, {"id": "text", "at": "datetime", "km": "number", "road": "category"})
    assert loaded.rows() == [
        ("123456789012345", moment, 1.234, "A1", "[1, 2]"),
        (None, None, None, "B2", None),
    ]
    assert loaded.column("source_line") == [1, 2]
