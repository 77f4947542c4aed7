from datetime import date, datetime, time

import pytest

from roadproof.errors import RoadproofError
from roadproof.study.columns import Column


@pytest.mark.parametrize(
    ("kind", "value", "texts"),
    [
        ("number", 1234.5, ["1234.5", "1,234.5", "1.234,5", "1\xa0234,5", "1'234.5", "1.2345E+3"]),
        (
            "number",
            -12.5,
            ["−12,5", " -12.50 ", "-١٢٫٥", "－１２．５", "-१२.५", "(12.50)", "12,5-"],
        ),
        ("integer", 15, ["15", "15.0", "15,00", "+15", "015", "1.5e1", "１５"]),
        ("integer", 2**53 + 1, [str(2**53 + 1)]),
        ("category", "15", ["15", "15.0", "15,0", " 15 ", "１５"]),
        ("category", "Côte Nord", ["Co\u0302te Nord", "Côte\xa0Nord", "Côte  Nord"]),
        ("category", "Route 3A", ["Ｒｏｕｔｅ　３Ａ", "Route ٣A"]),
        ("boolean", True, ["TRUE", "yes", "Y", "1", "1.0", "Oui", "Sim"]),
        ("boolean", False, ["False", "no", "N", "0", "NÃO"]),
        (
            "time",
            time(20, 42),
            ["20:42", "8:42 PM", "20h42", "2042", "2042.0", "1899-12-30 20:42:00"],
        ),
        ("time", time(0, 5), ["0:05", "12:05 a.m.", "0005"]),
        ("date", date(2021, 3, 19), ["2021-03-19", "19/3/21", "19.03.2021", "20210319.0"]),
        ("date", date(2021, 8, 1), ["1er août 2021", "Sun, Aug 1st, 2021", "01-AUG-21"]),
        ("date", date(2021, 3, 9), ["9 de março de 2021", "2021年3月9日", "2021/3/9 23:59"]),
        (
            "datetime",
            datetime(2021, 3, 19, 14, 5),
            ["2021-03-19T14:05:00.000000000", "3/19/2021 2:05 PM", "2021-03-19T14:05:00-05:00"],
        ),
        ("datetime", datetime(2021, 3, 19, 14, 5), ["19MAR2021:14:05:00", "20210319T140500"]),
        ("text", None, ["", "NA", "NULL", " #N/A "]),
        ("number", None, ["", "NA", "null", "#N/A", "NaN", "-"]),
        ("category", None, ["", "NA", "NULL", "n/a"]),
    ],
)
def test_spellings_of_one_value_read_alike(cast, kind, value, texts):
    assert cast(kind, *texts).rows("SELECT x, unreadable FROM extracted") == [(value, None)] * len(
        texts
    )


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("integer", "1", ["1.7", "1e-1", "0x10", "9" * 30, "2²"]),
        ("number", "1.5", ["inf", "1e999", "1,2,3", "12 34", "#DIV/0!", "(1)", "65-", "1,000-"]),
        ("date", "2021-01-31", ["2021-02-30", "44000", "31/01", "3 jui 2021"]),
        ("datetime", "2021-01-31", ["19:00.0", "2021-01-31 25:00"]),
        ("time", "8:00", ["99:99", "13:00 PM", "08:00-09:00", "0.35"]),
        ("boolean", "y", ["2", "maybe"]),
    ],
)
def test_an_unreadable_cell_is_blanked_and_kept_aside(cast, kind, good, bad):
    rows = cast(kind, *bad, *[good] * 8).rows("SELECT x, unreadable FROM extracted")
    assert rows[: len(bad)] == [(None, [{"name": "x", "text": text}]) for text in bad]


def test_a_late_fraction_is_not_rounded(cast, small_blocks):
    assert cast("integer", "1.0", *["2"] * 900, "1.7").column("x")[-2:] == [2, None]


def test_text_stays_as_written(cast):
    texts = ["4e+05", "007", "15.0", "Nan", "=1+1", "a  b"]
    assert cast("text", *texts, " x\t", " ").column("x") == [*texts, "x", None]


def test_codes_and_spellings_match_in_any_case(cast):
    column = {
        "type": "category",
        "codes": {"Léger": "minor", "01": "dry", "NA": "not applicable"},
        "spellings": {"Minor": "Léger"},
    }
    loaded = cast(column, "LÉGER", "minor.", "1.0", "na", "None")
    assert loaded.column("x") == ["Léger", "Léger", "01", "NA", "None"]


def test_a_class_spelt_as_a_blank_is_kept(cast):
    column = Column(type="category").keeping(["NA", "Fatal"])
    assert cast(column, "NA", "na", "NULL", "fatal").column("x") == ["NA", "NA", None, "fatal"]


def test_a_late_spelling_of_a_boolean_is_read(cast, small_blocks):
    loaded = cast("boolean", *["yes", "no"] * 400, "", "Y", "maybe", *["no"] * 400)
    assert loaded.column("x") == [True, False] * 400 + [None, True, None] + [False] * 400


@pytest.mark.parametrize("kind", ["category", "integer", "number"])
def test_declared_missing_codes_are_blank_in_any_spelling(cast, kind):
    loaded = cast(
        {"type": kind, "missing": ["-1", "Unknown"]}, "-1", "-1.0", "-1,0", "(1)", "UNKNOWN", "1"
    )
    assert loaded.column("x IS NULL") == [True] * 5 + [False]
    assert loaded.column("count(unreadable)") == [0]


@pytest.mark.parametrize(
    ("kind", "code", "texts"),
    [
        ("number", "999.9", ["999.90", "9.999e2", "1.5"]),
        ("number", "999.9", ["999,900", "999,90", "1,5"]),
        ("date", "1900-01-01", ["01/01/1900", "1900-01-01 00:00:00", "31/01/2020"]),
        ("time", "00:00", ["0:00", "12:00 AM", "8:42"]),
        ("text", "Unknown", ["UNKNOWN", " unknown", "Unknown road"]),
    ],
)
def test_a_missing_code_is_known_by_its_value(cast, kind, code, texts):
    loaded = cast({"type": kind, "missing": [code]}, *texts)
    assert loaded.column("x IS NULL AND unreadable IS NULL") == [True, True, False]


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        ({"type": "date"}, ["01/02/2000", "02/01/2000", "02/17/2000"]),
        ({"type": "date", "precision": "month"}, ["2000-01-01", "2000-01-17", "2000-02-03"]),
        ({"type": "number"}, ["9,999", "9999", "0,5"]),
    ],
)
def test_a_missing_code_with_two_readings_blanks_no_other_value(cast, column, texts):
    assert cast(column | {"missing": texts[:1]}, *texts).column("x IS NULL") == [True, False, False]


def test_a_category_keeps_a_name_that_is_spelt_nearly_as_a_blank(cast):
    assert cast("category", "NAT", "Nat", "NaT").column("x") == ["NAT", "Nat", None]


def test_text_keeps_a_declared_code_that_is_spelt_as_a_blank(cast):
    assert cast({"codes": {"NA": "Naples"}}, "NA", "NULL").column("x") == ["NA", None]


@pytest.mark.parametrize(
    ("kind", "text"), [("date", "44000"), ("datetime", "44000,25"), ("time", "0.3625")]
)
def test_a_spreadsheets_day_numbers_are_refused_as_such(cast, kind, text):
    with pytest.raises(RoadproofError, match="a spreadsheet's day numbers"):
        cast(kind, text)


def test_years_that_come_first_in_two_digits_are_not_taken_for_days(cast):
    texts = [f"21-03-{day:02}" for day in range(1, 8)]
    with pytest.raises(RoadproofError, match="two-digit years, which seem to come first"):
        cast("date", *texts)
    assert cast({"type": "date", "order": "day-first"}, *texts).column("x")[0] == date(2001, 3, 21)


def test_each_file_settles_its_own_conventions(read):
    files = {
        "a.csv": "id;day;km\n1;01/02/2020;1,234\n2;13/02/2020;0,5\n",
        "b.csv": "id;day;km\n3;01/02/2020;1,234\n4;02/13/2020;0.5\n",
    }
    loaded = read(files, {"day": "date", "km": "number"})
    assert loaded.column("day")[::2] == [date(2020, 2, 1), date(2020, 1, 2)]
    assert loaded.column("km") == [1.234, 0.5, 1234, 0.5]


def test_evidence_on_the_last_line_applies_to_the_first(cast, small_blocks):
    days = cast("date", *["01/02/2020"] * 500, "01/13/2020").column("x")
    assert days == [date(2020, 1, 2)] * 500 + [date(2020, 1, 13)]
    assert cast("number", *["1.234"] * 500, "0,5").column("x") == [1234] * 500 + [0.5]


@pytest.mark.parametrize(
    ("kind", "texts", "gap", "key"),
    [
        ("date", ["01/02/2020", "03/03/2020"], ",", "order"),
        ("date", ["01/02/2020", "13/01/2020", "01/13/2020"], ",", "order"),
        ("number", ["1,234", "5"], ",", "decimal"),
        ("integer", ["1,234", "5"], ",", "decimal"),
        ("integer", ["2.000", "5"], "\t", "decimal"),
        ("number", ["1.234", "5"], ";", "decimal"),
    ],
)
def test_what_the_file_leaves_open_is_refused_with_the_key(cast, kind, texts, gap, key):
    with pytest.raises(RoadproofError, match=f"crashes.csv, column x: line 2 .* Set `{key}: "):
        cast(kind, *texts, gap=gap)


def test_a_point_is_decimal_unless_other_columns_have_commas(read):
    columns = {"a": "number", "b": "number"}
    assert read("a;b\n1.234;0.5\n", columns).rows() == [(1.234, 0.5)]
    with pytest.raises(RoadproofError, match="column a"):
        read("a\tb\n1.234\t0,5\n", columns)


def test_the_study_settles_what_the_file_leaves_open(cast):
    month_first = {"type": "date", "order": "month-first"}
    assert cast(month_first, "01/02/2020").column("x") == [date(2020, 1, 2)]
    assert cast(month_first, *["01/02/2020"] * 50, "13/01/2020").column("x")[0].month == 1
    assert cast(month_first, "01/02/2020", "13/01/2020").column("x")[0].month == 2
    assert cast({"type": "number", "decimal": "comma"}, "1,234").column("x") == [1.234]
    assert cast({"type": "integer", "decimal": "point"}, "1,234").column("x") == [1234]


def test_a_cast_that_empties_most_of_a_column_is_refused_by_shape_alone(cast):
    with pytest.raises(RoadproofError, match=r"2 of 3 .* line 3 has the shape a-99\.") as refusal:
        cast("number", "1", "Fatal-47", "Fatal-48", "")
    assert "Fatal" not in str(refusal.value)
