from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from roadproof.routes.frames.stamps import in_cell, in_name

NOON = 1706702400  # 31 January 2024, UTC
CHICAGO = ZoneInfo("America/Chicago")


@pytest.mark.parametrize(
    ("stem", "after"),
    [
        ("1706702400", 0),
        ("1706702400.25", 0.25),
        ("cam2_1706702400250", 0.25),
        ("1706702400250000000", 0.25),
        ("2024-01-31T12-00-00Z", 0),
        ("20240131T120000.5", 0.5),
        ("2024-01-31T06:00:00-06:00", 0),
        ("20240131T173000+0530", 0),
        ("PXL_20240131_120000250", 0.25),
        ("2024_0131_120000_F", 0),
        ("20240131120000", 0),
        ("20240131_120000-01", 0),
        ("20240131_120000_0007", 0),
        ("2024-01-31 12.00.07", 7),
    ],
)
def test_a_name_gives_its_time(stem, after):
    assert in_name(stem, UTC)[0] == NOON + after


@pytest.mark.parametrize(
    "stem", ["000123", "0000000123", "IMG_4021", "20240131", "20241331_120000"]
)
def test_a_counter_or_an_impossible_date_is_no_time(stem):
    assert in_name(stem, UTC)[0] is None


def test_the_cameras_zone_applies_only_where_a_stamp_gives_none():
    assert in_cell("2024-01-31 06:00:00", CHICAGO) == NOON
    assert in_cell("2024-01-31 12:00:00Z", CHICAGO) == in_cell(str(NOON), CHICAGO) == NOON


def test_an_hour_that_the_clocks_repeat_is_not_guessed():
    assert in_cell("2024-11-03 01:30:00", CHICAGO) is None


def test_a_cell_may_hold_plain_seconds():
    cells = "1.037359e-01", " 12,5", "7", "nan", "01/02/2024 12:00:00"
    assert [in_cell(one, UTC) for one in cells] == [0.1037359, 12.5, 7, None, None]
