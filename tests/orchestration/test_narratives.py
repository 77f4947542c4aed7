import csv
import json

import pytest
import yaml

from roadproof.narratives.claude.masking import mask
from roadproof.simulate.claims import write_claims
from roadproof.study.loading import load_study
from tests.fake_claude import KEY, FakeClaude, Fault, Reply, answer_from
from tests.homes import CHECKOUT, FINISHED
from tests.reviewing import web

ROWS = 200
STUDY = yaml.safe_load((CHECKOUT / "orchestration/demo_studies/simulated-claims.yaml").read_text())
STUDY["split"]["holdout"] = 40


@pytest.fixture
def truth(home):
    home.studies.mkdir(parents=True)
    home.studies.joinpath("claims.yaml").write_text(yaml.safe_dump(STUDY, sort_keys=False))
    return write_claims(home.root / "data/simulated-claims", ROWS)


def texts(truth):
    with truth.claims.open(encoding="utf-8", newline="") as stream:
        return {row["claim_id"]: row["narrative"] for row in csv.DictReader(stream)}


def tally(home):
    [counts] = home.sql("SELECT drawn, pending, unplaceable, sealed FROM diagram_tally", "claims")
    assert sum(counts) == ROWS
    return dict(zip(("drawn", "pending", "unplaceable", "sealed"), counts, strict=True))


def stack_of(page, home, record):
    page.goto((home.results("claims") / "site/diagrams.html").as_uri())
    return page.locator(f"[data-stack][data-records*='{record}']")


def test_a_changed_call_reaches_the_diagram_and_the_appendix(home, truth, browser):
    home.run("build")
    sheet, sealed = truth.claims.read_bytes(), home.sealed("claims")
    secrets = [
        text[:60] for record, text in texts(truth).items() if record in sealed and len(text) > 90
    ]
    assert (tally(home)["sealed"], home.exposed(secrets)) == (len(sealed), [])
    queued = {r for (r,) in home.sql("SELECT record_id FROM review_queue", "claims")}
    planted = {e.claim_id for e in truth.errors if e.column == "configuration"} - sealed
    assert len(planted & queued) >= 0.9 * len(planted) > 0
    assert all((first in sealed) == (second in sealed) for first, second in truth.repeats)

    twice = {record for pair in truth.repeats for record in pair}
    record = next(
        e.claim_id
        for e in truth.errors
        if e.claim_id in planted - twice
        and e.true == "rear_end"
        and truth.intersections[e.claim_id]
        and truth.readings[e.claim_id].vehicles[0].direction.value
    )
    page = browser.new_page()
    assert stack_of(page, home, record).count() == 0, "a pending crash is not drawn"
    with web(home) as address:
        page.add_init_script("localStorage.setItem('roadproof.reviewer', 'Ana')")
        page.goto(f"{address}/review/claims/")
        page.goto(f"{address}/review/claims/case?id={record}")
        page.get_by_label("configuration").select_option("rear_end")
        page.locator("mark").first.click()
        page.get_by_label("Why").fill("The sheet is <b>wrong</b>")
        with page.expect_navigation():
            page.keyboard.press("Enter")
    before = tally(home)
    assert "built claims/main/" not in home.run("build").output, "a decision retrains nothing"
    assert tally(home) == before | {"drawn": before["drawn"] + 1, "pending": before["pending"] - 1}
    assert stack_of(page, home, record).first.get_attribute("data-configuration") == "rear_end"
    page.goto((home.results("claims") / "site/index.html").as_uri())
    appendix = page.locator("#appendix").inner_text()
    assert record in appendix
    assert "The sheet is <b>wrong</b>" in appendix
    query = """SELECT round((fixed.value - given.value) * rows), corrected
        FROM corrected_scores AS fixed JOIN scores AS given USING (part, metric, rows)
        WHERE metric = 'accuracy' AND model = 'selected'"""
    assert home.sql(query, "claims") == [(1, 1)]
    [(errors, caught)] = home.sql("SELECT errors, caught FROM review_flag", "claims")
    told = page.locator("body").inner_text()
    assert f"catches {caught} of its {errors} errors against the sheet as given" in told
    assert f"of {errors - 1} against the corrected labels" in told
    assert truth.claims.read_bytes() == sheet

    home.run("open-holdout", "claims", FINISHED)
    assert (tally(home)["sealed"], home.exposed(secrets)) == (len(sealed), [])
    page.reload()
    assert "IV.direction" in page.get_by_label("The sheet's other calls").inner_text()
    home.run("open-holdout", "claims", FINISHED, "--release")
    assert tally(home)["sealed"] == 0
    assert sealed & {r for (r,) in home.sql("SELECT record_id FROM review_queue", "claims")}
    assert "Verified" in home.run("verify", "claims").output


def test_a_campaign_logs_its_experiments_and_stops_by_its_rule(home, truth):
    rule = {"target": 0.9, "max_gap": 0.0001, "confirms": 2}
    home.amend("claims", campaign=rule)
    home.run("build")
    home.run("open-holdout", "claims", FINISHED)
    home.amend(
        "claims",
        experiments={"main": {"filter": "label <> 'single_vehicle'"}},
        glossary={"R/E": "head on"},
    )
    home.run("build")
    [_, (changed, fixed, broke)] = home.sql(
        "SELECT changed, fixed, broke FROM screenings", "claims"
    )
    assert "glossary" in changed
    now = """SELECT count(*) FILTER (read = label), count(*) FILTER (read <> label)
        FROM (SELECT *, json_extract_string(reading, '$.configuration.value') AS read FROM cases)
        SEMI JOIN screening_flips USING (record_id)"""
    assert (home.sql(now, "claims"), fixed != broke) == ([(fixed, broke)], True)
    assert home.sql("SELECT sum(fixed), sum(broke) FROM screening_classes", "claims") == [
        (fixed, broke)
    ]
    home.run("open-holdout", "claims", FINISHED, "--opening", 2, "--reason", "A new glossary")
    assert home.sql("SELECT stopped FROM confirms", "claims") == [(False,), (True,)]

    home.amend(
        "claims", experiments={"main": {"review_share": 0.2}}, campaign=rule | {"max_gap": 0.5}
    )
    assert "cannot change after it" in home.run("build", fails=True).output
    home.amend("claims", campaign=rule)
    home.run("build")
    third = home.run(
        "open-holdout", "claims", FINISHED, "--opening", 3, "--reason", "Again", fails=True
    )
    assert "stopping rule of claims tripped at confirm 2" in third.output
    assert len(home.events("opened", name="claims")) == 2


def test_a_draft_without_labels_still_gets_readings_a_queue_and_diagrams(home, truth):
    home.run("new", "bare", "--from", truth.claims, "--text", "narrative")
    home.run("build", "bare")
    [(drawn, pending, sealed)] = home.sql(
        "SELECT drawn, pending, sealed FROM diagram_tally", "bare"
    )
    assert (drawn > ROWS / 2, pending > 0, sealed) == (True, True, 0)
    read = dict(
        home.sql("SELECT record_id, configuration FROM crashes WHERE status = 'drawn'", "bare")
    )
    right = [truth.readings[record].configuration.value == name for record, name in read.items()]
    assert sum(right) > 0.9 * len(right)
    assert home.sql("FROM scores", "bare") == []
    report = (home.results("bare") / "site/index.html").read_text(encoding="utf-8")
    assert "Nothing is scored" in report
    assert "s IV.direction in" in report, "the sheet's other columns are still audited"
    assert not [told for told in ("All its scores", "bounds and fitting") if told in report]
    assert "p_rear_end" in home.run("score", "bare", truth.claims).stdout


def test_a_draft_keeps_the_usual_classes_that_its_sheet_happens_to_lack(home, truth):
    with truth.claims.open(encoding="utf-8", newline="") as stream:
        rows = [row | {"Bicyclist involved": "no"} for row in csv.DictReader(stream)]
    sheet = home.write_rows("few.csv", [r for r in rows if r["configuration"] != "head_on"])
    home.run("new", "few", "--from", sheet, "--text", "narrative", "--target", "configuration")
    study = load_study(home.study_file("few"))
    assert "head_on" in study.target.classes
    assert study.sheet["cyclist"] == "Bicyclist involved"


def test_coded_columns_are_read_by_their_meaning_and_left_out_rows_are_counted(home, truth):
    with truth.claims.open(encoding="utf-8", newline="") as stream:
        rows = [row | {"severity": "f", "walker": "2"} for row in csv.DictReader(stream)][:40]
    home.write_rows("coded.csv", rows)
    study = {
        "kind": "narratives",
        "source": {"files": ["data/coded.csv"]},
        "columns": {
            "claim_id": "text",
            "severity": {"type": "category", "codes": {"F": "Fatal"}},
            "walker": {"type": "category", "codes": {"1": "Yes", "2": "No"}},
        },
        "text": "narrative",
        "severity": "severity",
        "sheet": {"pedestrian": "walker"},
        "population": "claim_id NOT LIKE '%0'",
    }
    home.studies.joinpath("claims.yaml").write_text(yaml.safe_dump(study))
    home.run("build")
    site = home.results("claims") / "site"
    with (site / "crashes.csv").open(encoding="utf-8") as stream:
        assert {row["severity"] for row in csv.DictReader(stream)} == {"Fatal"}
    assert home.sql("SELECT DISTINCT pedestrian FROM crashes", "claims") == [(False,)]
    assert "leaves out 4 rows outside" in (site / "index.html").read_text(encoding="utf-8")


def test_claude_gets_no_sealed_case_before_the_opening_and_is_paid_once(home, truth, monkeypatch):
    cases = {mask(text).text: record for record, text in texts(truth).items()}
    down = True

    def respond(sent):
        record = next(record for text, record in cases.items() if text in sent)
        if record == refused:
            return Reply(stop_reason="refusal")
        return Fault(529) if down and record == lost else answer_from(truth.readings[record])

    claude = {"longest_wait": 0.01, "examples": 6}
    home.amend("claims", experiments={"main": {"reader": "claude", "claude": claude}})
    home.step("split", "claims")
    sealed = home.sealed("claims")
    refused, lost = [record for record in cases.values() if record not in sealed][-2:]
    with FakeClaude(respond) as server:
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        assert "1 of 160 narratives have no answer" in home.run("build", fails=True).output
        down = False
        home.run("build")
        sent = json.dumps(server.bodies, ensure_ascii=False)
        assert not [
            t
            for t, r in cases.items()
            if r in sealed and json.dumps(t, ensure_ascii=False)[1:-1] in sent
        ]
        assert "555-01" not in sent
        assert (refused,) in home.sql(
            "SELECT record_id FROM review_queue WHERE reason = 'needs_review'", "claims"
        )
        assert home.sql("SELECT DISTINCT rows < 160 FROM scores", "claims") == [(True,)], (
            "examples are not scored"
        )

        home.amend(
            "claims",
            experiments={
                "main": {"reader": "claude", "claude": claude, "disabled_rules": ["vehicle_count"]}
            },
        )
        assert "readings" not in home.run("build", "--until", "model").output
        home.run("open-holdout", "claims", FINISHED)
        assert len(server.paid) == len(set(server.paid)) == len(cases)
