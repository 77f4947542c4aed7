from dataclasses import replace

import numpy as np
import pyarrow.csv
import pytest

from roadproof.audits.optimism import audit_split_optimism
from roadproof.examples import Examples
from roadproof.plots import png
from roadproof.simulate.us_accidents import write_us_accidents

FEATURES = ["Start_Lat", "Start_Lng", "City", "Weather_Condition", "Sunrise_Sunset"]


def simulated(folder, rows, drift):
    table = pyarrow.csv.read_csv(write_us_accidents(folder, rows, drift=drift).files[0])
    time = table["Start_Time"].to_numpy().astype("datetime64[us]")
    examples = Examples(
        table["ID"].combine_chunks(),
        table.select(FEATURES),
        (table["Severity"].to_numpy() == 4).astype(np.int64),
        ("lesser", "major"),
        1,
        time.astype("datetime64[D]").astype(np.int64),
        np.zeros(len(table), bool),
        time,
    )
    one_feed = table["Source"].to_numpy() == "Source1"
    return examples.take(one_feed & (time >= np.datetime64("2020-10-01")))


def test_the_planted_gap_is_shown(tmp_path):
    audit = audit_split_optimism(simulated(tmp_path, 50_000, drift=1), seed=0)
    gap = audit.tables["split_optimism"].to_pylist()[0]
    assert [one.code for one in audit.findings] == ["split_optimism"]
    assert 0 < gap["low"] < gap["random"] - gap["forward"] < gap["high"]
    assert png(audit.plots["split_optimism"]()).startswith(b"\x89PNG")


def test_without_drift_nothing_is_raised_and_a_rerun_is_identical(tmp_path):
    examples = simulated(tmp_path, 20_000, drift=0)
    audit = audit_split_optimism(examples, seed=0)
    assert not audit.findings
    assert len(audit.tables["split_optimism"]) == 3
    assert audit_split_optimism(examples, seed=0).tables == audit.tables


@pytest.mark.parametrize(
    "spoil",
    [
        lambda one: replace(one, time=None),
        lambda one: replace(one, time=np.full_like(one.time, "NaT")),
        lambda one: replace(one, time=np.full_like(one.time, "2021-01-01")),
        lambda one: replace(one, y=np.zeros_like(one.y)),
        lambda one: one.take(np.arange(0)),
    ],
)
def test_records_that_cannot_be_split_in_time_give_an_empty_table(tmp_path, spoil):
    audit = audit_split_optimism(spoil(simulated(tmp_path, 10_000, drift=1)), seed=0)
    assert (audit.findings, len(audit.tables["split_optimism"])) == ([], 0)
    assert audit.plots["split_optimism"]().get_suptitle()
