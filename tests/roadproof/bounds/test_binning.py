import datetime as dt

import numpy as np
import pyarrow as pa

from roadproof.bounds.binning import bin_fields


def labelled(values, edges=()):
    features = bin_fields(pa.table({"x": values}), {"x": edges})
    return {f.name: [f.labels[code] for code in f.codes] for f in features}


def test_blank_is_a_value_apart_from_the_word():
    (feature,) = bin_fields(pa.table({"x": ["b", None, "blank", "b"]}), {})
    assert feature.codes.tolist() == [1, 0, 2, 1]
    assert not feature.binned


def test_a_declared_edge_starts_a_bin():
    assert labelled([49.0, 50, 69.9, 70, np.nan, None], [70, 50])["x"] == [
        *("under 50", "50 to under 70", "50 to under 70", "70 or more", "blank", "blank")
    ]


def test_numbers_are_cut_into_tenths():
    (feature,) = bin_fields(pa.table({"x": np.arange(100)[::-1]}), {})
    assert np.bincount(feature.codes).tolist() == [0] + [10] * 10
    assert (feature.labels[feature.codes[0]], feature.binned) == ("90 to 99", True)


def test_a_very_common_value_keeps_a_bin_of_its_own():
    assert set(labelled([0.0] * 950 + list(range(1, 51)))["x"]) == {"0", "1 to 50"}
    assert set(labelled([99.0] * 950 + list(range(1, 51)))["x"]) == {"99", "1 to 50"}


def test_few_numbers_stay_exact():
    assert labelled([2.5, 0.0, -0.0, np.inf])["x"] == ["2.5", "0", "0", "inf"]
    assert labelled([True, False, None])["x"] == ["true", "false", "blank"]


def test_dates_and_times_give_their_recurring_parts():
    moment = dt.datetime(2021, 3, 7, 22, 15)
    parts = {"x (month)": ["3", "blank"], "x (weekday)": ["7", "blank"]}
    hour = {"x (hour)": ["22", "blank"]}
    assert labelled([moment, None]) == parts | hour
    assert labelled([moment.date(), None]) == parts
    assert labelled([moment.time(), None]) == hour
