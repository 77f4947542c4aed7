"""A home that an earlier release wrote opens whole."""

import csv
import io
import json
import shutil

import pytest

from tests.acts import unrendered_plots as unrendered_plots
from tests.stored_homes.write import FOLDER, NAMES, contents, forecasts
from warehouse.ledger import FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_home_opens_whole(home, number):
    shutil.copytree(FOLDER / f"format-{number}", home.root)
    expected = json.loads((home.root / "expected.json").read_text(encoding="utf-8"))
    for name in NAMES:
        home.step("split", name)
    assert forecasts(home) == pytest.approx(expected.pop("forecasts"), abs=1e-6)
    assert contents(home) == expected

    result = home.run("score", "city", home.root / "data/city/2021-12.csv")
    assert "the promoted model of main (round 1, opening 1)" in result.stderr
    scored = {
        row["record_id"]: float(row["p_injury"])
        for row in csv.DictReader(io.StringIO(result.stdout))
    }
    stored = dict(expected["predictions"])
    assert {record: scored[record] for record in stored} == pytest.approx(stored, abs=1e-6)
    assert not set(scored) & home.sealed()
