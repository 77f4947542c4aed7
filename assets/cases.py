"""A narratives study's cases: what goes to review, and how they stand once it has been."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import pyarrow as pa

from roadproof.findings import Finding
from roadproof.narratives.calls import CONFIGURATION
from roadproof.narratives.cases import Case, Doubt, SheetCall, audit_sheet, doubts, under_own_names
from roadproof.narratives.reading import Reading
from roadproof.narratives.sheet import Sheet, SheetColumn
from roadproof.scope import Scope
from roadproof.sql import identifier
from roadproof.study.narratives import NarrativeStudy
from roadproof.tables import table_of
from roadproof.words import listed
from warehouse.steps import Loader, Step
from warehouse.work import Work


@dataclass(frozen=True)
class _Stored:
    """A case as the review page reads it."""

    record_id: str
    part: str
    text: str
    label: str | None
    reading: str
    sheet: str


def sheet_of(study: NarrativeStudy) -> Sheet:
    """The columns that the study lists under `sheet`."""
    return Sheet(
        [SheetColumn(call, name, _codes(study, name)) for call, name in study.sheet.items()]
    )


def _codes(study: NarrativeStudy, column: str | None) -> dict[str, str]:
    codes = study.columns[column].codes if column else {}
    return {code.lower(): told for code, told in codes.items()}


def cases_step(study: NarrativeStudy, checks: Step, seal: Step) -> Step:
    """Sealed cases join it only once `seal` carries them, after a release."""
    columns = {"text": study.text, "day": study.date, "location": study.location}
    columns |= {"severity": study.severity, "night": study.night}
    return Step(
        "cases",
        "publishing",
        "One row per unsealed case, with its reading and the sheet's calls. Disagreements, incidents "
        "entered twice and flagged readings go from here to review.",
        partial(
            _cases,
            experiment=next(iter(study.experiments)),
            columns=columns,
            sheet=sheet_of(study),
            severities=_codes(study, study.severity),
            load=cast(Loader, checks.load),
            scope=Scope.sample(study.weight),
        ),
        {"records": seal.parents["records"], "checks": checks, "seal": seal},
        claims={
            "sheet_disputed": "reader_agrees_with_the_sheet",
            "conflicting_labels": "repeats_agree_on_the_label",
            "unknown_sheet_value": "sheet_values_are_understood",
        },
        kinds=("python",),
    )


def load_cases(work: Work) -> list[Case]:
    """Every row of the parent named `cases`, repeats included."""
    rows = work.read("FROM cases.kept.rows").to_pylist()
    return [_case(row, json.loads(row["sheet"])) for row in rows]


def _case(row: dict[str, Any], sheet: Mapping[str, str | None]) -> Case:
    reading = Reading.model_validate_json(row["reading"])
    names = ("record_id", "part", "text", "day", "location", "severity", "night")
    about, calls = {name: row[name] for name in names}, under_own_names(reading, sheet)
    return Case(**about, sheet=calls, reading=reading, flags=tuple(row["flags"]))


def _cases(
    work: Work,
    experiment: str,
    columns: dict[str, str | None],
    sheet: Sheet,
    severities: dict[str, str],
    load: Loader,
    scope: Scope,
) -> None:
    types = {"text": "VARCHAR", "day": "DATE", "location": "VARCHAR", "severity": "VARCHAR"}
    chosen = [
        f"{identifier(column) if column else 'NULL'}::{types.get(name, 'BOOLEAN')} AS {name}"
        for name, column in columns.items()
    ]
    calls = ", ".join(f"{identifier(column)}::VARCHAR" for column in sheet.fields)
    rows = work.read(
        f"""SELECT own.* EXCLUDE (source_file, source_line) REPLACE (coalesce(own.text, '') AS text),
            reading, flags
        FROM (SELECT record_id, part, label, {", ".join(chosen)}, [{calls}]::VARCHAR[] AS written,
                source_file, source_line
            FROM ({work.stacked("records")}) WHERE part <> 'excluded') AS own
        LEFT JOIN checks.kept.checked AS read ON read.record_id = own.record_id
            AND read.text = coalesce(own.text, '') AND read.label IS NOT DISTINCT FROM own.label
        ORDER BY source_file, source_line"""
    ).to_pylist()
    if released := [row for row in rows if row["reading"] is None]:
        model: Any = load(work.files("checks"), work.ledger.home, work.progress)
        for row, one in zip(released, model.read([row["text"] for row in released]), strict=True):
            row |= {
                "reading": one.reading.model_dump_json(),
                "flags": one.reasons * one.needs_review,
            }

    cases, unknown = [], defaultdict(set)
    for row in rows:
        if severity := row["severity"]:
            row["severity"] = severities.get(severity.lower(), severity)
        made = {CONFIGURATION: row.pop("label")}
        for column, written in zip(sheet.columns, row.pop("written"), strict=True):
            made[column.call] = column.value(written)
            if written and not made[column.call]:
                unknown[column.name].add(written)
        cases.append(_case(row, made))
        row["sheet"] = json.dumps(cases[-1].sheet)

    latest = {
        case.record_id: _Stored(
            case.record_id, case.part, case.text, case.label, row["reading"], row["sheet"]
        )
        for case, row in zip(cases, rows, strict=True)
    }
    work.write("cases", table_of(_Stored, latest.values()))
    work.write("kept.rows", pa.Table.from_pylist(rows))
    work.write("doubts", table_of(Doubt, doubts(cases)), experiment=experiment)
    audit, findings = audit_sheet(cases, [CONFIGURATION, *(one.call for one in sheet.columns)])
    work.write("sheet_audit", table_of(SheetCall, audit), **scope.columns)
    findings = scope.findings(findings)
    findings += [
        Finding(
            "unknown_sheet_value",
            "warning",
            column,
            f"{column} has values that name no call, which count as blank: "
            f"{listed(map(repr, sorted(values)))}.",
            "Say what each stands for under the column's `spellings`, or list it under `missing`.",
        )
        for column, values in unknown.items()
    ]
    work.report(findings)
