import datetime
from types import SimpleNamespace

import pyarrow as pa
import pytest

from roadproof.findings import Finding
from roadproof.report.answers import model_answer, seal_answer
from roadproof.report.label import Span, label_answer
from roadproof.report.narratives import sheet_answer
from roadproof.report.results import Results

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
