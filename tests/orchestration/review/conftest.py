"""A published database in the shape that a narratives study gives it. The cases are simulated."""

import json
from dataclasses import dataclass

import duckdb
import pytest
from playwright.sync_api import expect

from roadproof.narratives.reading import Reading
from tests.reviewing import Reviewer, web
from warehouse.decisions import Decisions
from warehouse.home import Home

TEXT = (
    "IV N/B on Main St in the left lane. OV E/B on 12th Ave ran the red;\n"
    "front of OV hit IV's  left side. No peds. IV towed."
)
MARKUP = '<img src=x onerror="window.ran=1"> & "q" {{ 7*7 }} </script>'
ODD_ID = f"a/b?c#d %41 '{MARKUP}"


def stated(value, evidence):
    return {"value": value, "evidence": evidence}


READING = Reading(
    configuration=stated("side_impact", "front of OV hit IV's left side"),
    vehicles=[
        {
            "name": "IV",
            "direction": stated("north", "N/B"),
            "impact": stated("left", "IV's left side"),
        },
        {
            "name": "OV",
            "direction": stated("east", "E/B"),
            "movement": stated("straight", "ran the red"),
            "impact": stated("front", "front of OV"),
        },
    ],
    pedestrian=stated(False, "No peds"),
    probabilities={"rear_end": 0.02, "side_impact": 0.91, "sideswipe_same": 0.07},
)
CASES = {
    "c1": (TEXT, READING, {"configuration": "rear_end", "1.direction": "north"}),
    "c2": (TEXT, READING, {"configuration": "side_impact", "OV.direction": "west"}),
    "c3": ("V1 S/B hit a pole.", Reading(failure="The answer was cut short."), {}),
    "quiet": (TEXT, READING, {"configuration": "side_impact"}),
    ODD_ID: (MARKUP, Reading(configuration=stated("rear_end", "<img src=x")), {}),
}
QUEUE = [
    ("c1", "likely_label_error", "Labelled rear_end (2%), but read as side_impact (91%).", 1),
    ("c2", "sheet_disputed", "The sheet has OV.direction as west, but it is read as east.", 2),
    ("c3", "needs_review", "The reader gave no reading.", 3),
    (ODD_ID, "needs_review", MARKUP, 4),
    ("c1", "needs_review", "The directions do not fit a rear end.", 5),
]


@dataclass
class Claims:
    home: Home
    address: str
    odd_id = ODD_ID
    markup = MARKUP

    @property
    def decisions(self):
        return Decisions(self.home, "claims")

    def reviewer(self, name="Ana"):
        return Reviewer(self.address, "claims", name)

    def publish(self, then=""):
        """Replace the database by rename, as a build does."""
        path = self.home.database("claims")
        path.parent.mkdir(parents=True, exist_ok=True)
        with duckdb.connect(path.with_suffix(".new")) as con:
            con.execute(
                """CREATE TABLE cases (record_id VARCHAR, part VARCHAR, text VARCHAR, label VARCHAR,
                    reading VARCHAR, sheet VARCHAR);
                CREATE TABLE review_queue (record_id VARCHAR, reason VARCHAR, detail VARCHAR,
                    rank BIGINT, status VARCHAR DEFAULT 'pending');
                CREATE TABLE classes AS
                    SELECT unnest(['rear_end', 'side_impact', 'sideswipe_same']) AS label"""
            )
            rows = [
                (name, text, sheet.get("configuration"), read.model_dump_json(), json.dumps(sheet))
                for name, (text, read, sheet) in CASES.items()
            ]
            con.executemany("INSERT INTO cases VALUES (?, 'train', ?, ?, ?, ?)", rows)
            con.executemany("INSERT INTO review_queue VALUES (?, ?, ?, ?, DEFAULT)", QUEUE)
            con.execute(then)
        path.with_suffix(".new").replace(path)


@pytest.fixture
def claims(home):
    home.write_study("claims")
    with web(home) as address:
        study = Claims(home, address)
        study.publish()
        yield study


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    yield page
    page.close()
    assert errors == []
