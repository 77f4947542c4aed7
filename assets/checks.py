"""Checking the stored readings, and scoring them on the tuning cases."""

from functools import partial

import pyarrow as pa

from assets.readings import load_model
from assets.records import load_examples
from roadproof.errors import RoadproofError
from roadproof.narratives.reading import Reading
from roadproof.records.labels import DEVELOPMENT
from roadproof.scope import Scope
from roadproof.sql import identifier
from roadproof.study.narratives import NarrativeStudy
from roadproof.tables import table_of
from warehouse.steps import Step
from warehouse.work import Work

_MODULES = {
    "local": "roadproof.narratives.local.reader",
    "claude": "roadproof.narratives.claude.reader",
}


def checks_step(study: NarrativeStudy, name: str, readings: Step) -> Step:
    """Apart from the readings, so changing a rule pays for no answer again."""
    experiment = study.experiments[name]
    return Step(
        f"{name}/checks",
        "model",
        "One row per rule: how often it ran, fired, fixed an answer and spoiled one.",
        partial(
            _checks,
            experiment=name,
            about={
                "family": experiment.reader,
                "fields": [study.text],
                "configurations": readings.run.keywords["settings"].configurations,
                "disabled": experiment.disabled_rules,
            },
            share=experiment.review_share,
            scope=Scope.sample(study.weight),
        ),
        {"readings": readings},
        load=partial(load_model, claude=experiment.claude),
        claims={"dead_rule": "every_rule_runs", "harmful_rule": "no_rule_does_harm"},
        kinds=("python",),
    )


def model_step(study: NarrativeStudy, name: str, examples: Step, checks: Step, rule: Step) -> Step:
    """It waits for the campaign's `rule`, so no score exists before that is written down."""
    experiment = study.experiments[name]
    return Step(
        f"{name}/model",
        "model",
        "The reader with its checks. One row per score on the tuning cases, against the sheet.",
        partial(_model, experiment=name, seed=study.seed),
        {"examples": examples, "checks": checks, "rule": rule},
        modules=(
            "roadproof.narratives.model",
            "roadproof.narratives.sheet",
            _MODULES[experiment.reader],
        ),
        load=checks.load,
        claims={"no_skill": "beats_the_baseline"},
        kinds=("python",),
    )


def _checks(
    work: Work, experiment: str, about: dict[str, object], share: float, scope: Scope
) -> None:
    from roadproof.narratives.checks import RuleAudit, audit_rules
    from roadproof.narratives.model import Checker

    rows = work.read("FROM readings.kept.readings")
    texts, labels = rows["text"].to_pylist(), rows["label"].to_pylist()
    readings = [Reading.model_validate_json(one) for one in rows["reading"].to_pylist()]
    checker = Checker.model_validate(about | {"shares": []})
    taught = f"SELECT label, count(*) FROM readings.kept.readings WHERE {DEVELOPMENT} GROUP BY ALL"
    counts = dict(work.con.execute(taught).fetchall())
    sizes = [counts.get(name, 0) + 0.5 for name in checker.configurations]
    checker = checker.model_copy(update={"shares": [size / sum(sizes) for size in sizes]})
    checker = checker.flagging(share, texts, readings)
    checked = checker.check(texts, readings)
    audit, findings = audit_rules(checked, labels)
    work.write("rule_audit", table_of(RuleAudit, audit), experiment=experiment, **scope.columns)
    work.report(scope.findings(findings), experiment=experiment)
    after = {
        "reading": pa.array([one.reading.model_dump_json() for one in checked], pa.string()),
        "flags": pa.array(
            [one.reasons * one.needs_review for one in checked], pa.list_(pa.string())
        ),
    }
    work.write(
        "kept.checked", pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | after)
    )
    work.keep_files(work.files("readings") | checker.to_files())


def _model(work: Work, experiment: str, seed: int) -> None:
    import numpy as np

    from roadproof.evaluation.judging import Entrant, judge, judged_alike
    from roadproof.evaluation.validation import Shipped, plots_of, skill
    from roadproof.metrics.shares import LabelShare, label_shares
    from roadproof.models.model import baselines
    from roadproof.narratives.checks import Checked
    from roadproof.narratives.model import Checker

    files, examples = work.files("checks"), load_examples(work)
    checker = Checker.from_files(files)
    found = work.read(
        f"""SELECT read.reading, len(read.flags) > 0 AS flagged, read.shown
        FROM (SELECT *, row_number() OVER () AS position FROM examples.kept.examples) AS example
        JOIN checks.kept.checked AS read USING (record_id, label)
        WHERE read.text = coalesce(example.fields.{identifier(checker.fields[0])}, '')
        ORDER BY position"""
    )
    periods = examples.validation.any()
    tuning = np.flatnonzero((examples.validation | ~periods) & ~found["shown"].to_numpy())
    if not len(tuning):
        raise RoadproofError(
            f"{experiment}: every labelled case is an example. Lower `claude.examples`."
        )
    cases = examples.take(tuning)
    checked = [
        Checked(Reading.model_validate_json(row["reading"]), row["flagged"], (), ())
        for row in found.to_pylist()
    ]
    if examples.weight is not None:
        unshown = np.flatnonzero(~examples.validation & ~found["shown"].to_numpy())
        checker = checker.for_population(examples, checked, unshown)
        shares = label_shares(examples.y, examples.classes, examples.cluster, examples.weight)
        work.write("label_shares", table_of(LabelShare, shares), experiment=experiment)
    selected = checker.prediction([checked[at] for at in tuning])
    made = {"selected": selected, **baselines(checker.shares, len(cases), seed)}
    judged = judged_alike(cases, made)
    entrants = {Entrant(n, "validation", n == "selected"): one for n, one in judged.items()}
    tables = judge(entrants, seed)
    work.write_all(tables, experiment=experiment)
    work.write(
        "kept.predictions",
        judged["selected"].identified(cases.record_id, made["selected"].abstained),
    )
    work.keep_files(files | checker.to_files())
    about = Shipped(
        checker.family,
        "accuracy",
        f"The study chose the {checker.family} reader.",
        len(examples) if checker.family == "local" else sum(found["shown"].to_pylist()),
        "validation records" if periods else "tuning cases",
    )
    work.write("models", table_of(Shipped, [about]), experiment=experiment)
    work.report(skill(judged["selected"], judged["majority"], seed), experiment=experiment)
    for name, figure in plots_of(tables, "accuracy", cases.classes[cases.focus]).items():
        work.plot(name, figure)
