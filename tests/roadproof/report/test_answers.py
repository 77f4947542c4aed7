import datetime
import re
from types import SimpleNamespace

import pyarrow as pa
import pytest

from roadproof.evaluation.wording import metric_meaning
from roadproof.findings import Finding
from roadproof.metrics.names import METRICS
from roadproof.report.answers import model_answer, seal_answer
from roadproof.report.label import Span, label_answer
from roadproof.report.narratives import sheet_answer
from roadproof.report.results import Results
from roadproof.report.routes import route_site
from roadproof.report.table import table_site
from roadproof.study.loading import parse_study

AUDITS = ["leaks", "reporter", "missingness", "duplicates", "drift"]
MODELS = [
    {"experiment": "main", "family": "lightgbm", "validated_by": "cross-validation"}
    | {"primary_metric": "average_precision"}
]


def results(codes=None, **tables):
    steps = {
        step: SimpleNamespace(findings=[Finding(c, "warning", "x", f"<{c}>", "") for c in found])
        for step, found in (codes or {}).items()
    }
    return Results("city", {k: pa.Table.from_pylist(v) for k, v in tables.items()}.get, steps)


def scores(part, low=0.3, opening=None, seen=None, reason=None):
    shared = {"experiment": "main", "part": part, "opening": opening, "seen": seen, "rows": 900}
    shared |= {"optimistic": part == "validation", "valid": not reason, "reason": reason}
    return [
        shared | {"model": model, "metric": metric} | figures
        for metric, base in {"average_precision": 0.1, "accuracy": 0.9}.items()
        for model, figures in {
            "selected": {"value": 0.4321, "low": low, "high": 0.5, "baseline": base},
            "majority": {"value": base, "low": base, "high": base, "baseline": base},
        }.items()
    ]


@pytest.mark.parametrize(
    ("rows", "codes", "tone", "words"),
    [
        (scores("validation"), {}, "caution", "cross-validation (optimistic)"),
        (scores("validation"), {"main/model": ["no_skill"]}, "bad", "Not shown to beat"),
        (scores("holdout", opening=1), {}, "good", "holdout, opening 1"),
        (scores("holdout", opening=1, low=0.05), {}, "bad", "Not shown to beat"),
        (scores("holdout", opening=2), {}, "caution", "holdout, opening 2"),
        (scores("holdout", opening=3, seen=True), {}, "caution", "opening 3, seen"),
        (scores("holdout", opening=1), {"split": ["holdout_seen"]}, "caution", "used holdout"),
        (scores("holdout", opening=1), {"main/clearance": ["accepted_leak"]}, "caution", "<accep"),
    ],
)
def test_a_model_is_called_good_only_on_a_first_look_at_an_unseen_holdout(rows, codes, tone, words):
    answer = model_answer(results(codes, models=MODELS, scores=rows), "main")
    text = " ".join([answer.headline, *answer.evidence])
    assert answer.tone == tone
    assert words in text
    assert "base rate 0.100" in text
    assert "43.2%, against 90.0%" in text


def test_a_verdict_that_the_quoted_range_does_not_bear_out_says_what_it_rests_on():
    def told(low):
        found = results(models=MODELS, scores=scores("validation", low))
        return " ".join(model_answer(found, "main").evidence)

    assert "Compared record by record" in told(0.05)
    assert "Compared record by record" not in told(0.3)


def test_an_invalid_score_is_never_quoted():
    answer = model_answer(results(models=MODELS, scores=scores("validation", reason="few")), "main")
    assert "not quoted: few" in answer.evidence[0]
    assert "43" not in repr(answer)


def test_a_retrained_model_is_said_to_have_no_holdout_score():
    opening = {"round": 1, "opening": 1, "at": datetime.datetime(2024, 5, 1), "finished": True}
    seal = [{"state": "opened", "holdout_rows": 40, "round": 1, "seals": None}]
    answer = seal_answer(
        results(seal=seal, openings=[opening], models=MODELS, scores=scores("validation"))
    )
    assert (answer.tone, answer.headline) == ("caution", "Yes, once")
    assert "has no holdout score" in answer.evidence[-1]
    died = seal_answer(results(seal=seal, openings=[opening | {"finished": False}], models=MODELS))
    assert "stopped before it stored any score" in died.evidence[-1]


def test_a_sealed_holdout_that_was_visible_before_is_not_called_clean():
    seal = [{"state": "sealed", "holdout_rows": 40, "round": 1, "seals": None}]
    answer = seal_answer(results({"split": ["holdout_seen"]}, seal=seal))
    assert (answer.tone, answer.evidence[-1]) == ("caution", "<holdout_seen>")


@pytest.mark.parametrize(
    ("spans", "tone"),
    [([("A", 2021)], "good"), ([("A", 2019)], "bad"), ([("A", 2021), ("B", 2021)], "bad")],
)
def test_a_fault_in_the_label_counts_only_inside_the_records_used(spans, tone):
    change = {"feed": "A", "first_day": datetime.date(2020, 10, 1), "change": "3 vanishes"}
    change |= {"last_day": datetime.date(2022, 1, 31)}
    codes = dict.fromkeys(AUDITS, ()) | {"reporter": ["label_tracks_feed", "label_scale_change"]}
    used = [
        Span(feed, datetime.date(year, 1, 1), datetime.date(2022, 1, 1)) for feed, year in spans
    ]
    study = SimpleNamespace(feed="feed", date="day")
    assert label_answer(study, results(codes, feed_windows=[change]), used).tone == tone


@pytest.mark.parametrize(
    ("compared", "reason", "tone"),
    [(9, "needs_review", "good"), (9, "sheet_disputed", "caution"), (0, "needs_review", "caution")],
)
def test_a_sheet_is_not_sound_while_any_column_is_disputed_or_none_was_checked(
    compared, reason, tone
):
    found = results(
        sheet_audit=[{"call": "configuration", "compared": compared, "disputed": 0}],
        review_queue=[{"reason": reason, "status": "pending"}],
    )
    assert sheet_answer(SimpleNamespace(labelled=True, weight=None), found).tone == tone


def test_every_metric_can_be_explained():
    assert len({metric_meaning(metric, "fatal") for metric in METRICS}) == len(METRICS)


def section(site, name):
    html = re.search(f'<section id="{name}">(.*?)</section>', site["index.html"].decode(), re.S)
    return " ".join(html[1].split())


def audited(last_day, feeds, findings=()):
    study = parse_study(
        """{source: {files: [x]}, columns: {light: category}, date: day, feed: force,
        target: outcome, experiments: {main: {features: [light]}}}"""
    )
    window = {"first_day": datetime.date(2022, 1, 1), "last_day": last_day, "change": None}
    found = results(
        feed_windows=[window | {"feed": feed} for feed in feeds],
        label_by_feed=[{"feed": feed} for feed in feeds],
        drift=[{"column": "light"}] * (last_day.month > 1),
    )
    for name in AUDITS:
        found.steps[name] = SimpleNamespace(findings=findings, plots={}, notes={})
    return table_site(study, found, [])


def test_an_audit_with_nothing_to_compare_is_not_said_to_have_found_no_fault():
    narrow = audited(datetime.date(2022, 1, 31), "A")
    assert section(narrow, "audits").count("Not tested") == 2
    for what in ("agencies", "periods"):
        assert f"so {what} were not compared" in section(narrow, "verdict")
    wide = audited(datetime.date(2022, 6, 30), "AB")
    assert "Not tested" not in section(wide, "audits")
    assert "not compared" not in section(wide, "verdict")


def test_a_findings_keys_are_set_as_code_and_stay_text():
    finding = Finding("code", "warning", "x", "A lone ` stays.", "Set `<b>`.")
    shown = section(audited(datetime.date(2022, 1, 31), "A", [finding]), "audits")
    assert "Set <code>&lt;b&gt;</code>." in shown
    assert "A lone ` stays." in shown


@pytest.mark.parametrize(("clock", "newest"), [("unix", True), ("undated", False)])
def test_a_routes_report_is_true_of_its_clock_its_frames_and_its_audits(clock, newest):
    study = parse_study(f"{{kind: routes, source: {{files: [x]}}, track: {{clock: {clock}}}}}")
    found = results(
        {"causal_audit": []},
        seal=[{"state": "sealed", "holdout_rows": 40, "round": 1, "seals": None}],
        split_summary=[{"part": "train", "rows": 90}],
        retrieval=[
            {"experiment": "main", "part": "validation", "optimistic": True, "sought": "turns"}
            | {"recall": 0.8, "events": 1, "share": 0.1, "watched_s": 60, "footage_s": 600}
        ],
    )
    site = route_site(study, found)
    verdict, holdout = section(site, "verdict"), section(site, "holdout")
    assert ("newest" in holdout) == newest
    assert "read them, but report only counts" in holdout
    assert not [words for words in ("No audit", "frame") if words in verdict + holdout]
    assert "too few validation routes" in verdict
    assert "80% of 1 turn<" in section(site, "footage")
