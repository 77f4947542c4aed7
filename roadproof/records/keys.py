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
    twin = content_sql(con, rule, rows) if _has_twins(con, rule, rows) else None
    with rule.derivation.view(con, rows, {"population": rule.population}) as derived:
        con.execute(
            f"""CREATE OR REPLACE TEMP TABLE keys AS SELECT keyed.*, origin FROM (
                SELECT record_id, source_file, source_line, {day} AS day, {moment} AS moment, {reported}
                    coalesce({_unit(rule, twin)}, record_id) AS unit, {twin or "NULL::UBIGINT"} AS content,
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


def content_sql(con: Connection, rule: Rule, rows: str) -> str:
    """SQL for the hash that twins share: of the column that marks them, or all of a row but its id."""
    if rule.twins:
        words = rf"regexp_replace(lower({identifier(rule.twins)}), '[^\p{{L}}\p{{N}}]', '', 'g')"
        # Months apart, a short text recurs by chance.
        shortest = 1 if isinstance(rule.split, ShareSplit | CountSplit) else _LONG_TEXT
        return f"if(len({words}) >= {shortest}, md5_number_lower({words}), NULL)"
    values = (f"lower({n})" if kind == "VARCHAR" else n for n, kind in _values(con, rule, rows))
    return f"hash({', '.join(values) or 'NULL'})"


def group_unit(group: str) -> str:
    """SQL for the unit, as membership stores it, of a row in a split by this column."""
    return f"'g' || lower({identifier(group)}::VARCHAR)"


def _unit(rule: Rule, twin: str | None) -> str:
    """SQL for what a row must share its part with. NULL leaves its record on its own."""
    if group := group_of(rule.split):
        return group_unit(group)
    # Twins go by their first id, so that what a record says never decides its part.
    return (
        f"if({twin} IS NULL, NULL, min(record_id) OVER (PARTITION BY {twin}))" if twin else "NULL"
    )


def _has_twins(con: Connection, rule: Rule, rows: str) -> bool:
    """Whether equal content marks one record entered twice.

    In a table of codes, different crashes are often recorded alike. With a time of day, a position
    or free text, they are not. Without an id, lookalikes stay together too, unless most rows are such.
    """
    if group_of(rule.split) or isinstance(rule.split, NoSplit):
        return False
    if rule.twins:
        return True
    # Equal rows have equal dates, so a split by date keeps them together anyway.
    if not isinstance(rule.split, ShareSplit | CountSplit) or not (
        values := _values(con, rule, rows)
    ):
        return False
    fine = [name for name, kind in values if kind in ("VARCHAR", "DOUBLE", "TIMESTAMP")]
    sizes = ", ".join(f"count(DISTINCT {name})" for name in fine) or "0"
    [(finest, distinct, total)] = con.execute(
        f"""SELECT greatest({sizes}), count(DISTINCT {content_sql(con, rule, rows)}), count(*)
        FROM {rows}"""
    ).fetchall()
    telling = finest >= _TELLING * distinct or not rule.derivation.id
    return telling and distinct >= total / _MOST_COPIES


def _values(con: Connection, rule: Rule, rows: str) -> list[tuple[str, str]]:
    """The quoted name and the type of each column that says what happened, in no file's order."""
    relation = con.table(rows)
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    apart = [*rule.id_sources, *rule.derivation.outcomes]
    names = sorted((name for name in header_of(con, rows) if name not in apart), key=str.lower)
    return [(identifier(name), types[name]) for name in names]
