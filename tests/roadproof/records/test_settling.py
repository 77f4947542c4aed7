from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from roadproof.errors import RoadproofError
from roadproof.records.settling import Lateness, Settling
from roadproof.sql import connect

START = date(2021, 1, 1)
YEAR = [START + timedelta(n) for n in range(365)] * 3


def settling(days, reported=None, settling_days=None):
    con = connect()
    keys = {"day": pa.array(days, pa.date32()), "rejection": pa.nulls(len(days), pa.string())}
    keys |= {"reported": pa.array(reported, pa.date32())} if reported else {}
    con.register("keys", pa.table(keys))
    return Settling.of(con, Lateness(reported and "filed", settling_days))


@pytest.mark.parametrize(
    ("waited", "last"),
    [(0, date(2021, 12, 31)), (31, date(2021, 11, 30)), (32, date(2021, 10, 31))],
)
def test_a_month_settles_that_many_days_after_it_ends(waited, last):
    assert settling(YEAR, settling_days=waited).settled_until == last


@pytest.mark.parametrize(
    "slips",
    [
        [date(2022, 1, 20)],
        [date(2031, 5, 5), date(2201, 1, 1), date(2022, 3, 1)],
        [date(9999, 12, 31)] * 200,
    ],
)
def test_mistyped_future_dates_settle_nothing(slips):
    assert settling(YEAR + slips, settling_days=45) == settling(YEAR, settling_days=45)


def test_the_period_allows_for_the_reports_that_have_not_come_yet():
    rng = np.random.default_rng(0)
    happened, delay = rng.integers(240, size=40_000), rng.exponential(30, 40_000).astype(int)
    come = happened + delay < 240
    days, filed = (
        [START + timedelta(int(n)) for n in x[come]] for x in (happened, happened + delay)
    )
    found = settling([*days, date(1921, 1, 1), START], [*filed, START, date(2121, 1, 1)])
    truth = np.quantile(delay, 0.95)
    assert np.quantile(delay[come], 0.95) < truth - 10
    assert found.settling_days == pytest.approx(truth, abs=4)
    assert found.data_until == START + timedelta(239)


def test_what_cannot_be_estimated_is_refused():
    with pytest.raises(RoadproofError, match="no record has a filed on or after"):
        settling(YEAR, [None] * len(YEAR))
    with pytest.raises(RoadproofError, match="date: `reported` and `settling_days` need it"):
        settling([None], settling_days=30)
