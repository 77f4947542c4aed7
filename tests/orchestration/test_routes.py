"""A routes study from its files to a gold set, on simulated streets."""

import csv
import json
import shutil
from importlib import resources

import pytest
from playwright.sync_api import expect
from sklearn.metrics import f1_score

from roadproof.routes.settings import MANOEUVRES
from roadproof.simulate.streets import write_streets
from tests.homes import FINISHED, TestHome
from tests.reviewing import Reviewer, web

pytestmark = pytest.mark.xdist_group("routes")
NAME = "streets"
RIVALS = {"majority", "persistence", "telemetry", "one_frame", "three_frames"}


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    home = TestHome(tmp_path_factory.mktemp("sealed"))
    write_streets(home.root / "data/simulated-streets", routes=70, seed=3, seconds=100)
    study = resources.files("orchestration") / "demo_studies/simulated-streets.yaml"
    home.studies.mkdir()
    (home.studies / f"{NAME}.yaml").write_bytes(study.read_bytes())
    home.amend(NAME, split={"holdout": 10, "validation": 12})
    home.run("build")
    return home


@pytest.fixture(scope="module")
def released(sealed, tmp_path_factory):
    home = TestHome(tmp_path_factory.mktemp("released"))
    shutil.copytree(sealed.root, home.root, dirs_exist_ok=True)
    home.step("raw", NAME)  # frames are known by their file times, which a copy changes
    home.run("open-holdout", NAME, FINISHED)
    home.opened = home.tables(NAME)
    home.run("open-holdout", NAME, FINISHED, "--release")
    return home


def sealed_routes(home):
    return {record.partition("@")[0] for record in home.sealed(NAME)}


def test_whole_routes_take_their_roles_in_order_of_time(sealed):
    roles = sealed.sql(
        """SELECT role, count(*), min(route), max(route)
        FROM route_roles JOIN routes USING (route_group) GROUP BY role ORDER BY 3""",
        NAME,
    )
    assert [(role, count) for role, count, *_ in roles] == [
        ("fitting", 43),
        ("calibration", 5),
        ("validation", 12),
    ]
    assert roles[0][3] < roles[1][2] <= roles[1][3] < roles[2][2]
    assert sealed_routes(sealed) == {f"route-{number:03}" for number in range(61, 71)}


def test_no_table_or_page_names_a_route_until_it_is_released(sealed, released):
    shown = sealed.exposed(sealed_routes(sealed))
    assert [path for path in shown if not path.is_relative_to(sealed.state)] == []
    assert not any(route in repr(released.opened) for route in sealed_routes(released))
    indexed = released.sql("SELECT DISTINCT route FROM manoeuvres WHERE part = 'holdout'", NAME)
    assert {route for (route,) in indexed} == sealed_routes(released)


def test_every_rival_is_scored_on_the_holdout_and_each_loss_is_reported(released):
    scores = "SELECT model, metric, value FROM scores WHERE part = 'holdout'"
    value = {(model, metric): score for model, metric, score in released.sql(scores, NAME)}
    assert {model for model, _ in value} == {*RIVALS, "fusion", "selected"}
    query = (
        "SELECT rival, metric, difference, loses FROM comparisons WHERE part = 'holdout' AND valid"
    )
    compared = released.sql(query, NAME)
    for rival, metric, difference, loses in compared:
        assert difference == pytest.approx(value["selected", metric] - value[rival, metric])
        lower_wins = metric in ("log_loss", "brier", "ece", "ece_equal_mass")
        assert loses == (difference > 0 if lower_wins else difference < 0)
    report = (released.site(NAME) / "index.html").read_text(encoding="utf-8")
    beaten_by = {rival for rival, _, _, loses in compared if loses}
    assert beaten_by
    assert "of whichever outcome is likeliest" in report, "with five classes, it is not the focus's"
    assert beaten_by == {one for one in RIVALS if f"loses to {one.replace('_', ' ')} on" in report}


def test_abstention_and_attribute_scores_follow_from_the_released_predictions(released):
    rows = released.sql(
        """SELECT made.label, prediction, needs_review, daylight
        FROM holdout_predictions AS made JOIN records USING (record_id)""",
        NAME,
    )

    def macro_f1(chosen):
        return f1_score([row[0] for row in chosen], [row[1] for row in chosen], average="macro")

    kept, by_day = [row for row in rows if not row[2]], [row for row in rows if row[3] == "day"]
    assert released.sql(
        "SELECT coverage, macro_f1 FROM abstention WHERE part = 'holdout' AND threshold = 0.45",
        NAME,
    ) == [pytest.approx((len(kept) / len(rows), macro_f1(kept)))]
    assert released.sql(
        """SELECT value FROM attribute_scores
        WHERE (part, attribute_value, metric) = ('holdout', 'day', 'macro_f1')""",
        NAME,
    ) == [pytest.approx((macro_f1(by_day),))]
    queued = (
        "SELECT count(*) FROM review_queue JOIN records USING (record_id) WHERE part = 'holdout'"
    )
    assert released.sql(f"{queued} AND reason = 'abstained'", NAME) == [(len(rows) - len(kept),)]


def test_the_anonymous_predictions_reproduce_the_route_bootstrap(released):
    folder = released.results(NAME) / "bundle/main"
    assert "holdout scores and intervals follow from" in released.run("verify", NAME).stdout
    with (folder / "holdout_predictions.csv").open() as stream:
        header = next(csv.reader(stream))
    assert [name for name in header if name[:2] != "p_"] == ["group", "label", "prediction"]
    file = folder / "holdout_predictions.csv"
    printed = json.loads(released.run("evaluate", file, "--resamples", 500, "--json").stdout)
    [again] = [row for row in printed["scores"] if row["metric"] == "macro_f1"]
    assert released.sql(
        """SELECT value, low, high, clusters FROM scores
        WHERE (model, part, metric) = ('selected', 'holdout', 'macro_f1')""",
        NAME,
    ) == [pytest.approx((again["value"], again["low"], again["high"], 10))]
    assert "never for driving a vehicle" in (folder / "model_card.md").read_text(encoding="utf-8")


def test_the_index_covers_each_predicted_manoeuvre_once_and_can_be_searched(sealed, browser):
    assert sealed.sql(
        """SELECT DISTINCT count(from_s) FROM forecasts JOIN records USING (record_id)
        LEFT JOIN manoeuvres AS run ON (run.route, run.manoeuvre) = (records.route, prediction)
            AND t_s BETWEEN from_s - 0.01 AND to_s - 22 + 0.01
        WHERE prediction <> 'continue' GROUP BY records.record_id""",
        NAME,
    ) == [(1,)]
    query = "SELECT route FROM manoeuvres WHERE daylight = 'night' AND manoeuvre <> 'stop'"
    expected = sealed.sql(query, NAME)
    page = browser.new_page()
    page.goto((sealed.site(NAME) / "index.html").as_uri())
    page.get_by_role("link", name="Search the manoeuvres").click()
    page.get_by_role("searchbox").fill("NIGHT")
    page.get_by_label("stop").uncheck()
    expect(page.locator("#headline")).to_contain_text(f"{len(expected)} matches")
    expect(page.locator("#found th").first).to_contain_text(expected[0][0])


def test_a_reviewer_sees_frames_and_track_and_the_labels_are_scored_apart(sealed, home, browser):
    shutil.copytree(sealed.root, home.root, dirs_exist_ok=True)
    before = home.sql("FROM scores", NAME)
    sample = home.sql(
        """SELECT record_id, label FROM review_queue JOIN records USING (record_id)
        WHERE reason = 'gold_sample' AND frame_1 IS NOT NULL ORDER BY rank LIMIT 12""",
        NAME,
    )
    gold = {record: "slow" if at % 3 else label for at, (record, label) in enumerate(sample)}
    with web(home) as address:
        page, ana = browser.new_page(), Reviewer(address, NAME)
        page.goto(f"{ana.url}case?id={sample[0][0]}")
        widths = page.locator("#scene img").evaluate_all("all => all.map(one => one.naturalWidth)")
        assert len(widths) == 5
        assert all(widths)
        expect(page.get_by_label("The track before and after the anchor")).to_be_visible()
        shown = page.locator("#decision").inner_text().lower()
        assert {shown.count(label.replace("_", " ")) for label in MANOEUVRES} == {1}
        expect(page.locator("select")).to_have_count(0)
        assert "Choose a manoeuvre" in ana.send(ana.open(sample[0][0])).text
        page.evaluate("localStorage.setItem('roadproof.reviewer', 'Ana')")
        page.keyboard.press(str(sorted(MANOEUVRES).index(gold[sample[0][0]]) + 1))
        page.get_by_role("link", name="Back to it").click()
        expect(page.locator("#history")).to_contain_text("Labelled without seeing")
        expect(page.locator("select")).to_have_value(sample[0][1])
        [(last,)] = home.sql("SELECT arg_max(record_id, t_s) FROM records", NAME)
        assert "The track stops 0 s after" in ana.client.get("case", params={"id": last}).text
        assert page.goto(f"{ana.url}case?id={min(home.sealed(NAME))}").status == 404
        for record, label in list(gold.items())[1:]:
            ana.decide(record, changes={"label": label})
    home.run("build")
    said = dict(home.sql("SELECT record_id, prediction FROM forecasts", NAME))
    right = sum(said[record] == label for record, label in gold.items())
    agreed = sum(gold[record] == label for record, label in sample)
    assert home.sql(
        "SELECT rows, gps_agrees, value FROM gold_scores WHERE (gold_set, metric) = ('sample', 'accuracy')",
        NAME,
    ) == [(12, agreed, pytest.approx(right / 12))]
    assert home.sql("FROM scores", NAME) == before


def test_new_routes_are_scored_as_a_build_would_and_a_renamed_sealed_one_is_left_out(
    sealed, tmp_path
):
    data = sealed.root / "data/simulated-streets"
    header, *lines = (data / "tracks.csv").read_text().splitlines(keepends=True)
    kept = [
        line.replace("route-070", "other")
        for line in lines
        if line[:9] in ("route-055", "route-070")
    ]
    (file := tmp_path / "new.csv").write_text("".join([header, *kept]))
    done = sealed.run("score", NAME, file, "--frames", data / "frames.zip")
    scored = {
        row["record_id"]: float(row["p_stop"]) for row in csv.DictReader(done.stdout.splitlines())
    }
    built = sealed.sql(
        "SELECT record_id, p_stop FROM forecasts WHERE record_id ^@ 'route-055'", NAME
    )
    assert scored == pytest.approx(dict(built), abs=1e-5)
    assert "that are sealed" in done.stderr
    assert "forecast from telemetry" in sealed.run("score", NAME, file).stderr


def test_a_longer_copy_of_a_training_route_is_not_new_to_the_promoted_model(released, home):
    shutil.copytree(released.root, home.root, dirs_exist_ok=True)
    home.run("promote", NAME, "--reason", "It passed its test")
    tracks = home.root / "data/simulated-streets/tracks.csv"
    fixes = [line.split(",") for line in tracks.read_text().splitlines()]
    first, second = (
        [fix for fix in fixes if fix[0] == name] for name in ("route-001", "route-002")
    )
    longer = [["long", *fix[1:]] for fix in (*first, *second)]
    new = [
        ["new", fix[1].replace("2024", "2025"), str(float(fix[2]) + 0.01), fix[3]] for fix in first
    ]
    tracks.write_text("".join(",".join(fix) + "\n" for fix in (*fixes, *longer, *new)))
    query = "SELECT DISTINCT split_part(record_id, '@', 1) FROM promoted_predictions"
    assert home.step("in_use", NAME)(query) == [("new",)]
