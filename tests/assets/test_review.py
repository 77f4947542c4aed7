import shutil

from assets.studies import plan
from warehouse.decisions import Decisions
from warehouse.store import Store

DECIDED = "SELECT record_id, reason, status FROM review_queue WHERE status <> 'pending' ORDER BY 3"


def decide(home, record, value):
    return Decisions(home, "city").decide(
        record, {"label": value}, {"label": "none"}, why="Read", by="Ana", saw="{}", after=0
    )


def rebuild(home, during=lambda step: None):
    """The steps that ran."""
    store, ran = Store(home, "city", custody=True), set()
    for step in plan(home, "city").steps:
        if step.stage != "holdout" and not store.build(step).reused:
            ran.add(step.name)
        during(step.name)
    return ran


def test_decisions_set_the_status_and_rerun_no_model_even_when_made_during_a_build(built):
    [(doubted, reason), *_] = built.sql("SELECT record_id, reason FROM review_queue")
    [(other,), *_] = built.sql(
        "SELECT record_id FROM records ANTI JOIN review_queue USING (record_id)"
    )
    decide(built, doubted, "none")
    ran = rebuild(built, lambda step: step == "review_queue" and decide(built, other, "injury"))
    assert ran == {"decisions", "review_queue", "site", "database"}
    assert built.sql(DECIDED) == [(doubted, reason, "accepted")]
    rebuild(built)
    assert built.sql(DECIDED) == [(doubted, reason, "accepted"), (other, "reviewed", "changed")]

    Decisions(built, "city").undo(other, why="Slip", by="Ben", after=2)
    rebuild(built)
    assert built.sql(f"FROM review_queue WHERE record_id = '{other}'") == []
    assert built.sql("SELECT action, calls['label'] FROM decision_log") == [
        ("accept", "none"),
        ("change", "injury"),
        ("undo", None),
    ]


def test_decisions_outlive_the_derived_folder(built):
    decide(built, "2020-0001", "injury")
    built.step("decisions")
    shutil.rmtree(built.root / "derived")
    assert built.step("decisions")("SELECT record_id, value FROM decisions") == [
        ("2020-0001", "injury")
    ]
