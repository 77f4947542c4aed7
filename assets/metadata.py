"""A stored result as the Dagster UI shows it."""

import base64
import re
from collections.abc import Iterable
from typing import Any

import dagster as dg

from assets.site import site_url
from roadproof.evaluation.wording import inert_markdown
from roadproof.findings import Finding
from warehouse.home import SITE
from warehouse.manifest import TableSummary
from warehouse.steps import Step
from warehouse.store import Built

_MOST_COLUMNS = 16
_MOST_TABLES = 4
_LONGEST_CELL = 160


def key_of(study: str, step: Step) -> dg.AssetKey:
    """The asset's key."""
    return dg.AssetKey([study, *step.name.split("/")])


def links(study: str, step: Step) -> dict[str, dg.UrlMetadataValue]:
    """For the asset's definition, not its results: only the running service knows its own port."""
    return {"report": dg.MetadataValue.url(site_url(study))} if step.name == SITE else {}


def metadata(study: str, step: Step, built: Built) -> dict[str, Any]:
    """The row count, schema and lineage of the step's first table, with previews and plots."""
    manifest = built.manifest
    shown: dict[str, Any] = {"reused": built.reused}
    shown |= {name: dg.MetadataValue.text(note) for name, note in manifest.notes.items()}
    for first in manifest.tables[:1]:
        columns = [dg.TableColumn(name, kind) for name, kind in first.columns.items()]
        shown["dagster/row_count"] = first.rows
        shown["dagster/column_schema"] = dg.TableSchema(columns)
        shown["preview"] = dg.MetadataValue.md(_preview(first, sealed=step.access == "sealed"))
    if step.lineage:
        shown["dagster/column_lineage"] = _lineage(study, step)
    for name, png in manifest.plots.items():
        image = f"![{inert_markdown(name)}](data:image/png;base64,{base64.b64encode(png).decode()})"
        shown[f"plot: {name}"] = dg.MetadataValue.md(image)
    if step.access != "sealed":
        for table in [table for table in manifest.tables[1:] if table.rows][:_MOST_TABLES]:
            shown[f"table: {table.name}"] = dg.MetadataValue.md(_preview(table, sealed=False))
    return shown


def check_results(step: Step, findings: Iterable[Finding]) -> list[dg.AssetCheckResult]:
    """One result for each of the step's claims. A note is shown, but fails nothing."""
    by_claim: dict[str, list[Finding]] = {name: [] for name in step.claims.values()}
    for finding in findings:
        by_claim[step.claims[finding.code]].append(finding)
    return [check_result(name, found) for name, found in by_claim.items()]


def check_result(name: str, found: list[Finding], stops: bool = False) -> dg.AssetCheckResult:
    """The result of one claim."""
    listed = "\n".join(
        f"- `{f.code}` {inert_markdown(f.message)} *{inert_markdown(f.remedy)}*" for f in found
    )
    return dg.AssetCheckResult(
        check_name=name,
        passed=all(finding.severity == "note" for finding in found),
        severity=dg.AssetCheckSeverity.ERROR if stops else dg.AssetCheckSeverity.WARN,
        metadata={"findings": dg.MetadataValue.md(listed)} if found else {},
    )


def _lineage(study: str, step: Step) -> dg.TableColumnLineage:
    return dg.TableColumnLineage(
        {
            column: [
                dg.TableColumnDep(key_of(study, step.parents[role]), source)
                for role, names in sources.items()
                for source in names
            ]
            for column, sources in step.lineage.items()
        }
    )


def _preview(table: TableSummary, sealed: bool) -> str:
    if sealed:
        return f"{table.rows:,} rows, some of them sealed. See `records` for the others."
    header = list(table.columns)[:_MOST_COLUMNS]
    rows = [header, None, *(row[:_MOST_COLUMNS] for row in table.preview)]
    lines = [
        "|" + "|".join(["---"] * len(header) if row is None else map(_cell, row)) + "|"
        for row in rows
    ]
    extent = f"{len(table.preview)} of {table.rows:,} rows, {len(header)} of {len(table.columns)}"
    return "\n".join([*lines, "", f"`{table.name}`: {extent} columns."])


def _cell(value: str | None) -> str:
    text = re.sub(r"^(-?\d+\.\d{5})\d+$", r"\1", value or "")
    return inert_markdown(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…")
