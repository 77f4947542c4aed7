"""Checks that the keys of a study agree with one another."""

from collections.abc import Iterator, Mapping

from roadproof.study.ancestry import ancestry
from roadproof.study.columns import SQL_TYPES, Column, Source
from roadproof.study.expressions import references, result_type
from roadproof.study.problems import Key, Problem, suggestion, undeclared
from roadproof.study.related import Aggregate, Related
from roadproof.study.revisions import Revisions
from roadproof.study.schema import RESERVED, Study
from roadproof.study.splits import DateSplit, cuts_a_month, needs_dates

_NUMBERS = ("integer", "number")
_DATES = ("date", "datetime")


def problems(study: Study) -> list[Problem]:
    """Everything inconsistent in a completed study."""
    found = [*_names(study), *_expressions(study)]
    for name, table in study.related.items():
        found += _related(("related", name), table, study)
    if found:  # the remaining checks follow references, which must be sound
        return found
    found += [*_keys(study), *_time(study), *_place(study), *_deliveries(study)]
    names = [name.lower().replace("-", "_") for name in study.experiments]
    if len(set(names)) < len(names):
        found.append(Problem(("experiments",), "two names differ only in letter case or hyphens"))
    return [*found, *study.conflicts()]


def _names(study: Study) -> Iterator[Problem]:
    for key, column, _ in study.references():
        if column is not None and column not in study.columns:
            yield undeclared(key, column, study.columns)


def _columns(at: Key, columns: Mapping[str, Column]) -> Iterator[Problem]:
    seen: set[str] = set()
    types = {name: SQL_TYPES[c.type] for name, c in columns.items() if not c.sql}
    for name, column in columns.items():
        key = (*at, "columns", name)
        if name.lower() in RESERVED:
            remedy = f"Declare it under another name, with `aliases: [{name}]`."
            yield Problem(key, f"{name} is one of Roadproof's own columns. {remedy}")
        if name.lower() in seen:
            yield Problem(key, "differs from another column only in letter case")
        seen.add(name.lower())
        if column.sql:
            yield from _expression((*key, "sql"), column.sql, types)
            types[name] = SQL_TYPES[column.type]


def _types(columns: Mapping[str, Column]) -> dict[str, str]:
    return {name: SQL_TYPES[column.type] for name, column in columns.items()}


def _expressions(study: Study) -> Iterator[Problem]:
    yield from _columns((), study.columns)
    yield from _revisions((), study.source, study.revisions, study.columns)
    types = _types(study.columns)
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
    if study.weight and study.columns[study.weight].type not in _NUMBERS:
        yield Problem(("weight",), f"{study.weight} must be declared as a `number`")


def _time(study: Study) -> Iterator[Problem]:
    for key, name in {"date": study.date, "reported": study.reported}.items():
        if name and study.columns[name].type not in _DATES:
            yield Problem((key,), f"{name} must be declared as a `date` or a `datetime`")
    for key in ("reported", "settling_days"):
        if getattr(study, key) is not None and not study.date:
            yield Problem((key,), "needs the key `date`, to say which month a record is in")
    if needs_dates(study.split) and not (study.date or study.may_be_undated):
        yield Problem(("split",), f"the strategy `{study.split.strategy}` needs the key `date`")
    if study.date and study.columns[study.date].precision and isinstance(study.split, DateSplit):
        for part, (first, last) in study.split.periods().items():
            if cuts_a_month(first, last):
                yield Problem(
                    ("split", part),
                    f"cuts a month in two, and {study.date} gives only the month. Start it on the "
                    "first day of a month, and end it on the last day of one",
                )


def _place(study: Study) -> Iterator[Problem]:
    for name in study.place.axes if study.place else ():
        if study.columns[name].type not in _NUMBERS:
            yield Problem(("place",), f"{name} must be declared as a `number`")
        if name in ancestry(study.id, study.columns) and any(
            study.columns[n].sql for n in study.id
        ):
            yield Problem(
                ("id",), f"comes from {name}, so it must list columns that are not derived"
            )


def _deliveries(study: Study) -> Iterator[Problem]:
    if not (study.source.deliveries or study.related):
        return
    if not study.id:
        key = ("related",) if study.related else ("source", "deliveries")
        yield Problem(key, "needs the key `id`, to tell which rows are of one record")
    covers = [name for one in study.related.values() for name in one.covers_reads()]
    early = ancestry(
        [*study.id, study.date or "", *study.revisions.reads(), *covers], study.columns
    )
    for name in sorted(set(early) & set(study.aggregates())):
        told = (
            "is known only after the join, so `id`, `date`, `revisions` and `covers` cannot use it"
        )
        yield Problem(("related", study.aggregates()[name], "aggregates", name), told)


def _revisions(
    at: Key, source: Source, revisions: Revisions, columns: Mapping[str, Column]
) -> Iterator[Problem]:
    key = (*at, "revisions")
    if revisions != Revisions() and not source.deliveries:
        yield Problem(key, "needs `source.deliveries`, which is `snapshots` or `increments`")
    if revisions.whole and source.deliveries == "increments":
        yield Problem((*key, "whole"), "is for snapshots. Increments withdraw by `withdrawn`")
    if revisions.withdrawn:
        yield from _expression((*key, "withdrawn"), revisions.withdrawn, _types(columns), True)
    if (version := columns.get(revisions.version or "")) and version.type not in _NUMBERS + _DATES:
        yield Problem((*key, "version"), f"{revisions.version} must be a number or a date")


def _related(at: Key, table: Related, study: Study) -> Iterator[Problem]:
    if not table.source:
        yield Problem(at, "the key `source` is missing")
        return
    yield from _columns(at, table.columns)
    yield from _revisions(at, table.source, table.revisions, table.columns)
    if study.id and len(table.key) != len(study.id):
        yield Problem((*at, "key"), f"needs one column for each of {', '.join(study.id)}")
    if table.source.deliveries == "increments" and not table.id:
        yield Problem(
            at, "comes in increments, so it needs an `id` to tell a new row from a revision"
        )
    if table.covers:
        yield from _expression((*at, "covers"), table.covers, _types(study.columns), True)
    version = filter(None, [table.revisions.version])
    for name in (*table.key, *table.id, *table.revisions.scope, *version):
        if name not in table.columns:
            yield undeclared(at, name, table.columns)
    for name, aggregate in table.aggregates.items():
        key = (*at, "aggregates", name)
        if (
            study.columns[name] != table.column(name)
            or study.related[study.aggregates()[name]] is not table
        ):
            yield Problem(key, "is the name of another column too. Rename it")
        yield from _aggregate(key, aggregate, table)


def _aggregate(at: Key, aggregate: Aggregate, table: Related) -> Iterator[Problem]:
    for key, sql in aggregate.conditions().items():
        yield from _expression((*at, key), sql, _types(table.columns), condition=True)
    for name in aggregate.named():
        if name not in table.columns:
            yield undeclared(at, name, table.columns)
        elif name == aggregate.max and table.columns[name].type in ("text", "category"):
            yield Problem(
                (*at, "max"), f"{name} holds codes, which have no order. Make it a number"
            )
    if aggregate.first and not (aggregate.order or table.id):
        yield Problem(at, "needs an `order`, or an `id` on its table, to say which row is first")
