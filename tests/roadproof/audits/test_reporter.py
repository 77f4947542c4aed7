import datetime

import numpy as np
import pytest

from roadproof.audits.feed_column import propose_feed
from roadproof.audits.reporter import audit_reporter


@pytest.fixture
def feeds(rng, days):
    """Feed A drops grade 3 in October 2020. Grade 4, the label, is the same everywhere."""
    when, feed = days(20_000), rng.choice(["A", "B"], 20_000, p=[0.8, 0.2])
    grade = rng.choice([2, 3, 4], 20_000, p=[0.66, 0.31, 0.03])
    grade[(grade == 3) & (feed == "A") & (when >= np.datetime64("2020-10-01"))] = 2
    end = np.where(feed == "A", rng.random(20_000).astype(str), None)
    return {"grade": grade, "when": when, "by": feed, "end": end, "wind": rng.random(20_000)}


def subject(audited, feeds, **settings):
    settings = {"target_columns": ("grade",), "date": "when", "feed": "by"} | settings
    return audited(feeds["grade"] == 4, feeds, part="excluded", **settings)


def test_classes_that_are_the_raw_grades_are_told_once_and_as_ordered(audited, feeds, found):
    settings = {"target_columns": ("grade",), "date": "when", "feed": "by", "focus": "4"}
    graded = audited(feeds["grade"].astype(str), feeds, classes=("4", "2", "3"), **settings)
    audit = audit_reporter(graded)
    assert found(audit)["label_tracks_feed", "by"].message.count("grade 3 or 4 is") == 2
    assert "label '" not in " ".join(one.message for one in audit.findings)


def test_a_change_that_the_classes_hide_is_found_in_the_raw_target(audited, feeds, found):
    audit = audit_reporter(subject(audited, feeds))
    findings = found(audit)
    assert set(findings) == {
        ("label_tracks_feed", "by"),
        ("label_scale_change", "A"),
        ("consistent_window", "by"),
        ("blank_identifies_feed", "end"),
    }
    assert "From 2020-10, grade 3 goes from" in findings["label_scale_change", "A"].message
    recent = feeds["grade"][(feeds["by"] == "A") & (feeds["when"] >= np.datetime64("2021"))]
    assert (
        f"From 2021 to 2021-12, grade 3 or 4 is {np.mean(recent >= 3):.1%} of {len(recent):,} in A"
        in findings["label_tracks_feed", "by"].message
    )
    (window,) = [one for one in audit.tables["feed_windows"].to_pylist() if one["proposed"]]
    assert (window["feed"], window["first_day"], window["last_day"]) == (
        "A",
        datetime.date(2020, 10, 1),
        datetime.date(2021, 12, 31),
    )


@pytest.mark.parametrize(
    ("lacking", "codes"),
    [
        ({"date": None}, {"label_tracks_feed", "blank_identifies_feed"}),
        ({"date": None, "feed": None}, set()),
    ],
)
def test_without_a_date_feeds_are_still_compared(audited, feeds, lacking, codes):
    audit = audit_reporter(subject(audited, feeds, **lacking))
    assert {one.code for one in audit.findings} == codes


def test_without_a_feed_a_change_of_scale_is_still_found(audited, feeds, found):
    one_feed = {name: values[feeds["by"] == "A"] for name, values in feeds.items()}
    findings = found(audit_reporter(subject(audited, one_feed, feed=None)))
    assert set(findings) == {("label_scale_change", "label"), ("consistent_window", "when")}


def test_signs_of_a_feed_are_only_notes_when_feeds_label_alike(audited, rng):
    feed = rng.choice(["A", "B"], 3000)
    fields = {"by": feed, "length": rng.random(3000) + (feed == "A")}
    audit = audit_reporter(audited(rng.random(3000) < 0.2, fields, feed="by"))
    assert [(one.code, one.severity) for one in audit.findings] == [
        ("column_identifies_feed", "note")
    ]


@pytest.mark.parametrize(
    ("name", "proposed"),
    [("Source", True), ("police_force", True), ("ReportingAgency", True), ("light_source", False)],
)
def test_a_feed_is_proposed_from_its_name(audited, rng, name, proposed):
    table = audited(rng.random(500) < 0.2, {name: rng.choice(list("abc"), 500)})
    assert propose_feed(table) == (name if proposed else None)


def test_a_feed_is_proposed_when_it_decides_which_columns_are_blank(audited, feeds):
    assert propose_feed(subject(audited, feeds, feed=None)) is None
    assert propose_feed(subject(audited, feeds | {"end2": feeds["end"]}, feed=None)) == "by"
