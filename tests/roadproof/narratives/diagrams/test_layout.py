from datetime import date
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.narratives.diagrams.crashes import Crash
from roadproof.narratives.diagrams.layout import lay_out
from roadproof.narratives.diagrams.locations import COMPASS, Leg, Location
from roadproof.narratives.diagrams.page import diagram_files
from roadproof.narratives.reading import Impact, Movement, Vehicle

TEE = Location("Main St & Oak Ave", (), (Leg("Oak", 90), Leg("Main", 180), Leg("Oak", 270)))


def maybe(values):
    return st.sampled_from([*values, None])


def stated(values):
    return st.fixed_dictionaries({"value": maybe(values)})


VEHICLES = st.builds(
    Vehicle,
    name=st.just("V"),
    direction=stated(COMPASS),
    movement=stated(get_args(Movement)),
    impact=stated(get_args(Impact)),
)
CRASHES = st.builds(
    Crash,
    record_id=st.text(max_size=4),
    location=maybe(["oak ave at main st", "Main St & Oak Ave", "elsewhere", ""]),
    day=maybe([date(2021, 5, 1), date(2022, 1, 1)]),
    configuration=maybe([*DEFAULT_CONFIGURATIONS, "undeclared"]),
    vehicles=st.lists(VEHICLES, max_size=3).map(tuple),
    pedestrian=maybe([True]),
    cyclist=maybe([True]),
    pending=st.sampled_from([False, False, True]),
)


@given(
    st.lists(CRASHES, max_size=25, unique_by=lambda crash: crash.record_id),
    maybe([[TEE]]),
    st.integers(0, 9),
)
def test_drawn_pending_unplaceable_and_sealed_are_the_input(crashes, locations, sealed):
    layout = lay_out(crashes, locations, sealed)
    parts = layout.drawn + layout.pending + layout.unplaceable
    assert sorted(one.crash.record_id for one in parts) == sorted(c.record_id for c in crashes)
    assert len(parts) + layout.sealed == layout.total == len(crashes) + sealed
    assert sorted(one.number for one in parts) == list(range(1, len(crashes) + 1))
    assert all(one.crash.pending == (one.status == "pending") for one in parts)
    assert layout == lay_out(crashes[::-1], locations, sealed)
    files = diagram_files(layout, DEFAULT_CONFIGURATIONS, title="", licence=None)
    assert (b"There is no diagram" in files["diagrams.html"]) == (not layout.drawn)


def test_each_unplaceable_crash_has_its_reason(crash):
    crashes = [
        crash("rear_end", "north", location=None),
        crash("rear_end", "north", location="Elm St & Oak Ave"),
        crash("rear_end", "- stopped", "-"),
        crash("rear_end", "south", "south"),
    ]
    reasons = {one.crash: one.reason for one in lay_out(crashes, [TEE], 0).unplaceable}
    expected = ["no location", "no location", "no direction", "no such leg"]
    assert [reasons[one] for one in crashes] == expected


@pytest.mark.parametrize(
    ("configuration", "vehicles", "drawn"),
    [
        (
            "side_impact",
            ["east straight", "west left_turn"],
            ("west", "left_turn", "straight", 180),
        ),
        ("side_impact", ["north - left", "east - front"], ("east", "straight", "straight", 270)),
        ("side_impact", ["- left_turn", "east"], ("east", "straight", "left_turn", None)),
        ("rear_end", ["- slowing", "east stopped"], ("east", "stopped", "straight", 0)),
        ("rear_end", ["east left_turn front", "east - rear"], ("east", "straight", "left_turn", 0)),
        ("head_on", ["- left_turn", "east"], ("west", "left_turn", "straight", 180)),
        ("single_vehicle", ["west parked", "east"], ("east", "straight", "parked", None)),
        ("single_vehicle", ["north curve"], ("north", "curve", None, None)),
    ],
)
def test_a_crash_is_drawn_alike_whichever_vehicle_is_named_first(
    crash, configuration, vehicles, drawn
):
    crashes = [crash(configuration, *vehicles), crash(configuration, *vehicles[::-1])]
    (pattern,) = {one.pattern for one in lay_out(crashes, [TEE], 0).crashes}
    assert (pattern.leg.heading, pattern.movement, pattern.other, pattern.turn) == drawn


def test_a_sealed_crash_makes_every_diagram_a_draft_and_a_pending_one_its_own(crash):
    crashes = [crash("rear_end", "east", location="A"), crash(None, location="B", pending=True)]
    for sealed, drafts in (0, [False, True]), (1, [True, True]):
        assert [
            part.draft for part in lay_out(crashes, None, sealed).by_location().values()
        ] == drafts


@pytest.mark.parametrize(("day", "drafts"), [(date(2022, 2, 2), [False, True]), (None, [True] * 2)])
def test_a_year_is_a_draft_if_a_pending_crash_may_be_in_it(crash, day, drafts):
    crashes = [crash("rear_end", "east", day=date(year, 6, 1)) for year in (2021, 2022)]
    years = lay_out([*crashes, crash(None, day=day, pending=True)], [TEE], 0).by_year()
    assert [year.by_location()[TEE].draft for year in years.values()] == drafts
    assert years[2021].period == (date(2021, 6, 1), date(2021, 12, 31))


@pytest.mark.parametrize(
    ("harm", "severities"),
    [
        ("fatal", ["Fatal", "K", "fatal_injury", "Mortel"]),
        ("injury", ["non-fatal injury", "Serious", "B", "Casualty", "non-incapacitating injury"]),
        ("none", ["No apparent injury", "non-injury", "PDO", "severe damage", "uninjured"]),
        (None, ["2", "", None, "non-fatal"]),
    ],
)
def test_severities_are_marked_only_where_their_words_are_clear(harm, severities):
    assert {Crash("", severity=severity).harm for severity in severities} == {harm}
