"""What the split needs of each row: its id, day and unit, and where it came from."""

from collections.abc import Sequence

from roadproof.extracts.load import check_rejects
from roadproof.extracts.locate import SourceFile
from roadproof.records.parts import Rule
from roadproof.sql import Connection, identifier
from roadproof.study.columns import Source
from roadproof.study.expressions import enclosed
from roadproof.study.schema import RESERVED
from roadproof.study.splits import CountSplit, NoSplit, ShareSplit, group_of, needs_dates

# A column must tell this share of the distinct rows apart before equal rows count as one crash.
_TELLING = 0.98
_MOST_COPIES = 4
_LONG_TEXT = 200


def write_origins(con: Connection, files: Sequence[SourceFile], sheet: str | None) -> None:
    """Create `origins`, which names each file, member or sheet of `extracts` by its content."""
    con.execute(
        """CREATE OR REPLACE TABLE origins AS
        SELECT source_file, sha256[:32] || source_file[len(file) + 1:] || ? AS origin
        FROM extracts JOIN (SELECT unnest(?) AS file, unnest(?) AS sha256) USING (file) ORDER BY 1""",
        [f":{sheet}" if sheet else "", [f.name for f in files], [f.sha256 for f in files]],
    )


def header_of(con: Connection, rows: str) -> list[str]:
    """The columns that came from the files."""
    return [name for name in con.table(rows).columns if name not in RESERVED]


def read_keys(con: Connection, rule: Rule, source: Source, read: str) -> None:
    """Create the temporary table `keys` from the tables in the database `read`, and in the current
    one `rejects` and `extracts`, which count the rows that cannot be placed too."""
    rows = f"{read}.extracted"
    moment = f"{identifier(rule.date) if rule.date else 'NULL'}::TIMESTAMP"
    day = f"{moment}::DATE"
    reported = f"{identifier(rule.reported)}::DATE AS reported," if rule.reported else ""
    undated = f"{day} IS NULL" if rule.date and needs_dates(rule.split) else "false"
    with rule.derivation.view(con, rows, {"population": rule.population}) as derived:
        con.execute(
            f"""CREATE OR REPLACE TEMP TABLE keys AS SELECT keyed.*, origin FROM (
                SELECT record_id, source_file, source_line, {day} AS day, {moment} AS moment, {reported}
                    coalesce({_unit(con, rule, rows)}, record_id) AS unit,
                    coalesce({enclosed(rule.population or "true")}, false) AS inside,
                    CASE WHEN record_id IS NULL THEN 'the id is blank'
                         WHEN {undated} THEN 'the date is blank or unreadable' END AS rejection
                FROM {derived}
            ) AS keyed JOIN {read}.origins USING (source_file);
            CREATE OR REPLACE TABLE rejects AS FROM {read}.rejects UNION
                SELECT source_file, source_line, rejection FROM keys WHERE rejection IS NOT NULL
                ORDER BY ALL;
            CREATE OR REPLACE TABLE extracts AS SELECT * REPLACE (
                (SELECT count(*) FROM rejects WHERE source_file = one.source_file) AS rows_rejected
            ) FROM {read}.extracts AS one ORDER BY source_file"""
        )
    check_rejects(con, source)


def _unit(con: Connection, rule: Rule, rows: str) -> str:
    """SQL for what a row must share its part with. NULL leaves its record on its own."""
    if group := group_of(rule.split):
        return f"'g' || lower({identifier(group)}::VARCHAR)"
    at_random, twin = isinstance(rule.split, ShareSplit | CountSplit), None
    if rule.twins and not isinstance(rule.split, NoSplit):
        words = rf"regexp_replace(lower({identifier(rule.twins)}), '[^\p{{L}}\p{{N}}]', '', 'g')"
        # Months apart, a short text recurs by chance.
        twin = f"if(len({words}) >= {1 if at_random else _LONG_TEXT}, {words}, NULL)"
    elif at_random:  # equal rows have equal dates, so a split by date keeps them together anyway
        twin = _telling_content(con, rule, rows)
    if not twin:
        return "NULL"
    # Twins go by their first id, so that what a record says never decides its part.
    return f"if({twin} IS NULL, NULL, min(record_id) OVER (PARTITION BY {twin}))"


def _telling_content(con: Connection, rule: Rule, rows: str) -> str | None:
    """SQL for all of a row but its id, if equal rows cannot be lookalikes.

    In a table of codes, different crashes are often recorded alike. With a time of day, a position
    or free text, they are not. Without an id, lookalikes stay together too, unless most rows are such.
    """
    relation = con.table(rows)
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    apart = [*rule.id_sources, *rule.derivation.outcomes]
    names = [name for name in header_of(con, rows) if name not in apart]
    fine = [identifier(name) for name in names if types[name] in ("VARCHAR", "DOUBLE", "TIMESTAMP")]
    if not names:
        return None
    values = (f"lower({identifier(n)})" if types[n] == "VARCHAR" else identifier(n) for n in names)
    content = f"hash({', '.join(values)})"
    sizes = ", ".join(f"count(DISTINCT {name})" for name in fine) or "0"
    query = f"SELECT greatest({sizes}), count(DISTINCT {content}), count(*) FROM {rows}"
    [(finest, distinct, total)] = con.execute(query).fetchall()
    telling = finest >= _TELLING * distinct or not rule.derivation.id
    return content if telling and distinct >= total / _MOST_COPIES else None
