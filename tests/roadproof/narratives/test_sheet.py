from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from roadproof.examples import Examples
from roadproof.narratives.calls import overrule
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.narratives.model import Checker, NarrativeModel
from roadproof.narratives.reading import Reading
from roadproof.narratives.sheet import Sheet, SheetColumn

CRASH = overrule(Reading(), {"configuration": "rear_end"}, "hit")
READINGS = {
    "north": overrule(CRASH, {"IV.direction": "north", "pedestrian": "yes"}, "hit"),
    "east": overrule(CRASH, {"IV.direction": "east", "OV.movement": "backing"}, "hit"),
    "three": overrule(CRASH, dict.fromkeys(["A.impact", "B.impact", "C.impact"], "rear"), "hit"),
    "failed": Reading(failure="Declined."),
}
MODEL = NarrativeModel(
    SimpleNamespace(read=lambda texts: [READINGS[text] for text in texts]),
    Checker(
        family="local",
        fields=["text"],
        configurations=DEFAULT_CONFIGURATIONS,
        shares=[1 / 6] * 6,
        disabled=[],
    ),
)
FIELDS = {
    "text": ["north", "north", "east", "east", "three", "failed"],
    "heading": ["N/B", "NB", "N", "?", "W", None],
    "walker": [1, 2, 1, 1, 2, 2],
    "rider": ["n", "n", "n", "n", "n", None],
    "empty": pa.nulls(6, pa.string()),
}
SHEET = Sheet(
    [
        SheetColumn("1.direction", "heading", {}),
        SheetColumn("pedestrian", "walker", {"1": "Yes", "2": "No"}),
        SheetColumn("cyclist", "rider", {}),
        SheetColumn("OV.movement", "empty", {}),
    ]
)


def judged(weight=None):
    ids, y = pa.array(list("abcdef")), np.zeros(6, np.int64)
    examples = Examples(
        ids, pa.table(FIELDS), y, MODEL.classes, 0, np.arange(6), y > 0, None, weight
    )
    tables = SHEET.judge(MODEL, examples, seed=0)
    return {row["call"]: row for row in tables["call_scores"].to_pylist()}, tables


def test_a_call_is_scored_where_the_sheet_makes_it_and_is_wrong_where_the_reader_does_not():
    scores, tables = judged()
    assert {call: (s["rows"], s["not_stated"], s["value"]) for call, s in scores.items()} == {
        "1.direction": (4, 1, 2 / 4),
        "pedestrian": (6, 1, 2 / 6),
        "cyclist": (5, 0, 1),
    }
    by_value = {(row["call"], row["label"]): row for row in tables["call_class_scores"].to_pylist()}
    found = by_value["pedestrian", "yes"]
    assert (found["support"], found["recall"], found["precision"]) == (3, 1 / 3, 1 / 2)
    assert scores["cyclist"]["low"] < 0.6, "five right answers are no certainty"


def test_calls_are_scored_by_weight():
    scores, _ = judged(np.array([5.0, 1, 1, 1, 1, 1]))
    assert scores["1.direction"]["value"] == pytest.approx(6 / 8)


def test_a_record_is_described_by_its_people_and_every_vehicle():
    _, found = MODEL.describe(pa.table({"text": ["east", "three", "failed"]}))
    east, three, failed = ({k: v for k, v in row.items() if v} for row in found.to_pylist())
    assert east == {"pedestrian": "no", "cyclist": "no"} | {
        "vehicle_1": "IV",
        "vehicle_1_direction": "east",
        "vehicle_2": "OV",
        "vehicle_2_movement": "backing",
    }
    assert (three["vehicle_3"], three["vehicle_3_impact"], failed) == ("C", "rear", {})
