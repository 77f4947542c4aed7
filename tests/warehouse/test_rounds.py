import shutil
from collections import Counter
from functools import cache

import pytest

from roadproof.errors import RoadproofError
from tests.acts import EXPERIMENTS, codes, flagged, release, shown
from tests.acts import unrendered_plots as unrendered_plots
from tests.homes import CITY, TestHome, crashes

DATES = {
    "strategy": "dates",
    "train": ["2020-01-01", "2020-10-31"],
    "validation": ["2021-01-01", "2021-03-31"],
    "holdout": ["2021-04-01", "2021-09-30"],
}
SPLITS = {
    "share": {"strategy": "share", "holdout": 0.2},
    "count": {"strategy": "count", "holdout": 200},
    "dates": DATES,
    "groups": {"strategy": "groups", "group": "route", "holdout": 5, "validation": 4},
}
DEVELOPMENT = {"train", "validation"}
NEW = {row["id"]: str(row["day"]) for row in crashes(2022)}


@pytest.fixture(scope="module")
def released_homes(tmp_path_factory):
    @cache
    def make(strategy):
        home = TestHome(tmp_path_factory.mktemp(strategy))
        home.write_city(split=SPLITS[strategy], experiments=EXPERIMENTS)
        release(home)
        return home.root

    return make


@pytest.fixture
def released(home, released_homes):
    """Fills the home with a study whose holdout has been released, and returns those ids."""

    def copy(strategy):
        shutil.copytree(released_homes(strategy), home.root, dirs_exist_ok=True)
        return home.sealed()

    return copy


def placed(home, name="city"):
    home.step("split", name)
    return home.parts(name)


@pytest.mark.parametrize("strategy", SPLITS)
def test_a_round_trains_on_released_records_and_seals_only_newcomers(home, released, strategy):
    old = released(strategy)
    seen = set(shown(home)) | old
    told = " ".join(home.run("new-round", "city").output.split())
    assert ("a promoted model is not scored" in told) == (strategy in ("dates", "groups"))
    parts = placed(home)
    assert {parts[record] for record in old} <= DEVELOPMENT
    assert not {"holdout", "withheld", "later"} & set(parts.values())
    assert codes(home) == []

    home.write_rows("2022.csv", crashes(2022))
    placed(home)
    sealed = home.sealed()
    assert not sealed & seen
    assert len(sealed) == {"share": pytest.approx(120, abs=30), "count": 200}.get(strategy, 600)

    smaller = {"dates": ["2021-02-01", "2021-03-31"], "groups": 2}.get(strategy, 0.1)
    home.amend("city", split=SPLITS[strategy] | {"validation": smaller})
    assert "validation" in placed(home).values()
    assert (home.sealed(), codes(home)) == (sealed, []), "a harmless edit moves no seal"


def test_a_round_by_dates_moves_the_validation_period_and_keeps_gaps_out(home, released):
    released("dates")
    told = home.run("new-round", "city", "--from", "2022-03-01", "--until", "2022-06-30").output
    assert "dated from 2022-03-01 to 2022-06-30" in told
    assert "no end" not in told
    home.write_rows("2022.csv", crashes(2022))
    parts = placed(home)
    ends = {"2020-10-31": "train", "2020-12-31": "excluded", "2021-09-28": "train"}
    ends |= {"2021-10-05": None, "2022-02-28": "validation", "2022-06-30": "holdout"}
    for row in crashes(2020) + crashes(2021) + crashes(2022):
        due = next((part for last, part in ends.items() if str(row["day"]) <= last), "later")
        assert due in (None, parts[row["id"]])


def test_a_round_seals_whole_months_where_dates_give_no_day(home, released):
    released("dates")
    month = {"type": "date", "precision": "month", "sql": "date_trunc('month', day)"}
    home.amend("city", columns=CITY["columns"] | {"month": month}, date="month")
    placed(home)
    cut = home.run("new-round", "city", "--until", "2022-06-15", fails=True).output
    assert "cuts a month in two" in cut
    assert "dated from 2022-01-01 on" in home.run("new-round", "city").output


def test_a_date_corrected_across_the_boundary_keeps_its_part_and_stops_no_build(home):
    rows = crashes(2021, 200)
    last_minute = [row | {"day": "2021-03-31"} for row in crashes(2020, 10)]
    home.write_rows("all.csv", rows + last_minute)
    home.write_study(split=DATES, population="light <> 'unknown'")
    before = placed(home)
    corrected = [row | {"day": "2021-04-01"} for row in last_minute]
    home.write_rows("all.csv", rows + corrected)
    assert placed(home) == before
    assert "stale_exclusion" not in codes(home)
    home.write_rows("all.csv", rows + [row | {"light": "unknown"} for row in corrected])
    assert "stale_exclusion" in codes(home)


def test_periods_written_into_the_study_file_are_obeyed_but_seal_nothing_seen(home, released):
    released("dates")
    moved = {"train": ["2020-01-01", "2021-09-30"], "holdout": ["2021-12-01", "2022-06-30"]}
    home.amend("city", split={"strategy": "dates", **moved})
    with pytest.raises(RoadproofError, match="roadproof new-round"):
        placed(home)
    home.run("new-round", "city")
    home.write_rows("2022.csv", crashes(2022))
    placed(home)
    assert home.sealed() == {record for record, day in NEW.items() if day <= "2022-06-30"}


def test_a_round_needs_a_release_and_a_period_that_nothing_has_seen(home):
    home.write_city(split=DATES, experiments=EXPERIMENTS)
    assert "is not over" in home.run("new-round", "city", fails=True).output
    flagged(home)
    assert "is not over" in home.run("new-round", "city", fails=True).output
    home.write_rows("slip.csv", [crashes(2019)[0] | {"day": "2202-01-01"}])
    flagged(home, release=True)
    seen = home.run("new-round", "city", "--from", "2021-11-01", fails=True).output
    assert "Records up to 2021-12-3" in seen
    with pytest.raises(RoadproofError, match="a new one would be 2, not 3"):
        flagged(home, new_round=3)
    flagged(home, new_round=2)
    assert "Round 2 of city is not over" in home.run("new-round", "city", fails=True).output


def test_a_record_that_came_after_the_release_stays_sealed_and_a_seen_one_never_is(home, released):
    released("share")
    (home.root / "data/2021.csv").unlink()
    home.write_rows("2022.csv", crashes(2022))
    placed(home)
    waiting = home.sealed() & set(NEW)
    home.run("new-round", "city")
    placed(home)
    home.write_rows("2021.csv", crashes(2021))
    home.write_rows("twins.csv", [row | {"id": f"0{row['id']}"} for row in crashes(2020)])
    placed(home)
    assert home.sealed() == waiting != set()


def test_records_that_are_away_during_an_edit_make_no_seen_one_sealed(home, released):
    old = released("count")
    (home.root / "data/2021.csv").unlink()
    home.amend("city", split=SPLITS["count"] | {"validation": 0.1})
    placed(home)
    assert (home.sealed(), codes(home)) == (old, ["source_shrank"])
    home.run("new-round", "city")
    placed(home)
    home.write_rows("2021.csv", [row | {"speed": 30} for row in crashes(2021)])
    assert set(placed(home).values()) == DEVELOPMENT


def test_studies_that_share_a_holdout_take_their_rounds_together(home):
    home.write_city(split=DATES, experiments=EXPERIMENTS)
    home.write_study("copy", split=DATES, experiments=EXPERIMENTS)
    placed(home, "copy")  # the elder, which otherwise defers to no other study
    flagged(home)
    flagged(home, release=True, reason="The copy can wait")
    assert "copy has not released" in home.run("new-round", "city", fails=True).output
    flagged(home, "copy", opening=2, reason="A second idea")
    flagged(home, "copy", release=True)

    home.run("new-round", "city")
    home.write_rows("2022.csv", crashes(2022))
    home.write_rows("late.csv", [crashes(2019)[0] | {"day": "2021-05-05"}])
    assert not set(shown(home, "copy")) & set(NEW), "it would show the other's new holdout"
    assert placed(home)["2019-0000"] == "withheld"
    home.run("new-round", "copy")
    placed(home, "copy")
    assert home.sealed() == set(NEW) == home.sealed("copy") - {"2019-0000"}
    assert codes(home) == []

    flagged(home)
    assert [(e.facts["opening"], e.facts["seen"]) for e in home.events("opened")] == [
        (1, False)
    ] * 2
    with pytest.raises(RoadproofError, match=r"by the study city.*--opening 2"):
        flagged(home, "copy")


def test_editing_a_split_by_groups_after_new_data_keeps_its_holdout(home):
    home.write_city(split=SPLITS["groups"])
    placed(home)
    sealed = home.sealed()
    home.write_rows("2022.csv", crashes(2022))
    placed(home)
    home.write_study(split=SPLITS["groups"] | {"validation": 8})
    parts = placed(home)
    assert (home.sealed(), codes(home)) == (sealed, [])
    routes = {row["route"]: parts[row["id"]] for y in (2020, 2021, 2022) for row in crashes(y)}
    assert Counter(routes.values()) == {"train": 27, "validation": 8, "holdout": 5, "later": 20}
