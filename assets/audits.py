"""The audits of a table study, and the gate that keeps leaks out of training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from assets.records import load_examples
from assets.selection_rule import SelectionRule, enter_rule, entered_rules
from roadproof.audits.subject import Audit, Audited
from roadproof.findings import Finding
from roadproof.records.labels import Class, focus_of
from roadproof.scope import Scope
from roadproof.study.columns import Column
from roadproof.study.schema import RESERVED
from roadproof.study.splits import group_of
from roadproof.study.table import TableStudy
from warehouse.steps import Blocked, Step
from warehouse.work import Work


@dataclass(frozen=True)
class _Subject:
    columns: dict[str, Column]
    target_columns: tuple[str, ...]
    id_columns: tuple[str, ...]
    date: str | None
    feed: str | None
    seed: int
    weight: str | None
    cluster: str | None


def audit_steps(study: TableStudy, records: Step) -> dict[str, Step]:
    """The audits of the whole study, by name."""
    keys = tuple(study.target_columns()), tuple(study.id), study.date, study.feed
    cluster = study.weight and (study.cluster or group_of(study.split))
    subject = _Subject(study.columns, *keys, study.seed, study.weight, cluster)
    caps = {
        name: (one.fields(), one.max_blanks, one.filter) for name, one in study.experiments.items()
    }

    def step(
        name: str, about: str, run: Callable[..., None], claims: dict[str, str], **more: object
    ) -> Step:
        settled = partial(run, subject=subject, **more)
        return Step(name, "audits", about, settled, {"records": records}, claims=claims)

    steps = [
        step(
            "leaks",
            "Values and columns that give the label away. They block training only as features.",
            _leaks,
            {
                "value_leak": "no_value_rules_out_the_usual_outcome",
                "value_excludes_class": "no_value_rules_out_a_rare_outcome",
                "column_leak": "no_column_states_the_label",
                "text_leak": "no_text_states_the_label",
                "strong_column": "no_column_is_suspiciously_strong",
            },
        ),
        step(
            "reporter",
            "Whether the label depends on who reported the crash, and when.",
            _reporter,
            {
                "label_tracks_feed": "feeds_label_alike",
                "label_scale_change": "label_scale_is_steady",
                "consistent_window": "no_narrower_window_is_needed",
                "blank_identifies_feed": "blanks_do_not_identify_the_feed",
                "column_identifies_feed": "columns_do_not_identify_the_feed",
            },
        ),
        step(
            "missingness",
            "Outcomes where a field is blank and where it is filled, and undocumented codes.",
            _missingness,
            {
                "blank_tracks_label": "blanks_do_not_track_the_label",
                "always_blank": "no_feature_is_always_blank",
                "uneven_blank_cap": "blank_caps_treat_classes_alike",
                "undocumented_code": "every_code_is_documented",
            },
            caps=caps,
        ),
        step(
            "duplicates",
            "One row per id that appears more than once.",
            _duplicates,
            {"repeated_ids": "ids_are_unique", "conflicting_labels": "repeats_agree_on_the_label"},
        ),
        step(
            "drift",
            "How far each column's values shift between periods.",
            _drift,
            {
                "feature_drift": "columns_are_steady",
                "code_change": "codes_are_steady",
                "label_drift": "class_shares_are_steady",
            },
        ),
        step("rates", "Outcome rates by value, month and hour, with intervals.", _rates, {}),
    ]
    return {one.name: one for one in steps}


def optimism_step(study: TableStudy, name: str, examples: Step) -> Step:
    """Compares a random split with a forward one."""
    return Step(
        f"{name}/split_optimism",
        "audits",
        "The same model under a random and a forward split of the development records.",
        partial(_optimism, experiment=name, seed=study.seed),
        {"examples": examples},
        claims={"split_optimism": "a_random_split_does_not_flatter"},
        kinds=("lightgbm",),
    )


def clearance_step(study: TableStudy, name: str, leaks: Step) -> Step:
    """Every search waits for this, so none can be launched around it, or before its rule is entered."""
    fields, modelling = study.experiments[name].fields(), study.experiments[name].models
    rule = SelectionRule(modelling.metric, modelling.prefer)
    accepted = {column: why for column, why in study.accepted_leaks.items() if column in fields}
    return Step(
        f"{name}/clearance",
        "model",
        "Stops training while a feature leaks. One row per leak that the study accepts.",
        partial(_clearance, experiment=name, fields=fields, accepted=accepted, rule=rule),
        {"leaks": leaks},
        watches=partial(entered_rules, experiment=name),
        appends=True,
        claims={"leaking_feature": "no_feature_leaks", "accepted_leak": "no_leak_is_accepted"},
    )


def store_audit(work: Work, audit: Audit, scope: Scope, **constants: str) -> None:
    """Store its tables, findings and plots, each marked with what it describes."""
    work.write_all(audit.tables, **constants, **scope.columns)
    work.report(scope.findings(audit.findings), **constants)
    for name, draw in audit.plots.items():
        work.plot(name, scope.plot(draw()))


def _audited(work: Work, subject: _Subject) -> Audited:
    classes = work.rows(Class, "records.classes")
    names = [name for name in work.con.table("records.records").columns if name not in RESERVED]
    settings = vars(replace(subject, columns={n: subject.columns.get(n, Column()) for n in names}))
    labels = tuple(one.label for one in classes)
    return Audited(work.con, "records.records", classes=labels, focus=focus_of(classes), **settings)


def _leaks(work: Work, subject: _Subject) -> None:
    from roadproof.audits.leaks import audit_leaks

    store_audit(work, audit_leaks(_audited(work, subject)), Scope.sample(subject.weight))


def _reporter(work: Work, subject: _Subject) -> None:
    from roadproof.audits.reporter import audit_reporter

    store_audit(work, audit_reporter(_audited(work, subject)), Scope.sample(subject.weight))


def _missingness(
    work: Work, subject: _Subject, caps: Mapping[str, tuple[list[str], int | None, str | None]]
) -> None:
    from roadproof.audits.missingness import audit_missingness

    store_audit(
        work, audit_missingness(_audited(work, subject), caps), Scope.sample(subject.weight)
    )


def _duplicates(work: Work, subject: _Subject) -> None:
    from roadproof.audits.duplicates import audit_duplicates

    # The report gives a row of its own to any step that states these two.
    work.notes["question"] = "Is any record there twice?"
    work.notes["method"] = "Ids are checked for repeats, and repeats for conflicting labels."
    store_audit(work, audit_duplicates(_audited(work, subject)), Scope.sample(subject.weight))


def _drift(work: Work, subject: _Subject) -> None:
    from roadproof.audits.drift import audit_drift

    store_audit(work, audit_drift(_audited(work, subject)), Scope.sample(subject.weight))


def _rates(work: Work, subject: _Subject) -> None:
    from roadproof.audits.describe import describe

    audit = describe(_audited(work, subject))
    if subject.weight:  # it holds figures of both kinds, and its columns say which
        work.write("label_shares", audit.tables.pop("label_shares"))
    store_audit(work, audit, Scope.population(subject.weight))


def _optimism(work: Work, experiment: str, seed: int) -> None:
    from roadproof.audits.optimism import audit_split_optimism

    examples = load_examples(work)
    audit = audit_split_optimism(examples, seed)
    store_audit(work, audit, Scope.sample(examples.weight), experiment=experiment)


def _clearance(
    work: Work, experiment: str, fields: list[str], accepted: dict[str, str], rule: SelectionRule
) -> None:
    leaks = {
        finding.subject: finding.message
        for finding in work.rows(Finding, "leaks.findings")
        if finding.severity == "blocking" and finding.subject in fields
    }
    if open_leaks := [name for name in leaks if name not in accepted]:
        evidence = " ".join(leaks[name] for name in open_leaks)
        raise Blocked(
            Finding(
                "leaking_feature",
                "blocking",
                ", ".join(open_leaks),
                f"Training of {experiment} is blocked by {', '.join(open_leaks)}. {evidence}",
                f"Take them out of `experiments.{experiment}.features`, or give a reason for each "
                "under `accepted_leaks`.",
            )
        )
    enter_rule(work.ledger, experiment, rule)
    work.report(
        (
            Finding(
                "accepted_leak",
                "warning",
                name,
                f"{name} is a feature although it leaks. The study's reason: {accepted[name]}",
                "Quote this reason beside every score of the experiment.",
            )
            for name in leaks
        ),
        experiment=experiment,
    )
