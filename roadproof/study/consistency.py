"""Checks that the keys of a study agree with one another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from roadproof.study.columns import SQL_TYPES
from roadproof.study.expressions import references, result_type
from roadproof.study.schema import RESERVED, Experiment, Study, ancestry
from roadproof.study.splits import group_of, needs_dates

Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    """What is wrong, and at which key of the file."""

    key: Key
    cause: str


def suggestion(name: str, known: Iterable[str]) -> str:
    """` Did you mean ...?`, if one of `known` is close."""
    spelt = {other.lower(): other for other in known}
    close = get_close_matches(name.lower(), spelt, n=1)
    return f" Did you mean {spelt[close[0]]}?" if close else ""


def problems(study: Study) -> list[Problem]:
    """Everything inconsistent in a completed study."""
    found = [*_names(study), *_expressions(study)]
    if found:  # the remaining checks follow references, which must be sound
        return found
    found += _keys(study)
    names = [name.lower().replace("-", "_") for name in study.experiments]
    if len(set(names)) < len(names):
        found.append(Problem(("experiments",), "two names differ only in letter case or hyphens"))
    for name, experiment in study.experiments.items():
        found += _features(study, ("experiments", name), experiment)
    return found


def barred(study: Study, name: str) -> str | None:
    """Why this declared column cannot be a feature, if it cannot."""
    sources = ancestry([name], study.columns)
    if shared := [source for source in sources if source in study.target_columns()]:
        through = "it" if name in shared else f"{shared[0]}, as this column is"
        return f"the target is derived from {through}"
    if later := [source for source in sources if study.columns[source].known == "later"]:
        return f"{later[0]} is declared `known: later`, so it is not known at report time"
    if study.id == [name]:
        return "it is the record's id"
    if study.columns[name].type == "text":
        return "it is free text. If it holds codes, declare it as a `category`"
    return None


def _undeclared(key: Key, name: str, known: Iterable[str]) -> Problem:
    return Problem(key, f"{name} is not declared under `columns`.{suggestion(name, known)}")


def _names(study: Study) -> Iterator[Problem]:
    seen: set[str] = set()
    for name in study.columns:
        if name.lower() in RESERVED:
            remedy = f"Declare it under another name, with `aliases: [{name}]`."
            yield Problem(("columns", name), f"{name} is one of Roadproof's own columns. {remedy}")
        if name.lower() in seen:
            yield Problem(("columns", name), "differs from another column only in letter case")
        seen.add(name.lower())
    named: list[tuple[Key, str | None]] = [
        *((("id",), name) for name in study.id),
        *((("accepted_leaks", name), name) for name in study.accepted_leaks),
        (("target", "column"), study.target.column),
        (("date",), study.date),
        (("feed",), study.feed),
        (("cluster",), None if study.cluster == "record_id" else study.cluster),
        (("split", "group"), group_of(study.split)),
    ]
    for key, column in named:
        if column is not None and column not in study.columns:
            yield _undeclared(key, column, study.columns)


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
    if len(study.id) == 1 and study.columns[study.id[0]].type != "text":
        yield Problem(
            ("columns", study.id[0]), "is the id, and ids stay as written: make it `text`"
        )
    if study.date and study.columns[study.date].type not in ("date", "datetime"):
        yield Problem(("date",), f"{study.date} must be declared as a `date` or a `datetime`")
    if needs_dates(study.split) and not study.date:
        yield Problem(("split",), f"the strategy `{study.split.strategy}` needs the key `date`")


def _features(study: Study, key: Key, experiment: Experiment) -> Iterator[Problem]:
    fields, found = experiment.fields(), []
    if not fields:
        found.append(Problem((*key, "features"), "needs at least one feature"))
    for block, names in experiment.features.items():
        for position, name in enumerate(names):
            at = (*key, "features", block, position)
            if name not in study.columns:
                found.append(_undeclared(at, name, study.columns))
            elif cause := barred(study, name):
                found.append(Problem(at, f"{name} cannot be a feature: {cause}."))
            elif fields.count(name) > 1:
                found.append(Problem(at, f"{name} is listed more than once"))
    yield from found
    if not found:
        try:
            types = {name: study.columns[name].type for name in fields}
            experiment.models.check(types, list(study.target.classes) or None)
        except ValueError as error:
            yield Problem((*key, "models"), str(error))
