from dataclasses import replace
from datetime import date

import pytest

from roadproof.narratives.calls import overrule, understand
from roadproof.narratives.cases import Case, audit_sheet, doubts, repeats, spare_entries
from roadproof.narratives.reading import Reading

CASE = Case(
    record_id="a",
    part="train",
    text="Insured was rear ended while stopped.",
    day=date(2022, 5, 1),
    location="Elm St & Oak Ave",
    severity=None,
    night=None,
    sheet={"configuration": "rear_end"},
    reading=overrule(Reading(), {"V1.direction": "north", "V2.direction": "north"}, None),
    flags=(),
)


def headings(reading):
    return [(vehicle.name, vehicle.direction.value) for vehicle in reading.vehicles]


@pytest.mark.parametrize(
    ("call", "written", "meant"),
    [
        ("IV.direction", "N/B", "north"),
        ("1.direction", "South-West bound", "southwest"),
        ("IV.direction", "B", None),
        ("IV.movement", "Going straight", "straight"),
        ("IV.movement", "Turning left", "left_turn"),
        ("IV.movement", "U-turn", "u_turn"),
        ("IV.impact", "Left side", "left"),
        ("pedestrian", "X", "yes"),
        ("cyclist", "n", "no"),
        ("cyclist", "", None),
    ],
)
def test_a_sheets_usual_spellings_are_understood(call, written, meant):
    assert understand(call, written) == meant


def test_vehicles_that_the_sheet_numbers_keep_their_own_calls_in_any_order():
    sheet = {"2.direction": "east", "1.direction": "north", "2.movement": "stopped"}
    assert headings(overrule(Reading(), sheet, None)) == [("1", "north"), ("2", "east")]


def test_a_reviewers_vehicles_are_drawn_though_a_later_reader_names_them_otherwise():
    standing = CASE.standing({"IV.direction": "east", "OV.direction": "west"})
    assert headings(standing)[:2] == [("IV", "east"), ("OV", "west")]


def test_a_stock_phrase_at_two_locations_on_one_day_is_two_crashes():
    elsewhere = replace(CASE, record_id="b", location="Ash St & Fir Ave")
    again = replace(CASE, record_id="c", location="Oak Ave / Elm St.")
    assert repeats([CASE, elsewhere, again]) == [[0, 2]]


def test_the_entry_that_a_reviewer_changed_stands_for_its_incident():
    cases = [CASE, replace(CASE, record_id="b"), replace(CASE, record_id="c", sheet={})]
    assert spare_entries(cases, {}, set()) == {0, 2}
    assert spare_entries(cases, {}, {"c"}) == {0, 1}
    assert spare_entries(cases, {"a": 1}, {"a", "b", "c"}) == {1, 2}


def test_a_person_that_only_the_sheet_has_is_disputed_unless_no_crash_was_read():
    crash = overrule(CASE.reading, {"configuration": "rear_end"}, "rear ended")
    entries = {
        "missed": ("yes", crash),
        "found": ("yes", overrule(crash, {"pedestrian": "yes"}, "a jogger")),
        "nobody": ("no", crash),
        "failed": ("yes", Reading(failure="Declined.")),
        "blank": ("yes", Reading()),
    }
    cases = [
        replace(CASE, record_id=name, day=None, sheet={"pedestrian": written}, reading=reading)
        for name, (written, reading) in entries.items()
    ]
    [audit], [finding] = audit_sheet(cases, ["pedestrian"])
    assert (audit.filled, audit.compared, audit.disputed) == (5, 3, 1)
    assert (finding.code, finding.subject) == ("sheet_disputed", "pedestrian")
    assert [(one.record_id, one.detail) for one in doubts(cases)] == [
        ("missed", "The sheet has pedestrian as yes, but it is read as no.")
    ]
