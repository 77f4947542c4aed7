"""Reading records that are to be scored, with their related rows, as a build reads its own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roadproof.errors import RoadproofError
from roadproof.extracts.load import check_rejects, load
from roadproof.extracts.locate import locate
from roadproof.records.assembly import OWN, Assembly, assemble
from roadproof.records.derivation import Derivation
from roadproof.records.keys import write_origins
from roadproof.sql import Connection, count, identifier
from roadproof.study.ancestry import ancestry
from roadproof.study.columns import Column, Source
from roadproof.study.related import Related
from roadproof.study.schema import Study


def files_by_table(study: Study, options: Iterable[str]) -> dict[str, list[Path]]:
    """The files of each related table, from options such as `vehicles=new.csv`."""
    files: dict[str, list[Path]] = {}
    for option in options:
        name, _, path = option.partition("=")
        if name not in study.related or not path:
            tables = ", ".join(study.related) or "none"
            raise RoadproofError(
                f"--related {option}: write TABLE=FILE. The study's related tables are: {tables}."
            )
        files.setdefault(name, []).append(Path(path).expanduser())
    return files


def read_new_records(
    con: Connection,
    study: Study,
    needed: Collection[str],
    used: Collection[str],
    file: Path,
    related: Mapping[str, Sequence[Path]],
    scratch: Path,
) -> list[str]:
    """Create `extracted`, `rejects`, `extracts` and `origins`, and return remarks on the joins.

    The files must give the `needed` columns, and may lack the others that are `used`. An aggregate
    comes from its table's files in `related`, which are taken to cover every record, or else from a
    column of `file`. Every row of `file` is kept, whatever its version.
    """
    tables = {name: _narrowed(study.related[name], used, needed) for name in related}
    covers = [name for one in tables.values() for name in one.covers_reads()]
    joined = {name for one in tables.values() for name in one.aggregates}
    given, aggregates = study.needs([*needed, *covers]), study.aggregates()
    columns = {
        name: _optional_unless(name in given and name not in aggregates, column)
        for name, column in study.columns.items()
        if name not in joined and (name in study.needs([*used, *covers]) or not study.id)
    }
    [(database,)] = con.execute("SELECT current_database()").fetchall()
    if tables:
        con.execute("ATTACH ':memory:' AS raw; USE raw")
    _read(con, _from(study.source, [file]), columns, scratch)
    [(absent,)] = con.execute("SELECT flatten(list(absent_columns)) FROM extracts").fetchall()
    for name in sorted(set(absent) & set(given) & set(aggregates)):
        raise RoadproofError(
            f"The model needs {name}, which comes from {aggregates[name]}. Add `--related "
            f"{aggregates[name]}=FILE`, or a column {name} to {file.name}."
        )
    if not tables:
        return []
    for name, table in tables.items():
        con.execute(f"ATTACH ':memory:' AS raw_{name}; USE raw_{name}")
        _read(con, _from(table.source or study.source, related[name]), table.columns, scratch)
    con.execute(f"USE {identifier(database)}")
    built = Assembly.of(study.model_copy(update={"related": tables}))
    assembly = replace(
        built,
        derivation=Derivation.of(study, covers),
        date=None,
        delivered={
            name: replace(one, dated=False) for name, one in built.delivered.items() if name != OWN
        },
        whole=True,
    )
    remarks = [one.message for one in assemble(con, assembly, {}).findings]
    for name in tables:
        if none := count(con, f"covered_{name} WHERE NOT has_rows"):
            remarks.append(f"Records without a row in the files of {name}: {none:,}.")
    return remarks


def _narrowed(table: Related, used: Collection[str], needed: Collection[str]) -> Related:
    """The table with only the aggregates that are used, and no need of any other column."""
    read = [column for name in table.aggregates if name in needed for column in table.reads(name)]
    required = ancestry([*read, *table.key, *table.id], table.columns)
    return table.model_copy(
        update={
            "aggregates": {name: one for name, one in table.aggregates.items() if name in used},
            "columns": {
                name: _optional_unless(name in required, one) for name, one in table.columns.items()
            },
        }
    )


def _optional_unless(required: bool, column: Column) -> Column:
    return column if required else column.model_copy(update={"optional": True})


def _from(source: Source, files: Sequence[Path]) -> Source:
    return source.model_copy(update={"files": [str(file.absolute()) for file in files]})


def _read(con: Connection, source: Source, columns: Mapping[str, Column], scratch: Path) -> None:
    files = locate(source, scratch, scratch)
    load(con, files, source, columns, scratch=scratch)
    check_rejects(con, source)
    write_origins(con, files, source.sheet)
