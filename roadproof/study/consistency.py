"""Checks that the keys of a study agree with one another."""

from collections.abc import Iterator, Mapping

from roadproof.study.columns import SQL_TYPES
from roadproof.study.expressions import references, result_type
from roadproof.study.problems import Key, Problem, suggestion, undeclared
from roadproof.study.schema import RESERVED, Study, ancestry
from roadproof.study.splits import needs_dates


def problems(study: Study) -> list[Problem]:
    """Everything inconsistent in a completed study."""
    found = [*_names(study), *_expressions(study)]
    if found:  # the remaining checks follow references, which must be sound
        return found
    found += _keys(study)
    names = [name.lower().replace("-", "_") for name in study.experiments]
    if len(set(names)) < len(names):
        found.append(Problem(("experiments",), "two names differ only in letter case or hyphens"))
    return [*found, *study.conflicts()]


def _names(study: Study) -> Iterator[Problem]:
    seen: set[str] = set()
    for name in study.columns:
        if name.lower() in RESERVED:
            remedy = f"Declare it under another name, with `aliases: [{name}]`."
            yield Problem(("columns", name), f"{name} is one of Roadproof's own columns. {remedy}")
        if name.lower() in seen:
            yield Problem(("columns", name), "differs from another column only in letter case")
        seen.add(name.lower())
    for key, column, _ in study.references():
        if column is not None and column not in study.columns:
            yield undeclared(key, column, study.columns)


def _expressions(study: Study) -> Iterator[Problem]:
    types = {name: SQL_TYPES[c.type] for name, c in study.columns.items() if not c.sql}
    for name, column in study.columns.items():
        if column.sql:
            yield from _expression(("columns", name, "sql"), column.sql, types)
            types[name] = SQL_TYPES[column.type]
    if study.target.sql:
        yield from _expression(("target", "sql"), study.target.sql, types)
    if study.population:
        yield from _expression(("population",), study.population, types, condition=True)
    types |= {"label": "VARCHAR", "record_id": "VARCHAR"}
    for name, experiment in study.experiments.items():
        if experiment.filter:
            key = ("experiments", name, "filter")
            yield from _expression(key, experiment.filter, types, condition=True)


def _expression(
    key: Key, sql: str, types: Mapping[str, str], condition: bool = False
) -> Iterator[Problem]:
    try:
        if unknown := sorted(references(sql) - {name.lower() for name in types}):
            yield Problem(
                key,
                f"uses {unknown[0]}, which is not declared under `columns` (a derived column must "
                f"stand above its uses; text goes in 'single quotes').{suggestion(unknown[0], types)}",
            )
        elif (kind := result_type(sql, types)) != "BOOLEAN" and condition:
            yield Problem(key, f"must be a condition that is true or false, but gives {kind}")
    except ValueError as error:
        yield Problem(key, str(error))


def _keys(study: Study) -> Iterator[Problem]:
    if not all(entry.strip() for entry in study.source.files):
        yield Problem(("source", "files"), "has an empty entry")
    if set(ancestry(study.id, study.columns)) & set(study.target_columns()):
        yield Problem(
            ("id",), "must not come from the target, or a revised outcome is a new record"
        )
    if len(study.id) == 1 and study.columns[study.id[0]].type != "text":
        yield Problem(
            ("columns", study.id[0]), "is the id, and ids stay as written: make it `text`"
        )
    if study.date and study.columns[study.date].type not in ("date", "datetime"):
        yield Problem(("date",), f"{study.date} must be declared as a `date` or a `datetime`")
    if needs_dates(study.split) and not (study.date or study.may_be_undated):
        yield Problem(("split",), f"the strategy `{study.split.strategy}` needs the key `date`")
