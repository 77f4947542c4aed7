import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.extracts import limits
from roadproof.extracts.load import check_rejects
from roadproof.study.columns import Source
from warehouse.parquet import to_parquet

COUNTS = "SELECT rows_read, rows_rejected, lines_skipped FROM extracts"


def test_files_are_matched_by_name_and_absent_columns_are_reported(read):
    files = {"a.csv": 'ID,"\t""Speed""",Note\n1,50,x\n', "b.csv": "vitesse ,id,Zone\n70,2,z\n"}
    columns = {
        "id": "text",
        "speed": {"type": "integer", "aliases": ["VITESSE"]},
        "lanes": {"type": "integer", "optional": True},
        "fast": {"type": "boolean", "sql": "speed > 60"},
    }
    loaded = read(files, columns)
    assert loaded.names() == ["id", "speed", "lanes", "Note", "Zone"]
    assert loaded.rows() == [("1", 50, None, "x", None), ("2", 70, None, None, "z")]
    assert loaded.column("absent_columns", "extracts") == [["lanes", "Zone"], ["lanes", "Note"]]


def test_no_column_is_lost_to_a_clash_of_names(read):
    header = 'Label,part,source_line,a,A,,,"x"" ); DROP TABLE extracted; --",fast'
    loaded = read(f"{header}\n1,2,3,4,5,6,,7,8\n", {"part": "text", "fast": {"sql": "1"}})
    assert dict(zip(loaded.names(), loaded.rows()[0], strict=True)) == {
        "part": "2",
        "Label_source": "1",
        "source_line_source": "3",
        "a": "4",
        "A_2": "5",
        "column_6": "6",
        'x" ); DROP TABLE extracted; --': "7",
        "fast_source": "8",
    }


@pytest.mark.parametrize(
    ("files", "columns", "cause"),
    [
        ("id,severity\n1,2\n", {"severty": "text"}, r"severty \(nearest: severity\)"),
        ("id,ID\n1,2\n", {"id": "text"}, "columns 1 and 2 are both id"),
        ({"a.csv": "id,x\n1,2\n", "b.csv": "Secret,b\nc,d\n"}, {"id": "text"}, "b.csv has none"),
        ("", {}, "is empty"),
        ("1,2020-01-01,Secret\n2,2020-01-02,x\n", {}, "no header"),
        ("1.5e+00\n2.5e+00\n", {}, "no header"),
        ("<!DOCTYPE html><p>Secret</p>", {}, "web page"),
        (b"id,x\n1,Secret\n" + bytes(4096), {}, "half written"),
        (("id,x\n" + "1,Secreté\n" * 5).encode()[:-2], {}, "was cut short"),
        ("id,x,y\n1,a,b\n2,Secret", {}, "middle of the row on line 3"),
        ('id,x\n1,a\n2,"Secret', {}, "middle of the row on line 3"),
        ("id,x\n1,Secret" + "a" * limits.ROW_BYTES + "\n", {}, "line 2 is over 2 MiB"),
        (to_parquet(pa.table({"x": ["", "Secret" * limits.ROW_BYTES]})), {}, "row 2 has a cell"),
        (",".join(f"c{n}" for n in range(5_000)), {}, "5,000 columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str | bytes) else None,
)
def test_a_refusal_gives_the_cause_and_no_cell(read, files, columns, cause):
    with pytest.raises(RoadproofError, match=cause) as refusal:
        read(files, columns)
    assert "Secret" not in str(refusal.value)


def test_lines_stay_true_after_rejects_blanks_and_line_breaks(read, small_blocks):
    text, records, rejects = "Crashes\n\nid,story,n\n", [], []
    for n in range(900):
        line = text.count("\n") + 1
        if n % 97 == 5:
            text += [f"{n},Secret\n", f"{n},Secret,1,2\n", f'{n},"Secret,1\n'][n % 3]
            rejects.append(line)
        else:
            story = 'a, ""b""\n\nc' if n % 7 == 0 and n % 300 < 150 else "d"
            text += f'{n},"{story}",1\n' + "\n" * (n % 211 == 0)
            records.append((str(n), story.replace('""', '"'), line))
    loaded = read(text.replace("\n", "\r\n"))
    assert loaded.rows("SELECT id, story, source_line FROM extracted") == records
    assert loaded.column("source_line", "rejects") == rejects
    assert "Secret" not in str(loaded.rows("FROM rejects"))
    assert loaded.rows(COUNTS) == [(900, len(rejects), 2 + 5)]


def test_a_row_may_be_nearly_as_long_as_the_limit(read):
    size = limits.ROW_BYTES - 100
    assert read(f"id,x\n1,a\n2,{'b' * size}\n3,c\n").column("len(x)") == [1, size, 1]


def test_two_stray_quotes_do_not_swallow_the_rows_between(read):
    loaded = read('id,a,b,c\n1,"x,p,q\n2,y,p,q\n3,12",p,q\n')
    assert loaded.column("id") == ["2", "3"]
    assert loaded.rows("SELECT source_line, reason FROM rejects") == [
        (2, "a quote opens field 2 and is not closed")
    ]


def test_rows_that_are_no_records_are_counted(read):
    loaded = read(
        "Exported,2024-01-31\n\nid,km,n\n,(km),\n1,2.5,3\n,,\n \nID,km,n\n2,1.5,4\n"
        "Total,4.0,7\n\nSource: the police"
    )
    assert loaded.rows() == [("1", "2.5", "3"), ("2", "1.5", "4")]
    assert loaded.rows(COUNTS) == [(2, 0, 9)]


def test_a_rule_under_the_header_is_no_record(read):
    assert read("id,km,n\n--,-,\n1,2,3\n").rows() == [("1", "2", "3")]


@pytest.mark.parametrize(
    "text",
    [
        'id,town\n1,"Ely, Cambs",\n',
        'id,town,\n1,"Ely, Cambs"\n',
        'id, town\n1, "Ely, Cambs"\n',
        "id | town\n1 | Ely, Cambs\n",
        "sep=|\nid|town\n1|Ely, Cambs\0\n\x1a",
        'id,town\r\r\n1,"Ely, Cambs"\r\r\n',
    ],
)
def test_quirks_of_other_programs_change_nothing(read, text):
    loaded = read(text)
    assert (loaded.names(), loaded.rows()) == (["id", "town"], [("1", "Ely, Cambs")])


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 a\n3 4 b\n",
        "  1.5   2 a \r\n 3\t4  b",
        "1.5\t2\ta\n3\t4\tb\n",
        '1,5;2;a\n3;4;"b"\n',
        "1,5 2 a\n3 4 b\n",
        "X  Y  Z\n1.5 2 a\n3 4 b\n",
    ],
)
def test_a_declared_header_names_the_fields_whatever_divides_them(read, text):
    loaded = read(text, {"x": "number", "y": "integer"}, header=["x", "y", "z"])
    assert loaded.rows() == [(1.5, 2, "a"), (3, 4, "b")]


def test_a_declared_header_must_fit_the_rows(read):
    with pytest.raises(RoadproofError, match="`header` has 2 names, and the rows have 3 fields"):
        read("1 2 3\n4 5 6\n", header=["x", "y"])


def test_spaces_divide_fields_only_where_that_gives_the_declared_columns(read, small_blocks):
    columns = {"id": "text", "town": {"optional": True}}
    loaded = read("id   town\n" + '1    "Le  Mans"\n22   Ely\n' * 300, columns)
    assert loaded.rows() == [("1", "Le  Mans"), ("22", "Ely")] * 300
    assert read("id | town\n1 | Ely\n", columns).names() == ["id", "town"]
    assert read("id\nA 1\nB 2\n", columns).column("id") == ["A 1", "B 2"]


def test_a_single_column_and_a_header_alone_load(read):
    assert read("story\nran a light\n\nskidded\n").rows() == [("ran a light",), ("skidded",)]
    assert read("id,n", {"n": "integer"}).rows(COUNTS) == [(0, 0, 0)]


def test_an_accent_far_down_a_file_settles_its_encoding(read, small_blocks):
    text = "id,town\n" + "1,Laval\n" * 2_000 + "2,Trois-Rivières\n"
    loaded = read(text.encode("cp1252"))
    assert loaded.column("town")[-1] == "Trois-Rivières"
    assert loaded.column("encoding", "extracts") == ["cp1252"]


def test_the_study_can_give_the_encoding_and_the_delimiter(read):
    content = "id^town\n1^Łódź\n".encode("cp1250")
    assert read(content, encoding="cp1250", delimiter="^").rows() == [("1", "Łódź")]
    with pytest.raises(RoadproofError, match="not all utf-8"):
        read(content, encoding="utf8")
    with pytest.raises(RoadproofError, match="unknown"):
        read(content, encoding="latin-99")


def test_too_many_rejects_in_one_file_fail_the_check(read):
    con = read("id,n\n" + "1,2\n" * 99 + "3\n").con
    check_rejects(con, Source(files=["crashes.csv"]))
    con.execute("INSERT INTO rejects VALUES ('crashes.csv', 7, 'the id is blank')")
    with pytest.raises(RoadproofError, match=r"2 of 100 rows .* line 7: the id is blank"):
        check_rejects(con, Source(files=["crashes.csv"]))


def test_real_files_load_whole(read, real_data):
    prf = read(real_data / "prf", {"id": "text", "km": "number", "latitude": "number"})
    assert prf.rows(
        "SELECT count(*), count(unreadable), sum((id = '4e+05')::INT) FROM extracted"
    ) == [(128_115, 0, 1)]
    saaq = read(real_data / "saaq", {"REG_ADM": "category", "CD_ECLRM": "category"})
    assert set(saaq.column("CD_ECLRM")) == {"1", "2", "3", "4", None}
    stats19 = read(real_data / "stats19", {"accident_index": "text", "date": "date"})
    assert stats19.rows("SELECT count(date), max(month(date)) FROM extracted") == [(1_049, 1)]


def test_real_tracks_load_without_a_header(read, real_data):
    columns, keys = dict.fromkeys("xyt", "number"), {"header": [*"xyt"], "members": "*.track"}
    loaded = read(real_data / "routes/kubicka_tracks.zip", columns, **keys)
    assert loaded.rows("SELECT count(DISTINCT source_file), count(t) FROM extracted") == [
        (100, 247_251)
    ]


def test_awkward_real_files_load_or_are_refused_with_the_cause(read, real_data):
    folder, columns = real_data / "us_accidents/awkward", {"Start_Time": "datetime"}
    assert len(read(folder / "edition_2020.csv", columns).names()) == 49
    damaged = read(folder / "resaved_by_excel.csv", columns)
    assert set(damaged.column("(Start_Time IS NULL) = (unreadable IS NOT NULL)")) == {True}
    assert 0 < damaged.column("count(unreadable)")[0] < 200
    with pytest.raises(RoadproofError, match="cut short"):
        read(folder / "cut_off_download.csv", columns)
