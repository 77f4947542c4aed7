"""Drafting a table study. The split is fixed first, and outcomes are read outside the holdout only."""

import re
from dataclasses import replace
from typing import cast

from roadproof.drafting.bench import Bench
from roadproof.drafting.draft import Draft, flow
from roadproof.drafting.keys import propose_split
from roadproof.drafting.outcomes import class_sizes
from roadproof.drafting.survey import Survey
from roadproof.errors import RoadproofError
from roadproof.records.labels import DEVELOPMENT, focus_of, label_sql, settle_classes
from roadproof.sql import identifier
from roadproof.study.columns import Column
from roadproof.study.table import TableStudy
from roadproof.words import listed

_FEWEST_OF_A_CLASS = 10
# A count of those hurt can pass the leak audit, as where every crash has at least one.
_HARM = re.compile(r"casualt|victim|injur|fatalit|killed|deaths", re.IGNORECASE)
# What is done about a crash follows from how bad it was, yet seldom so surely as to be caught.
_AFTERMATH = re.compile(
    r"(?<!un)attend(?!ant)|(?<![\W_]s)(?<!^s)towed|arrest(?![eo]r)"
    r"|ambulance|hospitali[sz]|prosecut|citation|autops|severity",
    re.IGNORECASE,
)
_PLACEHOLDER = "placeholder_feature"


def from_target(bench: Bench, target: str) -> Draft:
    """A study for a table that no preset knows."""
    survey = Survey.of(bench)
    outcome = survey.find(target)
    if survey.proposals[outcome].column.type in ("date", "datetime", "time"):
        raise RoadproofError(
            f"--target: {outcome} holds dates or times. Name the outcome's column."
        )
    draft = Draft({"source": bench.source_keys(), "target": {"column": outcome}})
    proposed = {name: one.column for name, one in survey.proposals.items()}
    columns = survey.declare(bench, draft, proposed | {outcome: Column(type="category")})
    survey.propose_keys(draft, [outcome])
    date = draft.keys.get("date")
    days = f"SELECT {identifier(date) if date else 'NULL'}::DATE AS day FROM extracted"
    draft.keys["split"] = propose_split(bench.con, days)

    # The features are chosen last, from unsealed rows, but a study needs one to be valid.
    draft.keys["columns"][_PLACEHOLDER] = {"type": "integer", "sql": "0"}
    draft.keys["experiments"] = {"main": {"features": [_PLACEHOLDER]}}
    # Before the split: without an id, these columns are no part of what a record is known by.
    for name in filter(_AFTERMATH.search, columns):
        if name not in (outcome, draft.keys.get("id"), draft.keys.get("date")):
            _known_later(draft, name)
    bench.settle_split(draft)
    _settle_target(bench, draft, outcome)
    study = cast(TableStudy, draft.study())
    del draft.keys["columns"][_PLACEHOLDER]
    _settle_features(bench, draft, study, columns)
    return draft


def _settle_target(bench: Bench, draft: Draft, outcome: str) -> None:
    name = identifier(outcome)
    [(values, rarest, counts)] = bench.con.execute(
        f"""SELECT count(*), min(n), bool_and(regexp_full_match(v, '[0-9]+')) AND bool_or(v = '0')
        FROM (SELECT {name} AS v, count(*) AS n FROM unsealed WHERE {DEVELOPMENT} GROUP BY 1)
        WHERE v IS NOT NULL"""
    ).fetchall()
    if counts and values > 2 and rarest < _FEWEST_OF_A_CLASS:
        sql = f"TRY_CAST({name} AS INTEGER) > 0"
        draft.keys["target"] = {"sql": sql, "classes": {"none": "false", "some": "true"}}
        draft.remark(("target",), f"{outcome} is taken for a count: none, or some.", confirm=True)
    sizes = class_sizes(bench, draft, outcome)
    draft.keys["target"].setdefault("classes", list(sizes))
    at = ("target", "classes")
    draft.remark(at, "To merge or name classes, write `classes: {name: [value, value]}`.")
    each = listed((f"{label!r} ({size:,})" for label, size in sizes.items()), most=None)
    told = f"The records to learn from are {each}. Remove any class that means unknown."
    draft.remark(at, told, confirm=True)

    *rarer, _ = sorted(sizes, key=sizes.__getitem__)
    scarce = [label for label in rarer if sizes[label] < _FEWEST_OF_A_CLASS]
    focus = next((label for label in rarer if label not in scarce), rarer[0])
    draft.keys["target"]["focus"] = focus
    if scarce:
        told = f"The records of {listed(map(repr, scarce))} are too few to learn or score."
        if len(merged := [label for label in sizes if label in (*scarce, focus)]) > 1:
            label = " or ".join(merged)
            classes = {label: merged} | {one: [one] for one in sizes if one not in merged}
            told += f" To merge them, write `classes: {flow(classes)}` and `focus: {flow(label)}`."
        draft.remark(at, told, confirm=True)
    why = "the rarest" if focus == rarer[0] else "the rarest with enough records"
    draft.remark(("target", "focus"), f"{focus!r}, {why}, matters most.", confirm=True)


def _settle_features(
    bench: Bench, draft: Draft, study: TableStudy, columns: dict[str, Column]
) -> None:
    told = "It seems to say what followed the crash, so it is `known: later`."
    later = {name: told for name, column in study.columns.items() if column.known == "later"}
    left_out = later | _audit(bench, draft, study, columns)
    usable = [name for name in columns if name not in left_out and not study.barred(name)]
    constant = []
    for name in usable:
        values = f"SELECT DISTINCT {identifier(name)} FROM records WHERE {DEVELOPMENT} LIMIT 2"
        if len(bench.con.execute(values).fetchall()) < 2:
            constant.append(name)
        elif columns[name].type in ("date", "datetime") and name != study.date:
            left_out[name] = "It is a second date, which may come after the crash."
        elif columns[name].type in ("integer", "number") and _HARM.search(name):
            left_out[name] = "It seems to count those hurt, which is part of the outcome."
    features = [name for name in usable if name not in (*left_out, *constant)]
    reasons = [f"Left out {name}: {why}" for name, why in left_out.items()]
    if not features:
        told = (
            "No column can be a feature: each is the target, an id, free text, constant or a leak."
        )
        raise RoadproofError(" ".join([told, *reasons]))
    draft.keys["experiments"]["main"]["features"] = features
    at = ("experiments", "main", "features")
    told = (
        "Each is known when the crash is first reported. No audit can tell, and one that is filled "
        "in later flatters the model. Remove any such, and add `known: later` to its column."
    )
    draft.remark(at, told, confirm=True, showing=features)
    for reason in reasons:
        draft.remark(at, reason, confirm=True)
    if constant:
        draft.remark(at, f"Left out, for never varying: {listed(constant, most=None)}.")


def _audit(
    bench: Bench, draft: Draft, study: TableStudy, columns: dict[str, Column]
) -> dict[str, str]:
    """Make the view `records`, propose the feed, and give the columns to leave out, with why."""
    from roadproof.audits.feed_column import propose_feed
    from roadproof.audits.leaks import audit_leaks
    from roadproof.audits.subject import Audited

    con = bench.con
    classes = settle_classes(con, "unsealed", study.target)
    con.execute(
        f"CREATE TEMP VIEW records AS SELECT *, {label_sql(study.target, classes)} AS label FROM unsealed"
    )
    labels, outcomes = tuple(one.label for one in classes), tuple(study.target_columns())
    audited = Audited(
        con, "records", columns, labels, focus_of(classes), outcomes, tuple(study.id), study.date
    )
    bench.progress("Looking for leaks")
    left_out = {}
    if feed := propose_feed(audited):
        draft.keys["feed"] = feed
        draft.remark(("feed",), f"{feed} says who reported each crash.", confirm=True)
        left_out[feed] = "It tells who filed the report, not what happened."
    for finding in audit_leaks(replace(audited, feed=feed)).findings:
        if finding.severity == "blocking":
            left_out.setdefault(finding.subject, f"It gives the outcome away. {finding.message}")
            if not study.id:  # it is revised with the outcome, which must not make a new record
                _known_later(draft, finding.subject)
    return left_out


def _known_later(draft: Draft, name: str) -> None:
    keys = draft.keys["columns"][name]
    keys = {"type": keys} if isinstance(keys, str) else keys
    draft.keys["columns"][name] = keys | {"known": "later"}
