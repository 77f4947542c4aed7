import csv
import io

import pytest
from dagster import AssetKey

from assets.factory import study_assets
from assets.site import ADDRESS_VARIABLE
from assets.studies import plan
from tests.homes import CITY, FINISHED, QUICK, TestHome, crashes
from warehouse.steps import Blocked
from warehouse.store import Store

SCRIPT = "<script>alert(1)</script>"


def build(home, stages):
    """The steps of these stages, and all that can then be published, without Dagster."""
    store = Store(home, "city", custody=True)
    for step in plan(home, "city").steps:
        if step.stage in (*stages, "publishing") and not store.outdated_parent(step):
            store.build(step)


@pytest.fixture
def report(browser):
    """Opens a home's report from its file, with every fold open, and allows it no other request."""
    page, strays = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("console", lambda message: strays.append(message.text))
    page.on("request", lambda r: r.url.endswith("/site/index.html") or strays.append(r.url))

    def visit(home):
        page.goto((home.site("city") / "index.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        for link in page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))"):
            assert (
                page.locator(link).count()
                if link[0] == "#"
                else (home.site("city") / link).exists()
            )
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        return page

    yield visit
    page.close()
    assert [stray for stray in strays if not stray.startswith("data:")] == []


def test_the_figures_are_the_tables(built_once, report):
    home = TestHome(built_once)
    page = report(home)
    scores = home.sql(
        "SELECT part, metric, value, low, high, baseline FROM scores WHERE model = 'selected'"
    )
    assert page.locator("[data-score]").count() == len(scores) > 0
    for part, metric, *figures in scores:
        shown = page.inner_text(f'[data-score="main {part} {metric}"]')
        assert all(f"{figure:.3f}" in shown for figure in figures if figure is not None)
    for quantity, value, valid in home.sql("SELECT quantity, value, valid FROM bounds"):
        shown = page.inner_text(f'[data-bound="main {quantity}"]')
        assert float(shown) == round(value, 3) if valid else shown.startswith("not quoted")
    for label, answer, rows in home.sql(
        "SELECT label, prediction, rows FROM confusion WHERE model = 'selected' AND optimistic"
    ):
        assert page.inner_text(f'[data-confusion="main {label} {answer}"]') == f"{rows:,}"
    assert "written down before the first search" in page.inner_text("#leaderboard-main")
    verdict = page.inner_text("#verdict")
    assert f"{len(home.sealed())} records" in verdict
    assert "No, it is sealed" in verdict
    assert "partial" not in verdict
    assert "likeliest" not in page.inner_text("#calibration-main"), (
        "with two classes, it is the focus's"
    )
    assert "Cross-validation" in page.inner_text("#glossary")
    assert page.locator('a[href="main/what-if.html"]').count() == 1
    assert CITY["licence"] in page.inner_text("#licence")


def test_dagster_links_to_the_served_report(home, monkeypatch):
    home.write_study()
    monkeypatch.setenv(ADDRESS_VARIABLE, "http://127.0.0.1:81")
    site = AssetKey(["city", "site"])
    [asset] = [one for one in study_assets("city", plan(home, "city").steps) if one.key == site]
    assert asset.metadata_by_key[site]["report"].url == "http://127.0.0.1:81/studies/city/"


# Dagster cannot close its own event loop while Playwright's runs in the same thread.
@pytest.mark.filterwarnings("ignore:coroutine .*shutdown_asyncgens")
def test_every_opening_is_shown_and_a_retrained_model_inherits_none(built, report):
    built.run("open-holdout", "city", FINISHED)
    assert "holdout, opening 1" in report(built).inner_text("#verdict")
    changed = {"features": ["light", "speed"], "models": QUICK | {"abstain": {"share": 0.2}}}
    changed["models"] |= {"metric": "roc_auc"}
    built.amend("city", experiments={"main": changed})
    build(built, ["model"])
    page = report(built)
    assert "has no holdout score" in page.inner_text("#verdict")
    assert page.locator('[data-score*="holdout"]').count() == 0
    leaderboard = page.inner_text("#leaderboard-main")
    assert "has changed since" in leaderboard
    assert "before the first search" not in leaderboard
    built.run("open-holdout", "city", FINISHED, "--opening", 2, "--reason", SCRIPT)
    page = report(built)
    assert "Yes, 2 times" in page.inner_text("#verdict")
    assert "Holdout, opening 2" in page.inner_text("#scores-main")
    assert SCRIPT in page.inner_text("#holdout")
    assert page.inner_text("#holdout").count("Not the current score") == 1


def test_a_build_that_stops_early_reports_what_it_has(home, report):
    leaky = {"main": {"features": ["light", "victims"], "models": QUICK}}
    home.write_city(experiments=leaky, split={"strategy": "none"}, date=None)
    build(home, [])
    assert "Not audited yet" in report(home).inner_text("#verdict")
    build(home, ["records", "audits"])
    with pytest.raises(Blocked):
        home.step("main/clearance")
    verdict = report(home).inner_text("#verdict")
    for words in ("Not measured yet", "stopped by victims", "There is no holdout", "is partial"):
        assert words in verdict


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Markup for names, an accepted leak, later records, and a shipped model that is not trees."""
    home = TestHome(tmp_path_factory.mktemp("awkward"))
    rows = [row for year in (2020, 2021, 2022) for row in crashes(year, 400)]
    for row in rows:
        row[SCRIPT] = row.pop("light").replace("night", SCRIPT)
        row["outcome"] = row["outcome"].replace("injury", "<img src=x>")
    home.write_rows("all.csv", rows)
    periods = {"train": ["2020-01-01", "2020-12-31"], "holdout": ["2021-01-01", "2021-12-31"]}
    rivals = {"families": ["logistic", "lightgbm"], "prefer": "logistic", "ablation": True}
    home.write_study(
        description=SCRIPT,
        licence=SCRIPT,
        columns={SCRIPT: "category", "speed": "integer", "victims": "integer", "day": "date"},
        target={"column": "outcome", "classes": ["none", "<img src=x>"]},
        split={"strategy": "dates", **periods},
        accepted_leaks={"victims": "The caller counts them"},
        experiments={
            "main": {"features": {"place": [SCRIPT], SCRIPT: ["speed"]}, "models": QUICK | rivals},
            "leaky": {"features": ["victims"], "models": QUICK | {"families": ["logistic"]}},
        },
    )
    build(home, ["records", "audits", "model", "exports"])
    return home


def test_markup_in_names_and_values_shows_as_text(awkward, report):
    page = report(awkward)
    assert page.locator("script, img[src=x]").count() == 0
    for section in ("h1", "#explanations-main", "#ablation-main", "#licence"):
        assert SCRIPT in page.inner_text(section)
    assert "<img src=x>" in page.inner_text("#calibration-main")


def test_what_qualifies_a_result_is_said_beside_it(awkward, report):
    page = report(awkward)
    [(difference,)] = awkward.sql("SELECT difference FROM browser_model")
    assert f"differs by {difference:+.4f}" in page.inner_text("#explanations-main")
    assert "how agencies report, not road risk" in page.inner_text("#explanations-main")
    for section in ("#limits", "#scores-leaky"):
        assert "The caller counts them" in page.inner_text(section)
    assert "has no explanations" in page.inner_text("#experiment-leaky")


def test_queued_and_later_records_have_reasons_and_sealed_ones_none(awkward):
    def ids(query):
        return {record for (record,) in awkward.sql(f"SELECT record_id {query}")}

    queued = ids("FROM review_queue WHERE experiment = 'main'")
    later = ids("FROM later_predictions")
    assert queued - later == ids("FROM reasons WHERE source = 'review_queue'") != set()
    assert later == ids("FROM reasons WHERE source = 'later'") != set()
    assert not ids("FROM reasons") & awkward.sealed()


def test_scoring_gives_the_stored_reasons_after_the_fixed_columns(awkward):
    result = awkward.run("score", "city", awkward.root / "data" / "all.csv")
    last = list(csv.DictReader(io.StringIO(result.stdout)))[-1]
    stored = awkward.sql(
        f"""SELECT format('{{}}: {{}} ({{:+.2f}})', field, value, contribution) FROM reasons
        WHERE record_id = '{last["record_id"]}' ORDER BY rank"""
    )
    assert list(last)[-2:] == ["needs_review", "reasons"]
    assert last["reasons"] == "; ".join(line for (line,) in stored)
    assert "best LightGBM" in result.stderr
