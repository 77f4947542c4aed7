import numpy as np
import pytest
from scipy.stats import binomtest

from roadproof.audits.describe import describe


def injuries(audit, table):
    return {one["value"]: one for one in audit.tables[table].to_pylist() if one["label"] == "yes"}


def test_rates_by_value_month_and_hour_equal_direct_counts(audited, rng, days):
    when, hurt, sky = days(3000), rng.random(3000) < 0.2, rng.choice(["fog", "sun", None], 3000)
    audit = describe(audited(hurt, {"when": when, "sky": sky}, date="when"))
    members = {
        ("rate_by_value", "fog"): sky == "fog",
        ("rate_by_value", "(blank)"): np.equal(sky, None),
        ("rate_by_month", "2020-12"): when.astype("datetime64[M]") == np.datetime64("2020-12"),
        ("rate_by_hour", "07"): when.astype("datetime64[h]").astype(int) % 24 == 7,
    }
    for (table, value), member in members.items():
        rate, test = injuries(audit, table)[value], binomtest(hurt[member].sum(), member.sum())
        assert (rate["count"], rate["records"]) == (test.k, test.n)
        assert (rate["low"], rate["high"]) == pytest.approx(test.proportion_ci(method="wilson"))


def test_hours_come_from_a_time_column_when_the_date_has_none(audited, days):
    clock = [f"{at % 24}:{at % 60:02d}" for at in range(480)]
    fields = {"day": days(480).astype("datetime64[D]"), "clock": clock}
    rates = injuries(describe(audited(np.arange(480) < 48, fields, date="day")), "rate_by_hour")
    assert [(one["records"], one["count"]) for one in rates.values()] == [(20, 2)] * 24


def test_bins_are_named_for_the_numbers_in_them(audited, rng):
    count = rng.poisson(30, 5000) * (rng.random(5000) < 0.5)
    rates = injuries(describe(audited(count > 40, {"count": count})), "rate_by_value")
    assert sum(one["records"] for one in rates.values()) == 5000
    for name, rate in rates.items():
        low, *rest = name.split()
        high = {"less": low, "more": 999}.get(rest[-1], rest[-1]) if rest else low
        low = 0 if name.endswith("less") else low
        assert rate["records"] == np.sum((count >= int(low)) & (count <= int(high)))


def test_rare_values_of_a_wide_column_are_merged(audited):
    town = np.char.add("t", (np.arange(2000) % 200).astype(str))
    rates = injuries(describe(audited(np.arange(2000) < 9, {"town": town})), "rate_by_value")
    assert (len(rates), rates["(other)"]["records"]) == (51, 1500)
