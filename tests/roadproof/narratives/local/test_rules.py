import pytest

from roadproof.narratives.local.glossary import Glossary
from roadproof.narratives.local.rules import parse

GLOSSARY = Glossary({})


def read(text):
    return parse(text, GLOSSARY).reading


def field(text, name):
    return {one.name: getattr(one, name).value for one in read(text).vehicles}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IV NB ON MAIN STOPPED AT LIGHT, OV R/E IV", {"IV": "north", "OV": None}),
        ("Vehicles #1 and #2 were going south west.", {"V1": "southwest", "V2": "southwest"}),
        ("Both vehicles were eastbound. V2 hit V1.", {"V1": "east", "V2": "east"}),
        ("V1 turned left to travel north from eastbound Oak.", {"V1": "east"}),
        ("V1 crossed into the westbound lane and came to rest facing north.", {"V1": None}),
        ("V1 left the east side of the road.", {"V1": None}),
        ("V1, heading north, hit V2, which was heading west.", {"V1": "north", "V2": "west"}),
        (
            "A southbound bus hit a northbound van.",
            {"southbound bus": "south", "northbound van": "north"},
        ),
    ],
)
def test_direction_is_the_heading_on_the_approach(text, expected):
    assert field(text, "direction") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IVD turning L, CLMT SB hit P/S", {"IV": "left_turn", "CLMT": "straight"}),
        ("V1 was northbound and turned west.", {"V1": "left_turn"}),
        ("V1 was traveling from north to east.", {"V1": "right_turn"}),
        ("V1 was traveling in the left turn lane.", {"V1": "straight"}),
        ("V1 stopped, intending to turn left. V2 hit V1.", {"V1": "stopped", "V2": None}),
        ("V1 stopped and then turned right.", {"V1": "right_turn"}),
        ("V1 was slowing for stopped traffic.", {"V1": "slowing"}),
        ("IV hit parked OV", {"IV": None, "OV": "parked"}),
        ("OV was stopped. While reversing, IV hit OV.", {"IV": "backing", "OV": "stopped"}),
        ("V1 was changing lanes and hit a wall. V1 then stopped.", {"V1": "lane_change"}),
    ],
)
def test_movement_is_the_one_made_at_the_first_impact(text, expected):
    assert field(text, "movement") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The front of V2 then struck the left side of V1.", {"V1": "left", "V2": "front"}),
        ("V1's right rear door was hit by V2's front bumper.", {"V1": "right", "V2": "front"}),
        ("V1 struck the back of V2 with its left front corner.", {"V1": "front", "V2": "rear"}),
        ("IV R/E BY OV", {"IV": "rear", "OV": "front"}),
        ("IV hit R/E of OV", {"IV": None, "OV": "rear"}),
        ("IVD turning L, CLMT SB hit P/S", {"IV": "right", "CLMT": None}),
        ("OV T-boned IV. Dmg to IV D/S. Prior dmg to OV rear.", {"IV": "left", "OV": "front"}),
        ("V1 veered to the right and hit a tree.", {"V1": None}),
        ("V1 hit V2. V2 then hit a pole, damaging its front.", {"V1": None, "V2": None}),
    ],
)
def test_impact_is_the_plane_of_the_first_contact(text, expected):
    assert field(text, "impact") == expected


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("V1 hit a deer. The front of V2 then hit the rear of V1.", 1),
        ("V1 swerved to avoid hitting a deer and struck V2.", 2),
        ("A dog ran into the road, and V1 struck V2.", 2),
        ("OV did not stop and hit IV", 2),
        ("V1 could not avoid hitting a deer, and was then struck by V2.", 1),
        ("V2 was parked. V1 struck V2.", 1),
        ("V1 and V2 collided.", 2),
        ("IV was rear-ended", 2),
        ("V1 rolled over and was hit by V2.", 1),
        ("V1 and V2 were northbound.", None),
    ],
)
def test_only_the_first_impact_counts_vehicles(text, count):
    assert read(text).in_first_impact == count


def test_the_vehicles_of_the_first_impact_come_first():
    text = "V1, V2 and V3 were westbound. The front of V3 hit the rear of V2, which then hit V1."
    assert [one.name for one in read(text).vehicles] == ["V2", "V3", "V1"]


def test_described_vehicles_are_followed_from_mention_to_mention():
    text = (
        "An Acme autonomous vehicle (“Acme AV”) was stopped on eastbound Oak Street, yielding to "
        "oncoming traffic. A Honda sedan behind the Acme AV made contact with the Acme AV’s rear "
        "bumper. The Honda sustained damage to its front bumper."
    )
    assert field(text, "impact") == {"Acme autonomous vehicle": "rear", "Honda sedan": "front"}
    assert parse(text, GLOSSARY).facts.headings == "same"


def test_two_vehicles_described_alike_get_different_names():
    assert list(field("A car hit a car.", "impact")) == ["car", "car (2)"]


@pytest.mark.parametrize(
    ("text", "pedestrian", "cyclist"),
    [
        ("IV turning R, hit PED in xwalk", "PED", None),
        ("A bicyclist struck the door of V1.", None, "A bicyclist"),
        ("V1 hit V2 and then struck a pedestrian.", "a pedestrian", None),
        ("IV stopped for a pedestrian and OV hit IV.", None, None),
        ("V1 swerved to avoid hitting a cyclist and struck a pole.", None, None),
        ("OV hit IV in bike lane, no peds involved", None, None),
    ],
)
def test_a_person_is_involved_only_if_party_to_a_contact(text, pedestrian, cyclist):
    reading = read(text)
    assert (reading.pedestrian.evidence, reading.cyclist.evidence) == (pedestrian, cyclist)
