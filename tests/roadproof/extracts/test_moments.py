import io
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from roadproof.errors import RoadproofError
from roadproof.extracts.propose import propose_columns
from roadproof.extracts.zones import wall_times
from roadproof.study.columns import Column
from warehouse.parquet import to_parquet

MONTREAL = {"type": "datetime", "zone": "America/Montreal"}
MONTHS = {"type": "date", "precision": "month"}
LAST_MINUTE = datetime(2020, 12, 31, 23, 59)


def test_a_month_is_stored_as_its_first_day(cast):
    texts = ["2021-03", "03/2021", "March 2021", "mars 2021", "202103", "2021M03", "Mar-21"]
    assert set(cast(MONTHS, *texts, "2021-03-19", "19/03/2021").column("x")) == {date(2021, 3, 1)}
    assert cast(MONTHS, "2021-03-19").column("x") == [date(2021, 3, 1)]
    assert cast(MONTHS, "2021-13", "2021", "2021-12", "2021-11").column("x")[:2] == [None, None]


@pytest.mark.parametrize("text", ["2021-03", "03/2021", "March 2021"])
def test_months_without_their_key_are_refused_by_its_name(cast, text):
    with pytest.raises(RoadproofError, match=r"line 4 .* `precision: month`"):
        cast("date", "2021-01-31", "2021-01-30", text)


def test_one_stray_month_among_days_is_only_unreadable(cast):
    assert cast("date", "2021-03", *["2021-01-31"] * 200).column("count(unreadable)") == [1]


@pytest.mark.parametrize(
    "texts",
    [
        ["2021-01-01T04:59:00Z", "2021-01-01T05:59+01:00", "2020-12-31 23:59:00-0500"],
        ["2020-12-31 23:59", "2021-01-01T04:59:00Z", "1 Jan 2021 4:59 AM UTC"],
        ["2021/01/01 04:59:00+00", "2021-01-01 10:29 +05:30", "31/12/2020 23:59"],
    ],
)
def test_a_crash_just_before_the_new_year_stays_in_its_year(cast, texts):
    assert cast(MONTREAL, *texts).column("x") == [LAST_MINUTE] * 3
    assert cast(MONTREAL | {"type": "date"}, *texts).column("x") == [date(2020, 12, 31)] * 3
    assert cast(MONTREAL | MONTHS, *texts).column("x") == [date(2020, 12, 1)] * 3


@pytest.mark.parametrize("text", ["2021-01-01 04:59", "1 Jan 2021 04:59", "2020-12-31T23:59-05:00"])
def test_plain_values_can_be_declared_utc_and_a_bare_day_stays(cast, text):
    loaded = cast(MONTREAL | {"clock": "utc"}, text, "2021-01-01")
    assert loaded.column("x") == [LAST_MINUTE, datetime(2021, 1, 1)]


def test_midnight_in_a_sheet_is_a_time_like_any_other(read):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in (["x"], [datetime(2021, 1, 1)], [datetime(2021, 1, 1, 4, 59)]):
        book.active.append(row)
    book.save(out)
    loaded = read({"a.xlsx": out.getvalue()}, {"x": MONTREAL | {"clock": "utc"}})
    assert loaded.column("x") == [datetime(2020, 12, 31, 19), LAST_MINUTE]


@pytest.mark.parametrize("suffix", ["Z", "+00:00", " UTC"])
def test_utc_without_a_zone_is_refused_by_the_keys_name(cast, suffix):
    with pytest.raises(RoadproofError, match=r"line 3 .* Set `zone`"):
        cast("date", "2020-12-31T23:59-05:00", f"2021-01-01T04:59{suffix}")


@pytest.mark.parametrize("saved_in", ["UTC", "Europe/Paris"])
def test_zoned_parquet_needs_the_zone_of_the_crashes(read, saved_in):
    moments = pa.array([datetime(2021, 1, 1, 4, 59), None], pa.timestamp("ns", saved_in))
    files = {"a.parquet": to_parquet(pa.table({"id": [1, 2], "x": moments}))}
    assert read(files, {"x": MONTREAL}).column("x") == [LAST_MINUTE, None]
    with pytest.raises(RoadproofError, match="Set `zone`"):
        read(files, {"x": "datetime"})


def test_the_hours_that_clocks_skip_and_repeat_lose_no_record(cast):
    texts = ["2021-03-14T06:59Z", "2021-03-14T07:00Z", "2021-11-07T05:30Z", "2021-11-07T06:30Z"]
    loaded = cast(MONTREAL, *texts, "2021-03-14 02:30", "2021-11-07 01:30")
    assert loaded.column("strftime(x, '%H%M')") == ["0159", "0300", "0130", "0130", "0230", "0130"]


@given(
    day=st.dates(date(1950, 1, 1), date(2060, 1, 1)),
    zone=st.sampled_from(["America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kathmandu"]),
)
def test_wall_times_agree_with_the_standard_library(day, zone):
    start = datetime(day.year, day.month, day.day, tzinfo=UTC)
    moments = [start + timedelta(minutes=811 * n) for n in range(400)]
    found = wall_times(pa.array(moments, pa.timestamp("us")), zone).to_pylist()
    assert found == [one.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for one in moments]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"type": "date", "zone": "Montreal"}, "not a time zone"),
        ({"type": "date", "zone": "../x"}, "not a time zone"),
        ({"type": "number", "zone": "UTC"}, "is for a date"),
        ({"type": "datetime", "clock": "utc"}, "needs `zone`"),
        ({"type": "datetime", "precision": "month"}, "type date"),
    ],
)
def test_keys_of_time_that_cannot_apply_are_refused(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        Column(**keys)


def test_a_draft_proposes_months_and_asks_for_the_zone(read):
    con = read("month,at\n2021-03,2021-03-01T04:59Z\n2021-04,2021-04-01T04:59Z\n").con
    month, at = propose_columns(con, "extracted").values()
    assert month.column == Column(**MONTHS)
    assert at.column.type == "text"
    assert "`zone`" in at.note
