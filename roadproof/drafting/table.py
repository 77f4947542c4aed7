"""Drafting a table study. The split is fixed first, and outcomes are read outside the holdout only."""

import re
from dataclasses import replace
from typing import cast

from roadproof.drafting.bench import Bench
from roadproof.drafting.draft import Draft
from roadproof.drafting.keys import propose_split
from roadproof.drafting.survey import Survey
from roadproof.errors import RoadproofError
from roadproof.records.labels import DEVELOPMENT, Class, focus_of, label_sql, settle_classes
from roadproof.sql import identifier
from roadproof.study.columns import Column
from roadproof.study.table import TableStudy

_FEWEST_OF_A_CLASS = 10
# A count of those hurt can pass the leak audit, as where every crash has at least one.
_HARM = re.compile(r"casualt|victim|injur|fatalit|killed|deaths", re.IGNORECASE)
_PLACEHOLDER = "placeholder_feature"


def from_target(bench: Bench, target: str) -> Draft:
    """A study for a table that no preset knows."""
    survey = Survey.of(bench)
    outcome = survey.find(target)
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
    bench.settle_split(draft)
    classes = _settle_target(bench, draft, outcome)
    study = cast(TableStudy, draft.study())
    del draft.keys["columns"][_PLACEHOLDER]
    _settle_features(bench, draft, study, columns, classes)
    return draft


def _settle_target(bench: Bench, draft: Draft, outcome: str) -> list[Class]:
    con, name = bench.con, identifier(outcome)
    [(values, rarest, counts)] = con.execute(
        f"""SELECT count(*), min(n), bool_and(regexp_full_match(v, '[0-9]+')) AND bool_or(v = '0')
        FROM (SELECT {name} AS v, count(*) AS n FROM unsealed WHERE {DEVELOPMENT} GROUP BY 1)
        WHERE v IS NOT NULL"""
    ).fetchall()
    if counts and values > 2 and rarest < _FEWEST_OF_A_CLASS:
        sql = f"TRY_CAST({name} AS INTEGER) > 0"
        draft.keys["target"] = {"sql": sql, "classes": {"none": "false", "some": "true"}}
        draft.remark(("target",), f"{outcome} is taken for a count: none, or some.", confirm=True)
    classes = settle_classes(con, "unsealed", draft.study().target)
    draft.keys["target"].setdefault("classes", [one.label for one in classes])
    draft.keys["target"]["focus"] = focus_of(classes)
    told = (
        "A record with any other value is unlabelled. To merge or name classes, write "
        "`classes: {name: [value, value]}`."
    )
    draft.remark(("target", "classes"), told)
    if len(classes) > 2 and rarest < _FEWEST_OF_A_CLASS and "column" in draft.keys["target"]:
        told = f"The rarest has only {rarest} unsealed, too few to learn or score. Merge it with another."
        draft.remark(("target", "classes"), told, confirm=True)
    draft.remark(
        ("target", "focus"), f"{focus_of(classes)}, the rarest, matters most.", confirm=True
    )
    return classes


def _settle_features(
    bench: Bench, draft: Draft, study: TableStudy, columns: dict[str, Column], classes: list[Class]
) -> None:
    from roadproof.audits.feed_column import propose_feed
    from roadproof.audits.leaks import audit_leaks
    from roadproof.audits.subject import Audited

    con = bench.con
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
        left_out[feed] = f"{feed} tells who filed the report, not what happened."
    for finding in audit_leaks(replace(audited, feed=feed)).findings:
        if finding.severity == "blocking":
            left_out.setdefault(finding.subject, finding.message)
            if not study.id:  # it is revised with the outcome, which must not make a new record
                keys = draft.keys["columns"][finding.subject]
                keys = {"type": keys} if isinstance(keys, str) else keys
                draft.keys["columns"][finding.subject] = keys | {"known": "later"}
    usable = [name for name in columns if name not in left_out and not study.barred(name)]
    for name in usable:
        values = f"SELECT DISTINCT {identifier(name)} FROM records WHERE {DEVELOPMENT} LIMIT 2"
        if len(con.execute(values).fetchall()) < 2:
            left_out[name] = f"{name} never varies."
        elif columns[name].type in ("date", "datetime") and name != study.date:
            left_out[name] = f"{name} is a second date, which may come after the crash."
        elif columns[name].type in ("integer", "number") and _HARM.search(name):
            left_out[name] = f"{name} seems to count those hurt, which is part of the outcome."
    features = [name for name in usable if name not in left_out]
    if not features:
        raise RoadproofError(
            "No column can be a feature: each is the target, an id, free text, constant or a leak. "
            + " ".join(left_out.values())
        )
    draft.keys["experiments"]["main"]["features"] = features
    at = ("experiments", "main", "features")
    told = "Each is known when the crash is first reported. Remove any that is filled in later."
    draft.remark(at, told, confirm=True)
    for name, why in left_out.items():
        draft.remark(at, f"Left out {name}: {why}", confirm=not why.endswith("never varies."))
