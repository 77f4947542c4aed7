"""The commands on real extracts. Searches are cut short: these test the path, not the models."""

import pytest
import yaml

from assets.studies import plan
from tests.homes import FINISHED

SHORT = {"models": {"families": ["lightgbm"], "trials": 1, "folds": 2, "ablation": False}}
PRESETS = {
    "saaq": ("saaq", {"headline": SHORT, "no_blank_cap": None, "pedestrian": SHORT}, 10_000),
    "us-accidents": ("us_accidents/sample_2023_edition.csv", {"main": SHORT}, 21_834),
    "stats19": ("stats19", {"main": SHORT}, 1_049),
}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_goes_from_real_files_to_a_holdout_score(home, real_data, preset):
    files, experiments, rows = PRESETS[preset]
    home.run("new", "real", "--from", real_data / files, "--preset", preset)
    home.amend("real", experiments=experiments)
    home.run("build", "--until", "model")
    home.run("open-holdout", "real", FINISHED)
    status = home.status("real")
    assert sum(status["rows"].values()) + status["rejects"] == rows
    assert any(score["part"] == "holdout" and score["valid"] for score in status["scores"])
    if preset == "us-accidents":
        assert rows - status["rows"]["excluded"] == 9_469
        found = {(one["code"], one["subject"]) for one in status["findings"]}
        assert {("label_tracks_feed", "Source"), ("blank_identifies_feed", "End_Lat")} <= found
        assert {"label_scale_change", "consistent_window", "text_leak"} <= dict(found).keys()


def test_the_prf_preset_is_the_benchmark_task(home, real_data):
    home.run("new", "real", "--from", real_data / "prf", "--preset", "prf")
    sizes = dict(home.step("split", "real")("FROM split_summary"))
    assert (sum(sizes.values()), sizes["holdout"]) == (128_115, 33_583)
    read = home.step("records", "real")
    assert read("SELECT count(*) FROM records WHERE (label = 'fatal') <> (mortos > 0)") == [(0,)]
    assert read("SELECT record_id FROM records WHERE id LIKE '%e%'") == [("3e+05",)]
    assert read("SELECT count(*) - count(latitude), max(km) < 2000 FROM records") == [(0, True)]


def test_a_draft_of_the_saaq_file_leaves_out_its_two_leaks_and_nothing_else(home, real_data):
    home.run("new", "real", "--from", real_data / "saaq", "--target", "GRAVITE")
    study = plan(home, "real").study
    left_out = set(study.columns) - set(study.experiments["main"].fields())
    assert left_out == {"GRAVITE", "NO_SEQ_COLL", "AN", "IND_PIETON", "NB_VICTIMES_TOTAL"}
    assert yaml.safe_load(home.study_file("real").read_text())["id"] == "NO_SEQ_COLL"


def test_the_ciss_preset_finds_its_files_and_seals_2021(home, real_data):
    assert (
        "Left out events.csv, vehicles.csv"
        in home.run("new", "real", "--from", real_data / "ciss", "--preset", "ciss").output
    )
    read = home.step("records", "real")
    assert read("SELECT max(CRASHYEAR), count(label) FROM records") == [(2020, 11_002)]


def test_a_draft_of_the_california_reports_reaches_its_report(home, real_data):
    columns = ["--text", "accident detail description", "--target", "config_derived"]
    home.run("new", "real", "--from", real_data / "ca_dmv", *columns)
    home.run("build")
    assert home.sql("SELECT crashes FROM diagram_tally", "real") == [(646,)]
    assert "agree with the sheet" in (home.results("real") / "site/index.html").read_text("utf-8")
