"""From the rows as they were read to one row a record: versions resolved, related tables joined."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from roadproof.errors import RoadproofError
from roadproof.extracts.load import check_rejects
from roadproof.findings import Finding
from roadproof.records import children, quality, versions
from roadproof.records.changes import NO_LOG, Arrival, History, follow
from roadproof.records.children import Child
from roadproof.records.coverage import covered_sql
from roadproof.records.derivation import Derivation, expressions_of
from roadproof.records.file_order import FileName
from roadproof.records.keys import header_of
from roadproof.records.matching import folded_sql, write_spellings
from roadproof.records.versions import Delivered
from roadproof.sql import Connection, identifier
from roadproof.study.columns import Source
from roadproof.study.expressions import enclosed
from roadproof.study.revisions import Revisions
from roadproof.study.schema import Study

OWN = "records"
"""The name of the study's own table, among those that come in deliveries."""
_NOTHING = "(SELECT '' AS source_file, 0::BIGINT AS source_line WHERE false)"


@dataclass(frozen=True)
class Assembly:
    """What assembling needs of a study."""

    derivation: Derivation
    date: str | None
    children: list[Child]
    delivered: dict[str, Delivered]
    """The tables that come in deliveries, by name."""
    whole: bool = False
    """Whether the related files are taken to cover every record, unless they say which."""

    @classmethod
    def of(cls, study: Study) -> Self:
        """The study's assembly. With no children and nothing delivered, it has nothing to do."""
        related = [Child(name, one, study.unit or "record") for name, one in study.related.items()]
        tables: list[tuple[str, str, Source | None, Revisions]] = [
            (OWN, "", study.source, study.revisions),
            *(
                (f"related_{one.name}", one.section, one.table.source, one.table.revisions)
                for one in related
            ),
        ]
        covers = [name for one in related for name in one.table.covers_reads()]
        return cls(
            Derivation.of(study, [study.date or "", *study.revisions.reads(), *covers]),
            study.date,
            related,
            {
                name: Delivered(
                    name, section, source.deliveries == "snapshots", rules, bool(study.date)
                )
                for name, section, source, rules in tables
                if source and source.deliveries
            },
        )


@dataclass
class Assembled:
    """What assembling found. Its findings quote files and lines, and never a value."""

    findings: list[Finding] = field(default_factory=list)
    arrivals: dict[str, list[Arrival]] = field(default_factory=dict)
    """For each table, the deliveries that its history does not have yet."""


def assemble(con: Connection, assembly: Assembly, histories: Mapping[str, History]) -> Assembled:
    """Create `extracted`, `rejects`, `extracts` and `origins` in the current database, from those
    in the database `raw` and, for each related table, in `raw_<name>`.

    `extracted` has the standing rows with their aggregates, `related_<name>` the rows of those
    records, and `covered_<name>` which records have any. `announced` has the ids that a row withdrew.
    """
    assembled = Assembled()

    def superseded(table: Delivered | None, read: str) -> str:
        if not table:
            return _NOTHING
        history = histories.get(table.name, History(NO_LOG, {}, True))
        assembled.arrivals[table.name] = follow(con, table, read, history)
        assembled.findings += versions.outdated_versions(con, table)
        return versions.SUPERSEDED

    _write_keyed(con, assembly)
    con.execute(
        f"""UPDATE keyed SET standing = false
        FROM {superseded(assembly.delivered.get(OWN), "raw")} AS old
        WHERE old.source_file = keyed.source_file AND old.source_line = keyed.source_line"""
    )
    if OWN in assembly.delivered:
        con.execute("CREATE TABLE announced AS SELECT record_id FROM living WHERE gone ORDER BY 1")
    if assembly.children:
        children.write_parents(con)
    for child in assembly.children:
        read, table = f"raw_{child.name}", assembly.delivered.get(f"related_{child.name}")
        values = header_of(con, f"{read}.extracted")
        assembled.findings += _read_findings(con, child, read)
        _write_child_rows(con, child, read)
        if not assembly.whole:
            children.refuse_if_all_are_orphans(con, child)
        if table:
            _write_child_versions(con, child, table, values)
        old = superseded(table, read)
        standing = f"(FROM child_rows ANTI JOIN {old} USING (source_file, source_line))"
        assembled.findings += children.keep_rows(con, child, standing, values)
        children.write_aggregates(con, child, _covered(con, child, assembly.whole))
    _write_extracted(con, assembly)
    return assembled


def _write_keyed(con: Connection, assembly: Assembly) -> None:
    """Create `keyed`, with what the joins need of each of the study's own rows, and `versions`."""
    table, ids = assembly.delivered.get(OWN), assembly.derivation.id
    day = f"{identifier(assembly.date) if assembly.date else 'NULL'}::DATE AS day"
    values = [name for name in header_of(con, "raw.extracted") if name not in ids]
    columns = ["record_id", "source_file", "source_line", "true AS standing"]
    if assembly.children:
        content = ", ".join(["0", *map(identifier, values)])
        columns += [day, f"{folded_sql(ids)} AS folded", f"hash({content}) AS content"]
    expressions = {"revisions.withdrawn": table.revisions.withdrawn if table else None}
    for child in assembly.children:
        expressions[f"{child.section}covers"] = child.table.covers
        columns.append(f"{enclosed(child.table.covers or 'true')} AS covers_{child.name}")
    with assembly.derivation.view(con, "raw.extracted", expressions) as rows:
        if table:
            rows = _respelt(con, assembly, table, rows)
            keys = f"record_id, {day}, NULL::VARCHAR AS family"
            versions.write_versions(con, table, keys, values, rows)
        con.execute(
            f"CREATE OR REPLACE TEMP TABLE keyed AS SELECT {', '.join(columns)} FROM {rows}"
        )


def _respelt(con: Connection, assembly: Assembly, table: Delivered, derived: str) -> str:
    """The rows, each under the first spelling of its id."""
    files = [name for (name,) in con.execute("SELECT source_file FROM raw.origins").fetchall()]
    files.sort(key=lambda name: FileName.of(name, table.revisions.order))
    write_spellings(con, assembly.derivation.id, derived, files)
    return f"""(SELECT derived.* REPLACE (coalesce(spellings.first, record_id) AS record_id)
        FROM {derived} AS derived LEFT JOIN spellings ON spellings.written = record_id)"""


def _read_findings(con: Connection, child: Child, read: str) -> list[Finding]:
    [(database,)] = con.execute("SELECT current_database()").fetchall()
    con.execute(f"CREATE TABLE rejects_{child.name} AS FROM {read}.rejects; USE {read}")
    try:
        if child.table.source:
            check_rejects(con, child.table.source)
        return quality.about_files(con, f"rejects_{child.name}")
    finally:
        con.execute(f"USE {identifier(database)}")


def _write_child_rows(con: Connection, child: Child, read: str) -> None:
    table = child.table
    derivation = Derivation(
        expressions_of(table.columns), table.key, [], False, section=child.section
    )
    withdrawn = {f"{child.section}revisions.withdrawn": table.revisions.withdrawn}
    with derivation.view(con, f"{read}.extracted", withdrawn) as derived:
        con.execute(
            f"""CREATE OR REPLACE TEMP TABLE child_rows AS FROM {derived};
            SELECT count({enclosed(table.revisions.withdrawn or "true")}) FROM child_rows"""
        )
    children.write_links(con, child, "child_rows")


def _write_child_versions(con: Connection, child: Child, own: Delivered, values: list[str]) -> None:
    """A row without an id of its own goes by its record's, so all such rows are revised together."""
    table = child.table
    own_id = f"coalesce({folded_sql(table.id)}, '')" if table.id else "''"
    keys = (
        f"part.family || chr(31) || {own_id} AS record_id, part.day AS day, part.family AS family"
    )
    # No column of the files can be called `part`.
    rows = """(SELECT child_rows.* EXCLUDE (record_id), part FROM child_rows JOIN (
        SELECT source_file, source_line, struct_pack(family, day) AS part FROM links
    ) USING (source_file, source_line))"""
    kept = [name for name in values if name not in (*table.key, *table.id)]
    versions.write_versions(con, own, keys, kept, rows)


def _covered(con: Connection, child: Child, whole: bool) -> str:
    records = f"""(SELECT record_id, day, source_file, covers_{child.name} AS covers,
        record_id IN (SELECT record_id FROM related_{child.name}) AS has_rows
        FROM keyed WHERE standing AND record_id IS NOT NULL)"""
    condition = "covers" if child.table.covers or whole else covered_sql(con, records)
    return f"SELECT record_id FROM {records} WHERE {condition}"


def _write_extracted(con: Connection, assembly: Assembly) -> None:
    header = {name.lower() for name in header_of(con, "raw.extracted")}
    added, joins, respelt = "", "", ""
    for child in assembly.children:
        for name in child.table.aggregates:
            if name.lower() in header:
                raise RoadproofError(
                    f"{child.section}aggregates.{name}: the study's files have a column of this name "
                    "too. Give the aggregate another name."
                )
            added += f", aggregated_{child.name}.{identifier(name)}"
        joins += f" LEFT JOIN aggregated_{child.name} ON aggregated_{child.name}.record_id = keyed.record_id"
    ids = [identifier(n) for n in assembly.derivation.id if n.lower() in header]
    if OWN in assembly.delivered and ids:
        first = ", ".join(f"coalesce(spelt.first_values.{n}, read.{n}) AS {n}" for n in ids)
        respelt = f"REPLACE ({first})"
        joins += """ LEFT JOIN (SELECT DISTINCT first, first_values FROM spellings) AS spelt
            ON spelt.first = keyed.record_id"""
    con.execute(
        f"""CREATE TABLE extracted AS
            SELECT read.* EXCLUDE (source_file, source_line, unreadable) {respelt} {added},
                read.source_file, read.source_line, read.unreadable
            FROM raw.extracted AS read JOIN keyed USING (source_file, source_line) {joins}
            WHERE keyed.standing ORDER BY read.source_file, read.source_line;
        CREATE TABLE rejects AS FROM raw.rejects;
        CREATE TABLE origins AS FROM raw.origins;
        CREATE TABLE extracts AS SELECT *, (
            SELECT count(*) FROM keyed WHERE source_file = one.source_file AND NOT standing
        ) AS rows_superseded FROM raw.extracts AS one ORDER BY source_file"""
    )
