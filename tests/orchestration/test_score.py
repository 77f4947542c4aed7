import csv
import io
import json
import shutil

import numpy as np
import pytest
from sklearn import metrics

from assets.given import Given
from assets.studies import plan
from orchestration.commands.new_rows import unsealed_rows
from roadproof import digests
from roadproof.records.population import Population
from tests.homes import FINISHED, crashes


def scored(home, rows, **options):
    result = home.run("score", "city", home.write_rows("new.csv", rows, folder="inbox"), **options)
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def test_new_records_need_only_their_features(built):
    rows = [
        {"LIGHT": "Night", "speed": 90},
        {"LIGHT": "day", "speed": 30},
        {"LIGHT": "fog", "speed": ""},
    ]
    built.write_rows("new.csv", rows, folder="inbox")
    got, _ = scored(built, [{"id": f"00{n}"} | row for n, row in enumerate(rows)])
    assert list(got[0])[:5] == ["record_id", "prediction", "p_none", "p_injury", "needs_review"]
    assert [row["record_id"] for row in got] == ["000", "001", "002"]
    assert float(got[0]["p_injury"]) > float(got[1]["p_injury"]) + 0.2
    assert all(float(r["p_none"]) + float(r["p_injury"]) == pytest.approx(1) for r in got)


def test_sealed_records_are_left_out_and_counted(built):
    got, told = scored(built, crashes(2020)[::-1])
    expected = {row["id"] for row in crashes(2020)} - built.sealed()
    assert {row["record_id"] for row in got} == expected
    assert f"Left out {600 - len(expected)} records that are sealed" in told


def test_a_sealed_record_is_left_out_under_another_id_too(built):
    got, _ = scored(built, [row | {"id": f"x{row['id']}"} for row in crashes(2020)])
    assert {row["record_id"][1:] for row in got} == {
        r["id"] for r in crashes(2020)
    } - built.sealed()


def test_an_unreadable_column_that_the_model_does_not_need_stops_only_the_search_for_twins(built):
    sealed = built.sealed()
    rows = [*(row for row in crashes(2020) if row["id"] in sealed), *crashes(2023, 30)]
    got, told = scored(built, [row | {"victims": row["remark"]} for row in rows])
    assert len(got) == 30
    assert "by id alone" in told
    assert "victims" in told
    assert [secret for secret in built.secrets() if secret in told] == []


def test_a_visible_record_is_scored_though_its_id_is_a_sealed_ones_in_another_case(home):
    rows = [row | {"id": f"{'aA'[n % 2]}{n // 2}"} for n, row in enumerate(crashes(2020))]
    file = home.write_rows("2020.csv", rows)
    home.write_study()
    home.step("records")
    one = plan(home, "city")
    got, _ = unsealed_rows(home, one, Population.of(one.study, "main"), Given(file, [], []))
    assert set(got["record_id"].to_pylist()) == {row["id"] for row in rows} - home.sealed()


def test_a_sealed_record_is_left_out_however_its_id_is_spelt(built):
    wide = str.maketrans("0123456789", "０１２３４５６７８９")
    rows = [{"id": r["id"].translate(wide), "light": "day", "speed": 30} for r in crashes(2020)]
    assert len(scored(built, rows)[0]) == len({r["id"] for r in crashes(2020)} - built.sealed())


def test_a_missing_feature_is_named(built):
    assert (
        "No file has the column speed"
        in scored(built, [{"id": "a", "light": "day"}], fails=True)[1]
    )


def test_later_records_are_scored_with_a_drift_check(home):
    periods = {"train": ["2020-01-01", "2020-12-31"], "holdout": ["2021-01-01", "2021-12-31"]}
    home.write_city(split={"strategy": "dates", **periods})
    home.write_rows("2022.csv", crashes(2022))
    read = home.step("main/later_predictions")
    assert (read("SELECT count(*) FROM later_predictions"), read("FROM findings")) == ([(600,)], [])
    home.write_rows("2022.csv", [row | {"speed": 110, "outcome": ""} for row in crashes(2022)])
    drifting = home.step("main/later_predictions")("SELECT subject FROM findings")
    assert ("speed",) in drifting
    assert ("light",) not in drifting


@pytest.fixture
def predictions():
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([3, 2, 1], 400)
    return [
        {"Label": "abc"[rng.choice(3, p=p)], "p_a": p[0], "p_b": p[1], "p_c": p[2], "day": n % 40}
        for n, p in enumerate(proba)
    ]


def test_evaluate_scores_anyones_predictions(home, predictions):
    path = home.write_rows("p.csv", predictions)
    found = json.loads(home.run("evaluate", path, "--group", "day", "--json").stdout)
    scores = {row["metric"]: row for row in found["scores"]}
    truth, proba = (
        [r["Label"] for r in predictions],
        [[r[f"p_{c}"] for c in "abc"] for r in predictions],
    )
    assert scores["log_loss"]["value"] == pytest.approx(metrics.log_loss(truth, proba), abs=1e-9)
    assert (found["focus"], scores["mcc"]["clusters"]) == ("c", 40)
    assert "majority rule" in home.run("evaluate", path).output


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"p_a": 0.5, "p_b": 0.4, "p_c": 0.2}, "line 7: the probabilities sum to 1.1000"),
        ({"p_a": 1.5, "p_b": -0.5, "p_c": 0}, "line 7: a probability is blank or not from 0 to 1"),
        ({"p_b": ""}, "line 7: a probability is blank"),
        ({"Label": "d"}, "line 7: the label is blank or has no p_ column"),
    ],
)
def test_evaluate_refuses_what_it_cannot_score(home, predictions, change, expected):
    predictions[5] |= change
    assert (
        expected in home.run("evaluate", home.write_rows("p.csv", predictions), fails=True).output
    )


def test_one_changed_byte_in_any_file_fails_verification_by_name(built):
    built.run("open-holdout", "city", FINISHED)
    built.run("open-holdout", "city", FINISHED, "--release")
    bundle = built.results("city") / "bundle"
    names = json.loads((bundle / "manifest.json").read_bytes())["sha256"]
    assert {"main/holdout_predictions.csv", "main/model_card.md", "LICENCE.txt"} <= set(names)
    for name in names:
        original = (bundle / name).read_bytes()
        (bundle / name).write_bytes(original[:-2] + bytes([original[-2] ^ 1]) + original[-1:])
        assert name in built.run("verify", "city", fails=True).output
        (bundle / name).write_bytes(original)
    shutil.copytree(bundle, built.root / "sent")
    assert "Verified, without a ledger" in built.run("verify", built.root / "sent").output


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("main/validation_predictions.csv", b",none,none", b",injury,none", "disagrees with"),
        ("main/scores.csv", b"holdout,mcc,0.", b"holdout,mcc,0.9", "opening 1 in the ledger"),
        ("main/model/calibration.json", b"0", b"1", "not the file that the contract names"),
        ("main/contract.json", b'"seed": 0', b'"seed": 1', "not the contract of opening 1"),
    ],
)
def test_an_edit_is_caught_even_with_the_manifest_mended(built, name, old, new, expected):
    built.run("open-holdout", "city", FINISHED)
    bundle = built.results("city") / "bundle"
    before = (bundle / name).read_bytes()
    (bundle / name).write_bytes(after := before.replace(old, new, 1))
    manifest = (bundle / "manifest.json").read_text()
    (bundle / "manifest.json").write_text(manifest.replace(*map(digests.of_bytes, (before, after))))
    output = built.run("verify", "city", fails=True).output
    assert name in output
    assert expected in output


def test_a_value_that_the_model_never_saw_is_flagged(built):
    got, told = scored(built, [{"id": "a", "light": "nuit", "speed": 90, "day": "soon"}])
    assert got[0]["needs_review"] == "true"
    assert "a value of light that the model never saw, such as 'nuit'" in told


def test_without_an_id_sealed_rows_are_known_by_all_their_columns(home):
    home.write_city(id=None)
    home.step("main/model")
    assert "records that are sealed" in scored(home, crashes(2020)[::-1])[1]
    narrower = [{name: row[name] for name in row if name != "route"} for row in crashes(2020)]
    assert "new.csv lacks route" in scored(home, narrower, fails=True)[1]


def test_the_output_never_replaces_an_input(built):
    first, second = (built.root / f"data/{year}.csv" for year in (2020, 2021))
    for out in (first, second):
        before = out.read_bytes()
        assert "is an input" in built.run("score", "city", first, "--out", out, fails=True).output
        assert out.read_bytes() == before
