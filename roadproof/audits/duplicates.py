"""Record ids that appear more than once, and whether their labels agree."""

from functools import partial
from importlib.resources import files

from roadproof.audits import charts
from roadproof.audits.subject import Audit, Audited
from roadproof.findings import Finding
from roadproof.sql import count, identifier
from roadproof.words import percent

_MOST_LISTED = 1_000


def audit_duplicates(audited: Audited) -> Audit:
    """Repeats among all unsealed rows. `repeated_ids` lists 1,000 at most, conflicts first."""
    content = ", ".join(["label", *map(identifier, audited.columns)])
    query = files(__package__).joinpath("repeats.sql").read_text("utf-8")
    found = audited.con.sql(
        query.format(table=audited.table, content=content, limit=_MOST_LISTED)
    ).to_arrow_table()
    totals = ["ids", "extra_rows", "copied_ids", "conflicting_ids"]
    listed = found.drop_columns(totals)
    ids, extra, copied, conflicts = (found[name][0].as_py() if len(found) else 0 for name in totals)

    findings = []
    subject = ", ".join(audited.id_columns) or "record_id"
    if ids:
        first = listed.slice(0, 1).to_pylist()[0]
        example = f"For example, {first['record_id']} is at {' and '.join(first['places'][:2])}"
        rows = count(audited.con, audited.table)
        findings.append(
            Finding(
                "repeated_ids",
                "warning" if ids > copied else "note",
                subject,
                f"Ids that appear more than once: {ids:,}, of which {copied:,} are exact copies. "
                f"They add {extra:,} rows, {percent(extra, rows)} of all. {example}. Exact copies "
                "count once, and rows that differ all count, in audits and in training.",
                "If later files revise earlier ones, declare `source.deliveries`. If the rows are "
                "different crashes, add the columns that tell them apart to the id.",
            )
        )
        if conflicts:
            findings.append(
                Finding(
                    "conflicting_labels",
                    "warning",
                    subject,
                    f"Ids whose rows disagree on the label: {conflicts:,}. {example}, as "
                    f"{' and '.join(map(repr, first['labels']))}.",
                    "Models learn from each of those labels. If a later file holds the correction, "
                    "declare `source.deliveries`, so that only the newest counts.",
                )
            )
    bars = [
        charts.Bar("labels conflict", conflicts, marked=conflicts > 0),
        charts.Bar("other values differ", ids - copied - conflicts),
        charts.Bar("exact copies", copied),
    ]
    title = "Ids that appear more than once"
    plot = partial(charts.ranking, title, "ids", bars if ids else [], "needs a decision")
    return Audit(findings, {"repeated_ids": listed}, {"repeated_ids": plot})
