import re

import pytest
import yaml

from assets.studies import plan
from roadproof.study import loading
from tests.homes import crashes


def draft(home, rows, *options, name="drafted"):
    path = home.write_rows("crashes.csv", rows)
    output = home.run("new", name, "--from", path, *options).output
    return plan(home, name).study, output


def test_a_draft_proposes_keys_and_leaves_out_leaks_with_the_reason(home):
    study, output = draft(home, crashes(2020) + crashes(2021), "--target", "OUTCOME")
    assert (study.id, study.date, study.split.strategy) == (["id"], "day", "dates")
    assert study.source.files == ["data/crashes.csv"]
    assert study.experiments["main"].fields() == ["day", "route", "light", "speed"]
    assert (set(study.target.classes), study.target.focus) == ({"injury", "none"}, "injury")
    assert "Left out victims" in output
    assert not home.state.exists(), "the person can still change the split"
    assert home.step("main/clearance", "drafted")("FROM findings") == []


def test_a_draft_does_not_depend_on_sealed_outcomes(home):
    rows = crashes(2020)
    study, _ = draft(home, rows, "--target", "outcome")
    first = home.study_file("drafted").read_text()
    home.study_file("drafted").unlink()
    sealed_from = study.split.holdout[0]
    draft(
        home,
        [r | {"outcome": "secret"} if r["day"] >= sealed_from else r for r in rows],
        "--target",
        "outcome",
    )
    assert home.study_file("drafted").read_text() == first


def test_a_table_without_id_or_date_and_with_awkward_names_builds_as_drafted(home):
    rows = [
        {"a: b\n#c": r["light"], "part": r["speed"], "label": r["outcome"]} for r in crashes(2020)
    ]
    rows = [row | {"null": n % 50} for n, row in enumerate(rows)]
    study, output = draft(home, rows, "--target", "label")
    assert (study.id, study.split.strategy) == ([], "share")
    assert "No column looks like an id" in output
    assert len(home.step("main/examples", "drafted")("SELECT label FROM class_counts")) == 2


def test_a_count_becomes_none_or_some(home):
    rows = [
        row | {"victims": row["victims"] * (1 + (n % 200 == 0) * n)}
        for n, row in enumerate(crashes(2020))
    ]
    rows[0]["victims"] = 7
    study, _ = draft(home, rows, "--target", "victims")
    assert list(study.target.classes) == ["none", "some"]
    assert "outcome" not in study.experiments["main"].fields()


def test_a_scarce_class_is_not_the_focus_and_the_advice_to_merge_it_can_be_pasted(home):
    rows = crashes(2020)
    odd = ["fatal"] * 4 + ["Unknown"] * 20 + ["INJURY "] * 2
    for row, outcome in zip(rows, odd, strict=False):
        row["outcome"] = outcome
    study, output = draft(home, rows, "--target", "outcome")
    assert (list(study.target.classes), study.target.focus) == (
        ["fatal", "injury", "none"],
        "injury",
    )
    assert "unlabelled if it is 'Unknown'" in output
    advice = re.search("To merge them, write `(.*)` and `(.*)`", output)
    home.amend("drafted", target={"column": "outcome"} | yaml.safe_load("\n".join(advice.groups())))
    classes = home.step("records", "drafted")("SELECT label, focus FROM classes")
    assert classes == [("fatal or injury", True), ("none", False)]


def test_what_followed_the_crash_is_no_feature_and_the_rest_are_shown_to_confirm(home):
    rows = [row | {"AmbulanceSent": "yn"[n % 2]} for n, row in enumerate(crashes(2020))]
    study, output = draft(home, rows, "--target", "outcome")
    assert study.columns["AmbulanceSent"].known == "later"
    assert "`known: later` to its column. They are day, route, light and speed." in output


def test_a_draft_with_no_id_counts_the_records_that_the_build_leaves_unsealed(home):
    rows = [
        {"km": n % 150 * 1.5, "ambulance": "yn"[n % 2], "outcome": row["outcome"]}
        for n, row in enumerate(crashes(2020, 400))
    ]
    _, output = draft(home, rows, "--target", "outcome")
    sizes = dict(home.step("records", "drafted")("SELECT label, count(*) FROM records GROUP BY 1"))
    assert f"'injury' ({sizes['injury']}) and 'none' ({sizes['none']})" in output


def test_names_that_only_resemble_what_follows_a_crash_stay_features(home):
    names = ["unattended_vehicle", "crash_arrestor", "load_stowed"]
    rows = [row | dict.fromkeys(names, "yn"[n % 2]) for n, row in enumerate(crashes(2020))]
    for row in rows:
        row["attendance_date"] = row.pop("day")
    study, _ = draft(home, rows, "--target", "outcome")
    assert {*names, study.date} <= set(study.experiments["main"].fields())


def test_a_mistyped_path_is_answered_with_the_nearest(home):
    path = home.write_rows("crashes.csv", crashes(2020, 5))
    typed = path.with_name("crashs.csv")
    refusal = home.run("new", "x", "--from", typed, "--target", "outcome", fails=True)
    assert "Did you mean crashes.csv?" in refusal.output


@pytest.mark.parametrize(("folder", "typed"), [("data", "."), ("data/2020", "..")])
def test_a_dot_is_the_folder_that_the_shell_means(home, monkeypatch, folder, typed):
    home.write_rows("crashes.csv", crashes(2020, 100), folder="data/2020")
    monkeypatch.chdir(home.root / folder)
    home.run("new", "here", "--from", typed, "--text", "remark")
    assert plan(home, "here").study.source.files == ["data"]


def test_the_help_lists_whichever_presets_there_are(home, tmp_path, monkeypatch):
    (tmp_path / "atlantis.yaml").touch()
    monkeypatch.setattr(loading, "PRESETS", tmp_path)
    assert "A known format: atlantis." in home.run("new", "--help").output


def test_a_draft_over_another_studys_holdout_withholds_it(built):
    built.run(
        "new", "second", "--from", *sorted((built.root / "data").iterdir()), "--target", "outcome"
    )
    assert plan(built, "second").study.split.withhold
    assert not built.sealed() & {
        r for (r,) in built.step("records", "second")("SELECT id FROM records")
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["x", "--target", "outcom"], "Did you mean outcome?"),
        (["x", "--target", "remark"], "--target: remark has 1,0"),
        (["x", "--target", "day"], "holds dates"),
        (["x", "--text", "light", "--target", "remark"], "--target: remark has"),
        (["my", "city", "--target", "outcome"], "has spaces needs quotes"),
        (["x", "--preset", "saaq"], "No file has the column"),
        (["x", "--preset", "nope"], "There is no preset"),
        (["x"], "Choose one kind of study"),
        (["../x", "--target", "outcome"], "cannot name a study"),
        (["city", "--target", "outcome"], "exists"),
        (["CITY", "--target", "outcome"], "nearly the name"),
    ],
)
def test_a_draft_that_cannot_be_made_says_why_and_writes_nothing(home, arguments, expected):
    home.write_city()
    assert expected in home.run("new", *arguments, "--from", home.root / "data", fails=True).output
    assert list(home.study_files()) == ["city"]
