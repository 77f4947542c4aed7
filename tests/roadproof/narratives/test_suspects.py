import pytest

from roadproof.errors import RoadproofError
from roadproof.narratives.reading import Reading
from roadproof.narratives.suspects import rank_suspects


def reading(a, b, c):
    stated = {"value": "a", "evidence": "OV R/E IV"}
    return Reading(configuration=stated, probabilities={"a": a, "b": b, "c": c})


def test_the_label_least_likely_beside_the_reading_comes_first():
    readings = [reading(0.6, 0.4, 0), reading(0.9, 0.1, 0), reading(0.5, 0.01, 0.49)]
    suspects = rank_suspects(readings, ["b"] * 3)
    assert [one.index for one in suspects] == [2, 1, 0]
    assert (suspects[1].label, suspects[1].read_as, suspects[1].score) == ("b", "a", 0.9)
    assert suspects[1].detail == "Labelled b (10%), but read as a (90%): “OV R/E IV”"


def test_agreements_blank_labels_and_failures_are_not_suspects():
    readings = [reading(1, 0, 0), reading(1, 0, 0), Reading(failure="refusal"), Reading()]
    assert rank_suspects(readings, ["a", None, "b", "b"]) == []


def test_labels_must_match_readings_in_number():
    with pytest.raises(RoadproofError, match="1 narratives and 2 labels"):
        rank_suspects([Reading()], ["a", "b"])
