"""Facts about whole routes: from their files, their files' names, or a side table."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import pyarrow as pa

from roadproof.errors import RoadproofError
from roadproof.extracts.load import check_rejects, load
from roadproof.extracts.locate import SourceFile
from roadproof.extracts.spelling import fold, loose
from roadproof.routes.reading.assembly import Routes
from roadproof.routes.reading.settings import Attribute
from roadproof.sql import connect, identifier
from roadproof.study.columns import Column, Source


def read_attributes(
    routes: Routes,
    attributes: Mapping[str, Attribute],
    tables: Mapping[str, Sequence[SourceFile]],
    scratch: Path,
) -> dict[str, pa.Array]:
    """Each attribute's value for each route, or null. `tables` has the files of each side table."""
    first = routes.rows.take(routes.tracks.starts[:-1])
    files = first["source_file"].to_pylist()
    found = {}
    for name, attribute in attributes.items():
        values: list[str | None] = [None] * len(files)
        if attribute.table:
            listed = _side_table(name, attribute, tables[attribute.table], scratch)
            values = [
                next((listed[key] for key in _keys(*known) if key in listed), None)
                for known in zip(routes.tracks.names, routes.labels, files, strict=True)
            ]
        elif attribute.pattern:
            values = [_search(attribute.pattern, path) for path in routes.paths]
        elif f"attribute_{name}" in first.column_names:
            values = first[f"attribute_{name}"].to_pylist()
        tidied = [" ".join((value or "").split()) or None for value in values]
        found[name] = pa.array(tidied, pa.string())
    return found


def _search(pattern: str, path: str) -> str | None:
    """The file's own name is tried first, so that `^` can mean its start."""
    found = re.search(pattern, PurePosixPath(path).name) or re.search(pattern, path)
    return found[1] if found else None


def _keys(name: str, label: str, file: str) -> list[str]:
    """What a side table may call the route, the most exact first."""
    whole = re.sub(r"#\d+$", "", label)
    labels = [name, label, whole, *_endings(label), *_endings(whole)]
    return [loose(one) for one in (*labels, file, *_endings(file))]


def _endings(path: str) -> list[str]:
    return [path[slash.end() :] for slash in re.finditer("/", path)]


def _side_table(
    name: str, attribute: Attribute, files: Sequence[SourceFile], scratch: Path
) -> dict[str, str]:
    source, column = Source(files=[str(attribute.table)]), attribute.column or name
    with connect() as con:
        columns = {attribute.key: Column(), column: Column(type="category")}
        try:
            load(con, files, source, columns, scratch=scratch)
            check_rejects(con, source)
        except RoadproofError as error:
            remedy = "`key` names the table's column of routes, and `column` that of values."
            raise RoadproofError(f"attributes.{name}: {error} {remedy}") from None
        key, value = identifier(attribute.key), identifier(column)
        rows = con.execute(
            f"""SELECT {key}, {value}, source_file, source_line FROM extracted
            WHERE {key} IS NOT NULL AND {value} IS NOT NULL ORDER BY source_file, source_line"""
        ).fetchall()
    listed: dict[str, str] = {}
    for route, told, file, line in rows:
        if fold(listed.setdefault(loose(route), told)) != fold(told):
            raise RoadproofError(
                f"{file}, line {line:,} gives its route another {column} than an earlier row does. "
                "Keep one row for each route."
            )
    return listed
