"""Matching a related table's rows to their records, and reducing them to one value a record."""

from dataclasses import dataclass

from roadproof.errors import RoadproofError
from roadproof.findings import Finding
from roadproof.records.derivation import explaining
from roadproof.records.matching import exact_sql, folded_sql
from roadproof.sql import Connection, count, identifier
from roadproof.study.expressions import enclosed
from roadproof.study.related import Aggregate, Related


@dataclass(frozen=True)
class Child:
    """A related table, under its name."""

    name: str
    table: Related
    unit: str
    """What one record of the study is called."""

    @property
    def section(self) -> str:
        """Where the study file declares it."""
        return f"related.{self.name}."


def write_parents(con: Connection) -> None:
    """Create the temporary table `parents`, of each id in `keyed`, whether or not it still stands."""
    con.execute(
        """CREATE OR REPLACE TEMP TABLE parents AS
        SELECT record_id, min(folded) AS folded, bool_or(keyed.standing) AS standing,
            count(DISTINCT content) FILTER (keyed.standing) AS versions,
            coalesce(min(keyed.day) FILTER (keyed.standing), min(keyed.day)) AS day
        FROM keyed WHERE record_id IS NOT NULL GROUP BY record_id"""
    )


def write_links(con: Connection, child: Child, rows: str) -> None:
    """Create the temporary table `links`: each row's `parent`, if it has just one, and its `family`.

    A row goes to the id that it spells exactly, else to the only one that it spells loosely.
    """
    key = child.table.key
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE links AS
        WITH folds AS (SELECT folded, count(*) AS ids, min(record_id) AS only_id FROM parents GROUP BY 1),
        linked AS (
            SELECT source_file, source_line, coalesce(ids, 0) AS ids,
                if(ids > 1, written, keyed.folded) AS family, if(ids > 1, written, only_id) AS named
            FROM (SELECT source_file, source_line, {exact_sql(key)} AS written,
                {folded_sql(key)} AS folded FROM {rows}) AS keyed LEFT JOIN folds USING (folded)
        )
        SELECT source_file, source_line, ids, family, record_id AS parent, day, standing
        FROM linked LEFT JOIN parents ON named = record_id"""
    )


def keep_rows(con: Connection, child: Child, rows: str, values: list[str]) -> list[Finding]:
    """Create the table `related_<name>`: those of `rows` that belong to a standing record, with its
    `record_id`. A row that is delivered twice unchanged counts once.

    Without an `id`, equal rows within one file are different things, such as two like vehicles.
    """
    table, kept = child.table, f"related_{child.name}"
    own = folded_sql(table.id) if table.id else "NULL"
    others = [identifier(name) for name in values if name not in (*table.key, *table.id)]
    content = f"hash({', '.join(['0', *others])})"
    con.execute(
        f"""CREATE OR REPLACE TEMP TABLE linked AS SELECT links.*, own, content, if(own IS NULL,
            row_number() OVER (PARTITION BY family, content, source_file ORDER BY source_line), 1) AS copy
        FROM (SELECT source_file, source_line, {own} AS own, {content} AS content FROM {rows})
        JOIN links USING (source_file, source_line);
        CREATE OR REPLACE TEMP TABLE counted AS FROM linked WHERE standing
        QUALIFY row_number() OVER (
            PARTITION BY parent, own, content, copy ORDER BY source_file, source_line) = 1;
        CREATE TABLE {kept} AS
        FROM (SELECT parent AS record_id, source_file, source_line FROM counted)
        JOIN (SELECT * EXCLUDE (record_id) FROM {rows}) USING (source_file, source_line)
        ORDER BY source_file, source_line"""
    )
    key, unit = ", ".join(table.key), child.unit
    repeats = "counted WHERE own IS NOT NULL QUALIFY count(*) OVER (PARTITION BY parent, own) > 1"
    problems = {
        "linked WHERE ids = 0": (
            "orphan_rows",
            f"whose {key} is blank or is no {unit}'s",
            f"They are left out, and not shown, as their {unit} may be sealed. Add the missing "
            f"files, or check `{child.section}key`. Leading zeros count.",
        ),
        "linked WHERE ids > 1 AND parent IS NULL": (
            "join_multiplies_rows",
            f"whose {key} fits several ids, but for its case or spaces",
            f"They are left out. Spell each key as its {unit}'s id is spelt.",
        ),
        "counted WHERE parent IN (SELECT record_id FROM parents WHERE versions > 1)": (
            "join_multiplies_rows",
            f"whose {key} is on several different {unit} rows",
            "Their aggregates appear on each. Add the columns that tell those apart to `id` and "
            "`key`, or declare `source.deliveries`.",
        ),
        repeats: (
            "join_multiplies_rows",
            f"that share their {', '.join([*table.key, *table.id])} with a row that differs",
            "All are counted, so counts may be too high. If they are revisions, declare "
            f"`{child.section}source.deliveries`. If not, add to its `id`.",
        ),
    }
    findings = []
    for found, (code, which, remedy) in problems.items():
        query = f"SELECT count(*), min((source_file, source_line)) FROM (FROM {found})"
        for number, (file, line) in con.execute(f"{query} HAVING count(*) > 0").fetchall():
            told = f"Rows of {child.name} {which}: {number:,}. The first is in {file}, line {line}."
            findings.append(Finding(code, "warning", child.name, told, remedy))
    return findings


def refuse_if_all_are_orphans(con: Connection, child: Child) -> None:
    """If `links` has rows and none of them has a record, the key is wrong."""
    if count(con, "links") and not count(con, "links WHERE ids > 0"):
        raise RoadproofError(
            f"{child.section}key: no row of {child.name} has the id of any {child.unit} in its "
            f"{', '.join(child.table.key)}. Check the key and the files. Leading zeros count."
        )


def write_aggregates(con: Connection, child: Child, covered: str) -> None:
    """Create the temporary table `aggregated_<name>`, with a row for each standing record.

    `covered` is a query for the ids whose rows are all in the files. Of the records without rows,
    only those have a count of 0. The table `covered_<name>` says which is which.
    """
    rows, aggregates = f"related_{child.name}", child.table.aggregates
    con.execute(
        f"""CREATE TABLE covered_{child.name} AS
        SELECT *, has_rows OR record_id IN ({covered}) AS covered FROM (
            SELECT record_id, record_id IN (SELECT record_id FROM {rows}) AS has_rows
            FROM parents WHERE standing
        ) ORDER BY record_id"""
    )
    reduced = "".join(
        f", {_reduced(one, child.table)} AS v{at}" for at, one in enumerate(aggregates.values())
    )
    filled = "".join(
        f", if(covered AND NOT has_rows, {'0' if one.count else 'false' if one.any else 'NULL'}, v{at})"
        f" AS {identifier(name)}"
        for at, (name, one) in enumerate(aggregates.items())
    )
    stages = [
        (f"{child.section}aggregates.{name}.{key}", enclosed(sql), rows)
        for name, one in aggregates.items()
        for key, sql in one.conditions().items()
    ]
    with explaining(con, stages):
        con.execute(
            f"""CREATE OR REPLACE TEMP TABLE aggregated_{child.name} AS SELECT record_id {filled}
            FROM covered_{child.name}
            LEFT JOIN (SELECT record_id {reduced} FROM {rows} GROUP BY record_id) USING (record_id)"""
        )


def childless(con: Connection, child: Child, covered: str) -> list[Finding]:
    """Findings about the records without rows, among those of `covered`: all unsealed."""
    [(total, none, unknown)] = con.execute(
        f"""SELECT count(*), count(*) FILTER (covered AND NOT has_rows), count(*) FILTER (NOT covered)
        FROM {covered}"""
    ).fetchall()
    some = f"of {total:,} unsealed {child.unit} rows have no row in {child.name}"
    covers = f"`{child.section}covers`"
    return [
        Finding(
            "records_without_rows",
            "note",
            child.name,
            f"{none:,} {some}, so they count 0 there.",
            f"If their rows are only missing from the files, say which records it has under {covers}.",
        )
    ] * bool(none) + [
        Finding(
            "records_not_covered",
            "warning",
            child.name,
            f"{unknown:,} {some}, and lie outside what its files cover, so its aggregates are blank.",
            f"Add the missing files. If these records truly have none, set {covers} to `true`.",
        )
    ] * bool(unknown)


def _reduced(one: Aggregate, table: Related) -> str:
    kept = enclosed(one.filter or "true")
    if one.max:
        return f"max({identifier(one.max)}) FILTER ({kept})"
    if one.first:
        # The value itself breaks the last tie, so that sorting a file changes nothing.
        order = ", ".join(_sort_key(name, table) for name in [*one.order, *table.id, one.first])
        return f"first({identifier(one.first)} ORDER BY {order}) FILTER ({kept})"
    # Where the condition is unknown of every row, so is the answer.
    test = f"({kept} AND {enclosed(one.count or one.any or '')})"
    return f"sum({test}::INTEGER)::BIGINT" if one.count else f"bool_or({test})"


def _sort_key(name: str, table: Related) -> str:
    """Codes that are numbers sort as numbers, so that vehicle 10 follows vehicle 2."""
    coded = table.columns[name].type in ("text", "category")
    return f"TRY_CAST({identifier(name)} AS DOUBLE), " * coded + identifier(name)
