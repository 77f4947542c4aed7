"""The steps of a study whose files come in deliveries, or in several related tables."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from assets.raw import raw_step
from assets.split import members_of, placed_rows
from roadproof import digests
from roadproof.findings import Finding
from roadproof.records import children, quality
from roadproof.records.assembly import OWN, Assembly, assemble
from roadproof.records.changes import Delivery
from roadproof.records.derivation import Derivation
from roadproof.study.ancestry import ancestry
from roadproof.study.columns import Column
from roadproof.study.schema import Study
from roadproof.tables import table_of, with_constants
from warehouse.arrivals import EVENT, Arrivals, Terms
from warehouse.membership import SHUT
from warehouse.steps import Step
from warehouse.work import Work

_UNREAD = {"description", "known", "bins", "optional"}


def assembly_steps(study: Study, raw: Step) -> list[Step]:
    """The reading of each table, then the step that stands in for `raw`."""
    raws = {"raw": raw}
    for name, table in study.related.items():
        if table.source:
            raws[f"raw_{name}"] = raw_step(table.source, table.columns, f"raw_{name}")
    assembled = Step(
        "assembled",
        "records",
        "One row per record as it stands: its newest version, with the aggregates of its related "
        "tables. It holds sealed rows, so it lives in the vault and has no preview.",
        partial(_assembled, assembly=Assembly.of(study), terms=_terms(study)),
        raws,
        access="sealed",
        watches=lambda ledger: ledger.head(EVENT),
        appends=True,
    )
    return [*raws.values(), assembled]


def unsealed_steps(study: Study, assembled: Step, split: Step) -> list[Step]:
    """The steps that publish what may be seen of the assembly."""
    assembly, parents = Assembly.of(study), {"raw": assembled, "split": split}
    deliveries = Step(
        "deliveries",
        "records",
        "One row per delivery, with the records that it added, changed and withdrew. Sealed "
        "records are counted, and never listed.",
        partial(_deliveries),
        parents,
        access="reads_sealed",
        claims={
            "outdated_versions": "versions_only_rise",
            "delivery_lost": "no_delivery_is_lost",
        },
    )
    related = Step(
        "related",
        "records",
        "The rows of the related tables that belong to unsealed records.",
        partial(_related, derivation=assembly.derivation, tables=assembly.children),
        parents,
        access="reads_sealed",
        claims={
            "orphan_rows": "every_related_row_has_its_record",
            "join_multiplies_rows": "joins_multiply_no_rows",
            "records_not_covered": "related_files_cover_every_record",
            "records_without_rows": "every_record_has_related_rows",
            "rejected_rows": "every_related_row_is_readable",
            "absent_columns": "related_files_have_the_same_columns",
            "unreadable_values": "every_related_value_fits_its_type",
        },
    )
    return [deliveries] * bool(assembly.delivered) + [related] * bool(assembly.children)


def _terms(study: Study) -> dict[str, Terms]:
    def terms(ids: list[str], columns: Mapping[str, Column], version: str | None) -> Terms:
        naming = {
            name: [columns[name].type, columns[name].sql] for name in sorted(ancestry(ids, columns))
        }
        read = {
            name: one.model_dump(exclude=_UNREAD, exclude_defaults=True)
            | {"codes": sorted(one.codes)}
            for name, one in sorted(columns.items())
            if not one.sql
        }
        return Terms(digests.of_data([ids, naming]), digests.of_data([read, version]))

    return {OWN: terms(study.id, study.own_columns(), study.revisions.version)} | {
        f"related_{name}": terms([*one.key, *one.id], one.columns, one.revisions.version)
        for name, one in study.related.items()
    }


def _assembled(work: Work, assembly: Assembly, terms: dict[str, Terms]) -> None:
    stored = {name: Arrivals(work.ledger, name, terms[name]) for name in assembly.delivered}
    assembled = assemble(work.con, assembly, {name: one.history() for name, one in stored.items()})
    told = []
    for name, one in stored.items():
        for arrival in assembled.arrivals[name]:
            one.append(arrival)
        rows = table_of(Delivery, one.deliveries())
        numbers = pa.array(range(1, len(rows) + 1), pa.int64())
        told.append(with_constants(rows.add_column(0, "delivery", numbers), table_name=name))
    if told:
        work.write("deliveries", pa.concat_tables(told))
    work.write("found", table_of(Finding, assembled.findings))
    if OWN in stored:
        work.con.execute(
            f"""CREATE TABLE revisions AS SELECT delivery, record_id, change FROM {stored[OWN].log()}
            WHERE change <> 'kept' ORDER BY ALL"""
        )


def _deliveries(work: Work) -> None:
    work.con.execute(
        """CREATE TABLE deliveries AS SELECT * EXCLUDE (lost, vanished) FROM raw.deliveries
        WHERE len(files) + added + withdrawn + coalesce(changed, 0) > 0"""
    )
    if "revisions" in work.published("raw"):
        visible = f"(FROM {members_of(work)} WHERE part NOT IN {SHUT})"
        work.con.execute(
            f"""CREATE TABLE revisions AS FROM raw.revisions SEMI JOIN {visible} USING (record_id)
            ORDER BY ALL"""
        )
    lost = work.con.execute(
        """SELECT table_name, lost, vanished FROM raw.deliveries
        QUALIFY delivery = max(delivery) OVER (PARTITION BY table_name) AND vanished > 0 ORDER BY 1"""
    ).fetchall()
    findings = [
        Finding(
            "delivery_lost",
            "warning",
            table,
            f"{vanished:,} rows of {table} are withdrawn only because they were in "
            f"{', '.join(files)}, which has been removed or overwritten.",
            "Put the file back, unless that was meant. Keep each increment under a name of its own.",
        )
        for table, files, vanished in lost
    ]
    work.report(findings + work.rows(Finding, "raw.found WHERE code = 'outdated_versions'"))


def _related(work: Work, derivation: Derivation, tables: list[children.Child]) -> None:
    con, findings = work.con, work.rows(Finding, "raw.found WHERE code <> 'outdated_versions'")
    with derivation.view(con, "raw.extracted") as derived:
        con.execute(
            f"""CREATE TEMP TABLE visible AS SELECT record_id FROM {placed_rows(work, derived, "NULL")}
            WHERE part NOT IN {SHUT}"""
        )
    for child in tables:
        rows, covered = (
            f"(FROM raw.{kind}_{child.name} SEMI JOIN visible USING (record_id))"
            for kind in ("related", "covered")
        )
        con.execute(
            f"""CREATE TABLE related_{child.name} AS
                SELECT * EXCLUDE (source_file, source_line, unreadable), source_file, source_line
                FROM {rows} ORDER BY source_file, source_line;
            CREATE TABLE rejects_{child.name} AS FROM raw.rejects_{child.name}"""
        )
        findings += children.childless(con, child, covered) + quality.unreadable_values(con, rows)
    work.report(findings)
