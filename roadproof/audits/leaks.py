"""Columns that give the label away, by one of their values or as a whole."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from roadproof.audits import alone, charts
from roadproof.audits.readings import Reading, inputs, read, views
from roadproof.audits.rows import Rows, position, records
from roadproof.audits.subject import Audit, Audited
from roadproof.audits.value_leaks import ValueLeak, value_finding, value_leaks
from roadproof.findings import Finding
from roadproof.tables import table_of

_LEAST_POSITIVES = 10
_BLOCKING_SKILL = 0.8
_WARNING_SKILL = 0.6
# A bag of words finds only part of what a text says, so for a rare class less is asked of it.
_BLOCKING_SKILL_OF_TEXT = 0.25
_BLOCKING_LIFT_OF_TEXT = 5


@dataclass(frozen=True)
class ColumnScore:
    """How well one column alone ranks the records of one class, out of fold, on a seeded sample."""

    column: str
    read_as: str
    outcome: str
    records: int
    positives: int
    base_rate: float
    average_precision: float
    skill: float
    """(average precision − base rate) / (1 − base rate): 0 is chance, and 1 states the class."""
    words: tuple[str, ...]


def audit_leaks(audited: Audited) -> Audit:
    """Leaks among the development records. `blocking` means: if the column is a feature."""
    with records(audited, development=True) as rows:
        readings = [read(rows, name) for name in inputs(audited)] if rows.count else []
        leaks = value_leaks(rows, readings)
        scores = list(_column_scores(rows, readings))
    best = [max(group, key=_gravity) for _, group in groupby(scores, lambda one: one.column)]
    findings = [value_finding(list(group)) for _, group in groupby(leaks, lambda one: one.column)]
    findings += [finding for score in best if (finding := _column_finding(score, rows.count))]
    blocked = {finding.subject for finding in findings if finding.severity == "blocking"}
    findings = [one for one in findings if one.severity == "blocking" or one.subject not in blocked]
    findings = [_allowing_for_declaration(audited, finding) for finding in findings]
    findings.sort(key=lambda finding: finding.severity != "blocking")
    plot = partial(
        charts.ranking,
        "What each column predicts alone, out of fold",
        "average precision above the base rate (0 is chance, 1 states a class)",
        [charts.Bar(one.column, max(one.skill, 0.0), one.column in blocked) for one in best],
        "blocks as a feature",
    )
    tables = {
        "value_leaks": table_of(ValueLeak, leaks),
        "column_scores": table_of(ColumnScore, scores),
    }
    return Audit(findings, tables, {"column_scores": plot})


def _allowing_for_declaration(audited: Audited, finding: Finding) -> Finding:
    if audited.columns[finding.subject].known != "later":
        return finding
    remedy = f"Nothing: {finding.subject} is declared `known: later`, so it cannot be a feature."
    return replace(finding, severity="note", remedy=remedy)


def _column_scores(rows: Rows, readings: Sequence[Reading]) -> Iterator[ColumnScore]:
    classes = rows.audited.classes
    y = rows.drawn(f"coalesce({position('label', classes)}, -1)").to_numpy()
    sizes = [np.count_nonzero(y == index) for index in range(len(classes))]
    # Any column ranks the commonest class near 1, so it is scored by its complement.
    largest = int(np.argmax(sizes)) if classes else 0
    outcomes = {f"'{name}'": y == index for index, name in enumerate(classes) if index != largest}
    if np.count_nonzero(sizes) > 2:
        outcomes[f"other than '{classes[largest]}'"] = y != largest
    outcomes = {name: one for name, one in outcomes.items() if one.sum() >= _LEAST_POSITIVES}
    if not outcomes:
        return
    fold = alone.folds(rows)
    for reading in (view for one in readings for view in views(rows, one)):
        predictions = alone.predict(rows, reading, list(outcomes.values()), fold)
        for name, one in zip(outcomes, predictions, strict=True):
            if 0 < (base := float(one.outcome.mean())) < 1:
                precision = one.scored("average_precision")
                yield ColumnScore(
                    reading.column,
                    reading.kind,
                    name,
                    len(one.outcome),
                    int(one.outcome.sum()),
                    base,
                    precision,
                    (precision - base) / (1 - base),
                    one.words,
                )


def _gravity(score: ColumnScore) -> tuple[bool, float]:
    """Whether the score blocks, and its skill: 0 where so few positives could reach it by luck."""
    skill = score.skill if score.skill >= 3 / math.sqrt(score.positives) else 0.0
    lifted = score.average_precision >= _BLOCKING_LIFT_OF_TEXT * score.base_rate
    telling = score.read_as == "prose" and lifted and skill >= _BLOCKING_SKILL_OF_TEXT
    return telling or skill >= _BLOCKING_SKILL, skill


def _column_finding(score: ColumnScore, population: int) -> Finding | None:
    (blocks, skill), column = _gravity(score), score.column
    scope = f"{score.records:,} records"
    if score.records < population:
        scope = f"a seeded sample of {scope}"
    evidence = (
        f"alone, out of fold, it finds the records that are {score.outcome} with an average "
        f"precision of {score.average_precision:.3f}, against a base rate of "
        f"{score.base_rate:.3f} ({scope})."
    )
    if blocks and score.read_as == "prose":
        words = f" Its most telling words: {', '.join(score.words)}." if score.words else ""
        message = f"{column} nearly states the label: {evidence}{words}"
        remedy = f"Derive no feature from {column}: it describes the outcome."
        return Finding("text_leak", "blocking", column, message, remedy)
    if blocks:
        remedy = (
            f"Leave {column} out of the features or, if it is truly known before the outcome, "
            "accept it with a reason."
        )
        message = f"{column} nearly states the label: {evidence}"
        return Finding("column_leak", "blocking", column, message, remedy)
    if skill >= _WARNING_SKILL:
        remedy = f"Check that {column} is known at report time."
        message = f"{column} is an unusually strong predictor: {evidence}"
        return Finding("strong_column", "warning", column, message, remedy)
    return None
