import csv
import re

import pytest

from roadproof.errors import RoadproofError
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.simulate.claims import write_claims


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return write_claims(tmp_path_factory.mktemp("claims"), 1500)


@pytest.fixture(scope="module")
def sheet(truth):
    with truth.claims.open() as stream:
        return {row["claim_id"]: row for row in csv.DictReader(stream)}


def test_the_sheet_is_wrong_exactly_where_errors_were_planted(truth, sheet):
    wrong = set()
    for claim_id, reading in truth.readings.items():
        if sheet[claim_id]["configuration"] != reading.configuration.value:
            wrong.add((claim_id, "configuration"))
        if reading.vehicles[0].direction.value not in (None, sheet[claim_id]["iv_direction"]):
            wrong.add((claim_id, "iv_direction"))
    assert len(sheet) == 1500
    assert wrong == {(error.claim_id, error.column) for error in truth.errors}
    assert 0.06 < sum(column == "configuration" for _, column in wrong) / 1500 < 0.10


def test_every_stated_value_quotes_its_narrative(truth, sheet):
    for claim_id, reading in truth.readings.items():
        fields = [reading.configuration, reading.pedestrian, reading.cyclist]
        fields += [f for v in reading.vehicles for f in (v.direction, v.movement, v.impact)]
        for field in fields:
            assert field.value is None or field.evidence in sheet[claim_id]["narrative"]


def test_repeats_differ_only_in_id_and_label(truth, sheet):
    assert len(truth.repeats) == 15
    for first, second in truth.repeats:
        differing = {name for name, value in sheet[first].items() if value != sheet[second][name]}
        assert differing == {"claim_id", "configuration"}


def test_it_has_every_class_vulnerable_users_and_only_fictional_phone_numbers(truth, sheet):
    readings = truth.readings.values()
    assert {reading.configuration.value for reading in readings} == set(DEFAULT_CONFIGURATIONS)
    assert any(r.pedestrian.value for r in readings)
    assert any(r.cyclist.value for r in readings)
    numbers = re.findall(r"\d{3}-\d{4}", " ".join(row["narrative"] for row in sheet.values()))
    assert {number[:6] for number in numbers} == {"555-01"}


def test_nobody_comes_in_on_the_leg_that_the_t_lacks(truth):
    at_t = [r for i, r in truth.readings.items() if "Elsworthy" in (truth.intersections[i] or "")]
    assert {v.direction.value for r in at_t for v in r.vehicles} == {"north", "east", "west", None}


def test_the_seed_decides_the_bytes(tmp_path):
    files = [write_claims(tmp_path / str(n), 60, seed=n // 2).claims.read_bytes() for n in range(3)]
    assert files[0] == files[1] != files[2]


def test_a_sheet_can_be_free_of_errors_but_not_of_negative_length(tmp_path):
    assert write_claims(tmp_path, 200, label_errors=0).errors == ()
    with pytest.raises(RoadproofError, match="0 rows or more"):
        write_claims(tmp_path, -1)
