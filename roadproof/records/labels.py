"""Classes, and the label that each record gets from its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

from roadproof.errors import RoadproofError
from roadproof.extracts.spelling import code_of
from roadproof.findings import Finding
from roadproof.sql import Connection, identifier, literal
from roadproof.study.expressions import enclosed
from roadproof.study.schema import Target
from roadproof.words import listed

MAX_CLASSES = 50
DEVELOPMENT = "part IN ('train', 'validation')"


@dataclass(frozen=True)
class Class:
    """One class, and the outcomes that mean it."""

    label: str
    outcomes: list[str]
    focus: bool


def focus_of(classes: Sequence[Class]) -> str:
    """The name of the class that matters most."""
    return next(one.label for one in classes if one.focus)


def label_sql(target: Target, classes: Sequence[Class]) -> str:
    """SQL for a row's class, whatever the outcome's case or spacing. NULL if it has none."""
    cases = " ".join(
        f"WHEN {_folded(literal(outcome))} THEN {literal(one.label)}"
        for one in classes
        for outcome in dict.fromkeys((*one.outcomes, *map(code_of, one.outcomes)))
    )
    return f"CASE {_folded(_outcome(target))} {cases} END"


def settle_classes(
    con: Connection, rows: str, target: Target, labelled: bool = True
) -> list[Class]:
    """The declared classes or, failing that, the outcomes among the development rows."""
    found = con.execute(
        f"""SELECT first(spelt ORDER BY n DESC, spelt) AS name FROM (
            SELECT {_tidied(_outcome(target))} AS spelt, count(*) AS n FROM {rows}
            WHERE {DEVELOPMENT} GROUP BY ALL
        ) WHERE spelt <> '' GROUP BY lower(spelt)
        ORDER BY TRY_CAST(name AS DOUBLE), lower(name) LIMIT {MAX_CLASSES + 1}"""
    ).fetchall()
    outcomes = [name for (name,) in found]
    if not target.classes and len(outcomes) > MAX_CLASSES:
        raise RoadproofError(
            f"target: it takes more than {MAX_CLASSES} values. Group them under `target.classes`, "
            "or derive the outcome with `target.sql`."
        )
    declared = target.classes or {name: [name] for name in outcomes}
    classes = [Class(label, values, False) for label, values in declared.items()]
    query = f"SELECT {label_sql(target, classes)}, count(*) FROM {rows} WHERE {DEVELOPMENT}"
    counts = dict(con.execute(f"{query} GROUP BY ALL").fetchall()) if classes else {}
    present = [label for label in declared if label in counts]
    if len(present) < 2 and labelled:
        seen = listed(map(repr, outcomes)) or "none"
        raise RoadproofError(
            f"target: a study needs two classes among its training and validation records, and "
            f"these have {len(present)}. Their outcomes are: {seen}. Check `target` (for routes, "
            "`labels` and `track`), `population` and `split` against the files."
        )
    focus = target.focus or min(
        reversed(present), key=counts.__getitem__, default=next(iter(declared))
    )
    if focus not in declared:
        raise RoadproofError(f"target.focus: {focus!r} is not one of {', '.join(declared)}.")
    return [Class(one.label, one.outcomes, one.label == focus) for one in classes]


def unlabelled(con: Connection, records: str, target: Target) -> list[Finding]:
    """A finding for the development records that have no class."""
    counts = con.execute(
        f"""SELECT nullif({_tidied(_outcome(target))}, ''), count(*) FROM {records}
        WHERE {DEVELOPMENT} AND label IS NULL GROUP BY ALL ORDER BY 2 DESC, 1"""
    ).fetchall()
    if not counts:
        return []
    each = listed(f"{'blank' if v is None else repr(v)} ({n:,})" for v, n in counts)
    stated = any(value is not None for value, _ in counts)
    return [
        Finding(
            "unlabelled_records",
            "warning" if stated else "note",
            target.column or "target",
            f"{sum(n for _, n in counts):,} development records belong to no class, so no model "
            f"trains or is scored on them. Their outcomes: {each}.",
            "If one of these outcomes has a meaning, add it under `target.classes`."
            if stated
            else "Nothing, if their outcomes are not known yet.",
        )
    ]


def _outcome(target: Target) -> str:
    return enclosed(target.sql) if target.sql else identifier(str(target.column))


def _tidied(value: str) -> str:
    return rf"regexp_replace(nfc_normalize(trim({value}::VARCHAR)), '^(-?\d+)\.0+$', '\1')"


def _folded(value: str) -> str:
    return f"lower({_tidied(value)})"
