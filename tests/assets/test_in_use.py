import csv
import io

import pytest
from sklearn.metrics import average_precision_score

from roadproof.errors import RoadproofError
from tests.acts import CHEAP, EXPERIMENTS, codes, flagged, shown
from tests.acts import unrendered_plots as unrendered_plots
from tests.homes import CITY, crashes

DATES = {
    "strategy": "dates",
    "train": ["2020-01-01", "2020-12-31"],
    "holdout": ["2021-01-01", "2021-12-31"],
}
PREDICTED = "SELECT record_id, p_injury, had_label FROM promoted_predictions"


def promoted(home, **keys):
    home.write_city(experiments=EXPERIMENTS, **keys)
    flagged(home)
    home.run("promote", "city", "--reason", "It passed")


def scored(home, *options, **expected):
    rows = home.write_rows("new.csv", crashes(2030, 5), folder="inbox")
    result = home.run("score", "city", rows, *options, **expected)
    return [row["p_injury"] for row in csv.DictReader(io.StringIO(result.stdout))], result.stderr


def test_the_promoted_model_outlives_retraining_and_says_when_it_cannot(home):
    home.write_city(experiments=EXPERIMENTS)
    assert (
        "Open the holdout first" in home.run("promote", "city", "--reason", "x", fails=True).output
    )
    promoted(home)
    before, _ = scored(home)
    other = {"other": {"features": ["light"], "models": CHEAP}}
    home.write_study(experiments=other)
    after, told = scored(home)
    assert after == before
    assert "the promoted model of main (round 1, opening 1)" in told
    assert home.status()["promoted"]["reason"] == "It passed"

    home.write_study(experiments=other, columns=CITY["columns"] | {"speed": "category"})
    assert "the column speed as `integer`" in scored(home, fails=True)[1]
    assert codes(home, "in_use") == ["promoted_model_unusable"]
    home.step("other/model")
    assert "the current model of other" in scored(home, "--current")[1]
    home.run("promote", "city", "--retire", "--reason", "It is out of date")
    assert scored(home)[0] == scored(home, "--current")[0] != before
    assert codes(home, "in_use") == []


def test_predictions_are_stored_once_and_scored_as_labels_arrive(home):
    promoted(home, split=DATES)
    rows = crashes(2022, 2400)
    home.write_rows("2022.csv", [row | {"outcome": ""} for row in rows])
    first = home.step("in_use")(PREDICTED)
    assert [(record, known) for record, _, known in first] == [(row["id"], False) for row in rows]

    home.write_rows("2022.csv", [row | {"speed": 30} for row in rows])
    read = home.step("in_use")
    assert (read(PREDICTED), len(home.events("predicted"))) == (first, 1)
    truth, risk = [row["outcome"] == "injury" for row in rows], [p for _, p, _ in first]
    scores = dict(read("SELECT period, value FROM promoted_scores"))
    assert scores["2022-01 to 2022-12"] == pytest.approx(average_precision_score(truth, risk))
    assert (len(scores), codes(home, "in_use")) == (14, [])
    later = home.step("main/later_predictions")
    assert later("SELECT p_injury, model FROM later_predictions") == [(p, "promoted") for p in risk]

    def reversed_outcome(row):
        return {"outcome": "injury" if (row["light"], row["speed"]) == ("day", 30) else "none"}

    recoded = [r | reversed_outcome(r) if r["day"].month > 9 else r for r in rows]
    home.write_rows("2022.csv", recoded)
    assert codes(home, "in_use") == ["model_degraded"]


def test_no_sealed_record_and_none_that_it_learnt_from_is_predicted(home):
    blank = [row | {"outcome": ""} for row in crashes(2019, 50)]
    home.write_rows("2019.csv", blank)
    home.write_city(experiments=EXPERIMENTS)
    unlabelled = set(shown(home)) & {row["id"] for row in blank}
    later = home.step("main/later_predictions")("SELECT record_id, model FROM later_predictions")
    assert set(later) == {(record, "current") for record in unlabelled}
    promoted(home)
    home.write_rows("2022.csv", crashes(2022))
    home.write_rows("twins.csv", [row | {"id": f"x{row['id']}"} for row in crashes(2020)])
    predicted = {record for record, *_ in home.step("in_use")(PREDICTED)}
    assert predicted == unlabelled | {row["id"] for row in crashes(2022)} - home.sealed()


def test_an_unsettled_month_waits_outside_the_holdout_and_out_of_sight(home):
    home.write_city(split=DATES, experiments=EXPERIMENTS, settling_days=45)
    waiting = {row["id"] for row in crashes(2021) if row["day"].month > 10}
    months = home.step("split")("SELECT month FROM months WHERE provisional")
    assert months == [("2021-11",), ("2021-12",)]
    flagged(home)
    home.write_study(split=DATES, experiments=EXPERIMENTS, settling_days=75)
    flagged(home, release=True)  # October is provisional again, but it has been scored
    home.write_study(split=DATES, experiments=EXPERIMENTS, settling_days=45)
    seal = home.step("seal")
    scored_ids = {record for (record,) in seal("SELECT record_id FROM holdout_predictions")}
    assert scored_ids == {row["id"] for row in crashes(2021)} - waiting

    home.write_rows("2022.csv", crashes(2022))
    visible = shown(home)
    assert {visible[r["id"]] for r in crashes(2022) if r["day"].month > 10} == {"provisional"}
    released = {record for (record,) in home.step("seal")("SELECT record_id FROM records")}
    assert not waiting & (released | set(visible)), "it settled after the release"
    assert waiting <= home.sealed()

    home.write_study(split={"strategy": "none", "reason": "All done with"}, settling_days=45)
    trained = home.step("main/examples")("SELECT max(time)::DATE::VARCHAR FROM kept.examples")
    assert trained == [("2022-10-31",)]
    home.run("promote", "city", "--reason", "It passed")
    predicted = {record for record, *_ in home.step("in_use")(PREDICTED)}
    assert predicted == waiting | {row["id"] for row in crashes(2022)}


def test_an_opening_keeps_the_labels_that_it_scored(home):
    home.write_city(split=DATES, experiments=EXPERIMENTS)
    flagged(home)
    scores = home.step("final_scores")("FROM scores")
    home.write_rows("2021.csv", [row | {"outcome": "none"} for row in crashes(2021)[20:]])
    flagged(home, release=True)
    assert home.step("final_scores")("FROM scores") == scores
    labels = home.step("seal")("SELECT record_id, label FROM holdout_predictions")
    assert labels == [(row["id"], row["outcome"]) for row in crashes(2021)]
    home.step("bundle")
    assert "holdout scores and intervals follow from" in home.run("verify", "city").output
    with pytest.raises(RoadproofError, match="differs in: split, sealed rows"):
        flagged(home)
