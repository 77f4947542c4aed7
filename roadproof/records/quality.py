"""Findings about how the files were read. Values are quoted from unsealed rows only."""

from roadproof.findings import Finding
from roadproof.sql import Connection, count
from roadproof.study.splits import DateSplit, NoSplit, Split


def unreadable_values(con: Connection, rows: str) -> list[Finding]:
    """A finding for each column with cells that its type could not hold."""
    columns = con.execute(
        f"""SELECT cell.name, count(*), min((source_file, source_line, cell.text[:40]))
        FROM (SELECT source_file, source_line, unnest(unreadable) AS cell FROM {rows})
        GROUP BY ALL ORDER BY 1"""
    ).fetchall()
    return [
        Finding(
            "unreadable_values",
            "warning",
            name,
            f"{number:,} unsealed values of {name} do not fit its type and are treated as blank. "
            f"The first is {text!r}, in {file}, line {line}.",
            "Correct the file or the column's `type`, or list the value under `missing`.",
        )
        for name, number, (file, line, text) in columns
    ]


def about_files(con: Connection, listed_in: str = "rejects") -> list[Finding]:
    """Findings from the tables `rejects`, which is published as `listed_in`, and `extracts`."""
    rejected = con.execute(
        """SELECT source_file, count(*), min((source_line, reason)) FROM rejects
        GROUP BY ALL ORDER BY 1"""
    ).fetchall()
    lacking = con.execute(
        "SELECT source_file, absent_columns FROM extracts WHERE len(absent_columns) > 0 ORDER BY 1"
    ).fetchall()
    return [
        *(
            Finding(
                "rejected_rows",
                "warning",
                file,
                f"{number:,} rows of {file} could not be read. The first is line {line}: {reason}.",
                f"The table `{listed_in}` lists each one. Correct them in the file.",
            )
            for file, number, (line, reason) in rejected
        ),
        *(
            Finding(
                "absent_columns",
                "warning",
                file,
                f"{file} lacks {', '.join(names)}, so its rows are blank there.",
                "If the file has them under other headers, list those under `aliases`.",
            )
            for file, names in lacking
        ),
    ]


def about_parts(con: Connection, split: Split) -> list[Finding]:
    """Findings from the tables `split_summary` and `present`, which has each row's stored part."""
    rows = dict(con.execute("FROM split_summary").fetchall())
    declared = ["train", *["validation"] * bool(split.validation)]
    declared += [] if isinstance(split, NoSplit) else ["holdout"]
    findings = [
        Finding(
            "empty_part",
            "warning",
            part,
            f"The split declares a {part} part, but no record falls in it.",
            "Check the split and the population against the files, or add the missing files.",
        )
        for part in declared
        if part not in rows
    ]
    findings += _stale_exclusions(con, split)
    superseded = "rows_superseded" if "rows_superseded" in con.table("extracts").columns else "0"
    [(read, rejected)] = con.execute(
        f"SELECT sum(rows_read - {superseded}), (SELECT count(*) FROM rejects) FROM extracts"
    ).fetchall()
    if read != (placed := sum(rows.values())) + rejected:
        message = (
            f"{read:,} rows were read, but {placed:,} have a part and {rejected:,} are rejects."
        )
        remedy = "This is a fault in Roadproof: report it, and do not rely on this build."
        findings.append(Finding("rows_lost", "blocking", "split", message, remedy))
    return findings


def _stale_exclusions(con: Connection, split: Split) -> list[Finding]:
    """The unsealed records that a revision has moved into the population, or out of it."""
    dated = "true"
    if isinstance(split, DateSplit):
        periods = (f"day BETWEEN '{a}' AND '{b}'" for a, b in split.periods().values())
        dated = " OR ".join([*periods, f"day > '{split.holdout[1]}'"])
    entered = count(con, f"present WHERE part = 'excluded' AND inside AND ({dated})")
    left = count(
        con,
        """(SELECT 1 FROM present WHERE part NOT IN ('excluded', 'holdout', 'withheld')
        GROUP BY record_id HAVING NOT bool_or(inside))""",
    )
    told = {
        "rows were excluded when they first came, and would not be as revised.": entered,
        "records are still used, although as revised they are outside the population.": left,
    }
    remedy = "A record keeps its part. To place them all again, make any edit to `population`."
    return [
        Finding("stale_exclusion", "warning", "population", f"{number:,} {words}", remedy)
        for words, number in told.items()
        if number
    ]
