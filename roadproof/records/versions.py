"""Playing a table's deliveries in order, so that the newest version of each record stands.

The result follows from the files alone. It works on the temporary table `versions`, which has a
row for each row of the files, with:

- `record_id`, `source_file`, `source_line` and `day`;
- `version`, `gone` (it withdraws its record) and `scope`, from the study's `revisions`;
- `digest`, the hash of its values;
- `family`, which in a related table is the key of the record that the row belongs to.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import resources
from itertools import combinations

import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from roadproof.records.file_order import FileName
from roadproof.sql import Connection, identifier, literal
from roadproof.study.expressions import enclosed
from roadproof.study.revisions import Revisions

ENOUGH = 10
"""With fewer records than this, a period's share of anything may be chance."""


@dataclass(frozen=True)
class Delivered:
    """A table that comes in deliveries."""

    name: str
    section: str
    """Where the study file declares it, such as `related.vehicles.`."""
    snapshots: bool
    revisions: Revisions
    dated: bool


def _digest_sql(names: Iterable[str]) -> str:
    """SQL for a hash of a row's values that blank columns, and their order, do not change."""
    values = "".join(
        f", {literal(name.lower() + '=')} || {identifier(name)}::VARCHAR"
        for name in sorted(names, key=str.lower)
    )
    return f"md5_number_lower(concat_ws(chr(31), ''{values}))"


def write_versions(
    con: Connection, table: Delivered, keys: str, values: Sequence[str], rows: str
) -> None:
    """Create `versions`. `keys` is SQL for `record_id`, `day` and `family` over the `rows`."""
    rules = table.revisions
    scope = "".join(f", coalesce(lower({identifier(n)}::VARCHAR), '')" for n in rules.scope)
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE versions AS FROM (
            SELECT {keys}, source_file, source_line, concat_ws(chr(31), ''{scope}) AS scope,
                {identifier(rules.version) if rules.version else "0"} AS version,
                {enclosed(rules.withdrawn or "false")} IS true AS gone,
                {_digest_sql(name for name in values if name != rules.version)} AS digest
            FROM {rows}
        ) WHERE record_id IS NOT NULL"""
    )


def in_order(con: Connection, table: Delivered, read: str) -> list[str]:
    """The files of the database `read`, oldest first. It is refused where the order is in doubt
    and would matter."""
    origins = dict(con.execute(f"SELECT source_file, origin FROM {read}.origins").fetchall())
    names = sorted(FileName.of(name, table.revisions.order) for name in origins)
    newest: dict[str, int] = {}
    if table.snapshots:
        newest |= con.execute(
            """SELECT source_file, dense_rank() OVER (ORDER BY max(version) NULLS FIRST)
            FROM versions GROUP BY 1"""
        ).fetchall()
    doubts = []
    for older, newer in combinations(names, 2):
        gap = newest.get(newer.name, 0) - newest.get(older.name, 0)
        doubtful = (
            older.is_dated_apart(newer) if gap < 0 else not (gap or older.is_ordered_with(newer))
        )
        if doubtful and origins[older.name] != origins[newer.name]:
            doubts.append({"older": older.name, "newer": newer.name, "contrary": gap < 0})
    if doubts:
        _refuse_if_they_overlap(con, table, pa.Table.from_pylist(doubts))
    return sorted((one.name for one in names), key=lambda name: newest.get(name, 0))


def play(con: Connection, table: Delivered, files: Sequence[str]) -> Iterator[str]:
    """Yield each file once the temporary table `living` is as it leaves things: a row for each
    record, from its newest delivery. `outdated` gathers the records that a file was too old for."""
    covered = (resources.files(__package__) / "covered.sql").read_text(encoding="utf-8")
    covered = covered.format(enough=ENOUGH, dated=table.dated, whole=table.revisions.whole)
    arriving = """SELECT record_id, source_file, version, bool_and(gone) AS gone,
            bool_or(gone) AS doubted, bit_xor(DISTINCT digest) AS digest, min(day) AS day,
            min(scope) AS scope, min(family) AS family, min(source_line) AS source_line
        FROM versions WHERE source_file = ? GROUP BY record_id, source_file, version"""
    if table.revisions.version:
        arriving += " QUALIFY rank() OVER (PARTITION BY record_id ORDER BY version DESC) = 1"
    con.execute(f"CREATE OR REPLACE TEMP TABLE living AS {arriving}", [None])
    con.execute("CREATE OR REPLACE TEMP TABLE outdated AS FROM living")
    for file in files:
        con.execute(f"CREATE OR REPLACE TEMP TABLE arriving AS {arriving}", [file])
        _refuse_contradictions(con, table)
        if table.snapshots:
            con.execute(f"DELETE FROM living WHERE record_id IN ({covered})")
        con.execute(
            f"""INSERT INTO outdated FROM arriving SEMI JOIN living
                ON arriving.record_id = living.record_id AND (arriving.version < living.version
                    OR arriving.version IS NULL AND living.version IS NOT NULL);
            DELETE FROM arriving WHERE record_id IN
                (SELECT record_id FROM outdated WHERE source_file = {literal(file)});
            DELETE FROM living WHERE record_id IN (SELECT record_id FROM arriving);
            INSERT INTO living FROM arriving"""
        )
        yield file


# All of a record's rows in its newest delivery stand, so a repeat within one file is never merged.
SUPERSEDED = """(SELECT source_file, source_line FROM versions ANTI JOIN living
    ON (living.record_id = versions.record_id AND living.source_file = versions.source_file
        AND living.version IS NOT DISTINCT FROM versions.version AND NOT living.gone))"""


def outdated_versions(con: Connection, table: Delivered) -> list[Finding]:
    """A finding if, after `play`, some file had an older version of a record than one before it."""
    [(number, place)] = con.execute(
        "SELECT count(*), min((source_file, source_line)) FROM outdated"
    ).fetchall()
    if not number:
        return []
    message = (
        f"{number:,} rows of {table.name} have a lower {table.revisions.version} than an earlier file "
        f"gave, or none, and are passed over. The first is in {place[0]}, line {place[1]}."
    )
    remedy = "Check that the column rises with each revision, and is filled in."
    return [Finding("outdated_versions", "warning", table.name, message, remedy)]


def _refuse_if_they_overlap(con: Connection, table: Delivered, doubts: pa.Table) -> None:
    differ = "a.version IS NOT DISTINCT FROM b.version AND a.digest <> b.digest"
    con.register("doubts", doubts)
    found = con.execute(
        f"""SELECT older, newer, contrary, count(DISTINCT record_id)
        FROM versions AS a JOIN versions AS b USING (record_id)
        JOIN doubts ON a.source_file = older AND b.source_file = newer
        WHERE {"true" if table.snapshots else differ} GROUP BY ALL ORDER BY ALL LIMIT 1"""
    ).fetchall()
    con.unregister("doubts")
    for older, newer, contrary, shared in found:
        raise RoadproofError(
            f"{table.section}source: {older} and {newer} both hold {shared:,} of the same ids, and "
            + (
                f"their names and their {table.revisions.version} disagree on which is newer. Correct "
                "the names, or take `revisions.version` out."
                if contrary
                else "nothing says which is newer. Put the date of issue in each name, as in 2024-03-31, "
                "list them oldest first under `revisions.order`, or name a `revisions.version` column."
            )
        )


def _refuse_contradictions(con: Connection, table: Delivered) -> None:
    query = "SELECT source_file, source_line FROM arriving WHERE doubted AND NOT gone ORDER BY 2"
    for file, line in con.execute(f"{query} LIMIT 1").fetchall():
        raise RoadproofError(
            f"{file}, line {line}: the file both gives this record and withdraws it. Remove one of "
            f"the rows, or name the column that orders them under `{table.section}revisions.version`."
        )
