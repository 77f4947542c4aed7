"""The rows that `roadproof score` is given, less those that are sealed."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from assets.given import Destination, Given
from assets.records import stored_region
from assets.studies import KINDS, Plan
from roadproof.errors import RoadproofError
from roadproof.records import coordinates, quality
from roadproof.records.derivation import Derivation
from roadproof.records.keys import content_sql, group_unit, header_of
from roadproof.records.matching import folded_sql
from roadproof.records.new_records import read_new_records
from roadproof.records.parts import Rule
from roadproof.records.population import Population
from roadproof.sql import Connection, connect, count, identifier
from roadproof.study.expressions import references
from roadproof.study.schema import Study
from roadproof.study.splits import group_of
from warehouse import membership
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.store import Store

# A spreadsheet saves the id 6035 as 6035.0, and it is still the sealed record.
_ANY_SPELLING = f"list_transform(string_split(record_id, '|'), lambda one: {folded_sql(['one'])})"
_NO_TWINS = pa.schema({"source_file": pa.string(), "source_line": pa.int64()}).empty_table()


def unsealed_rows(
    home: Home, one: Plan, population: Population, given: Given
) -> tuple[pa.Table, list[str]]:
    """The model's fields, and in `part` whether the record is in the population."""
    study, ledger, file = one.study, Ledger(home, one.name), given.file
    needed = study.needs([*population.fields, *study.id])
    conditions = f"({study.population or 'true'}\n) AND {population.condition()}"
    group = group_of(study.split)
    used = study.needs([*needed, *references(conditions), group or ""])
    # The split would seal a newcomer to a sealed group, such as a copy of a sealed route.
    unit = group_unit(group) if group else "NULL"
    region = stored_region(Store(home, one.name), study)
    derivation = replace(Derivation.of(study, used), region=region)
    with tempfile.TemporaryDirectory() as scratch, connect() as con:
        into = Destination(con, home.root, Path(scratch), needed, used)
        remarks = KINDS[study.kind].read_given(study, given, into)
        shut = membership.sealed(ledger, membership.SHUT)
        # Two spellings in one file are two ids, and the split may have sealed only one of them.
        unshut = f"(SELECT record_id FROM {membership.members(ledger)} WHERE {membership.VISIBLE})"
        if not study.id and count(con, shut):
            _require_identity(con, ledger, derivation, file)
        try:
            con.register("twins", _twins(study, shut, file, Path(scratch)))
        except RoadproofError as error:  # in a column that scoring does not need
            con.register("twins", _NO_TWINS)
            remarks.append(f"Sealed records were looked for by id alone. {error}")
        with derivation.view(con, "extracted", {"population": conditions}) as derived:
            con.execute(
                f"""CREATE TABLE visible AS
                SELECT * REPLACE (coalesce(record_id, source_file || ':' || source_line) AS record_id),
                    NULL AS label
                FROM (FROM {derived} WHERE NOT coalesce(
                    {_ANY_SPELLING} IN (SELECT {_ANY_SPELLING} FROM {shut})
                    AND record_id NOT IN {unshut}, false
                )) ANTI JOIN (
                    SELECT source_file, line AS source_line FROM {shut} JOIN origins USING (origin)
                    UNION ALL FROM twins
                ) USING (source_file, source_line)
                WHERE NOT coalesce({unit} IN (SELECT unit FROM {shut}), false)"""
            )
            rows = con.sql(
                f"""SELECT record_id, {", ".join(map(identifier, population.fields))},
                ({conditions}) IS NOT false AS part FROM visible ORDER BY source_file, source_line"""
            ).to_arrow_table()
        read = count(con, "extracted")
        remarks += [f"Left out {read - len(rows):,} records that are sealed."] * (read > len(rows))
        rejected = [f for f in quality.about_files(con) if f.code == "rejected_rows"]
        if derivation.place:
            faults = "misplaced SEMI JOIN visible USING (source_file, source_line)"
            rejected += coordinates.wrong_coordinates(con, derivation.place, faults)
        return rows, remarks + [
            f.message for f in rejected + quality.unreadable_values(con, "visible")
        ]


def _require_identity(con: Connection, ledger: Ledger, derivation: Derivation, file: Path) -> None:
    [(absent,)] = con.execute("SELECT flatten(list(absent_columns)) FROM extracts").fetchall()
    given = {name.lower() for name in header_of(con, "extracted") if name not in absent}
    given |= {name.lower() for name in derivation.outcomes}
    if lacking := sorted(set(ledger.entries("split")[-1].facts["header"]) - given):
        raise RoadproofError(
            f"{file.name} lacks {', '.join(lacking)}. This study has no `id`, so it needs every column "
            "but the outcomes to tell new records from sealed ones."
        )


def _twins(study: Study, shut: str, file: Path, scratch: Path) -> pa.Table:
    """The file and line of each row that is a sealed record under another id, as the split sees it."""
    rule, folder = Rule.of(study), scratch / "whole"
    with connect() as con:
        if not (study.id and count(con, f"{shut} WHERE content IS NOT NULL")):
            return _NO_TWINS
        folder.mkdir()
        read_new_records(con, study, [], study.own_columns(), file, {}, folder)
        with rule.derivation.view(con, "extracted") as derived:
            return con.sql(
                f"""SELECT source_file, source_line FROM {derived}
                WHERE {content_sql(con, rule, "extracted")} IN (SELECT content FROM {shut})"""
            ).to_arrow_table()
