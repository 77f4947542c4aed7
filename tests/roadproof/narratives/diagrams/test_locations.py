import pytest

from roadproof.errors import RoadproofError
from roadproof.narratives.diagrams.locations import (
    Leg,
    Location,
    assume_locations,
    place_key,
    read_locations,
)

HEADER = "location,aliases,street,bearing\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "legs.csv").write_text(text)
        return read_locations(tmp_path / "legs.csv")

    return read


@pytest.mark.parametrize(
    "text",
    ["OAK AVE AND MAIN ST", "main st. at oak ave.", "Oak Avenue/Máin Street", "Main St @ Oak  Ave"],
)
def test_spellings_of_one_place_match(text):
    assert place_key(text) == place_key("Main St & Oak Ave")


@pytest.mark.parametrize("text", ["2 St & 1 Ave", "1 St", "1 St & 2 Ave N", "12 St & Ave"])
def test_other_places_do_not(text):
    assert place_key(text) != place_key("1 St & 2 Ave")


def test_every_simulated_spelling_finds_its_intersection(truth, study):
    found = {p.crash.record_id: p.location and p.location.name for p in study.crashes}
    assert found == truth.intersections


def test_rows_are_gathered_into_locations(read):
    rows = "A & B,The Cross|Site 4,A,360\nC,,C,10\nb and a,Site 4|,B,92.5\n"
    assert read(HEADER + rows) == [
        Location("A & B", ("The Cross", "Site 4"), (Leg("A", 0), Leg("B", 92.5))),
        Location("C", (), (Leg("C", 10),)),
    ]


def test_aliases_may_be_left_out(read):
    assert read("Location;Street;Bearing\nA;A;0\nA;B;90\n")[0].aliases == ()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER, "legs.csv has no legs"),
        ("location,street\nA,A\n", "bearing"),
        (HEADER + "A,,A,0\nA,,A,180\nA,,B,east\n", "line 4: `bearing` is not a number"),
        (HEADER + "A,,A,400\n", "line 2: `bearing` is not a number"),
        (HEADER + "A,,A,0\nA,,B,355\n", "line 3: .* already has a leg"),
        (HEADER + "A,,A,0\n,,A,180\n", "line 3: `location` is blank"),
        (HEADER + "A,X,A,0\nB,x,B,0\n", "line 3: 'x' already means 'A'"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place(read, text, words):
    with pytest.raises(RoadproofError, match=words):
        read(text)


def test_a_missing_table_is_refused(tmp_path):
    with pytest.raises(RoadproofError, match="is not a file"):
        read_locations(tmp_path / "legs.csv")


def test_without_a_table_each_place_is_a_crossroads_under_its_commonest_spelling():
    (place,) = assume_locations(["b & a", "A at B", None, " - ", "b & a"])
    assert (place.name, [leg.bearing for leg in place.legs]) == ("b & a", [0, 90, 180, 270])


def test_a_heading_takes_the_nearest_leg_and_never_guesses_between_two():
    place = Location("", (), (Leg("", 50), Leg("", 180), Leg("", 270)))
    assert place.approach("southwest") == place.approach("west") == Leg("", 50)
    assert place.approach("south") is None
    assert place.approach("northeast") is None
