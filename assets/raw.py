"""Reading a study's files."""

from collections.abc import Mapping
from functools import partial

from roadproof.errors import RoadproofError
from roadproof.extracts.locate import SourceFile, locate
from roadproof.study.columns import Column, Source
from warehouse.ledger import Ledger
from warehouse.steps import Step
from warehouse.work import Work

_UNREAD: dict[str, object] = {"description": None, "known": "at-report", "bins": []}


def raw_step(
    source: Source,
    declared: Mapping[str, Column],
    name: str = "raw",
    suffixes: tuple[str, ...] = (),
) -> Step:
    """Reads the files. Settings that cannot change what is read are left out of its fingerprint."""
    source = source.model_copy(update={"deliveries": None, "max_rejects": 0})
    columns = {
        key: column.model_copy(update=_UNREAD | {"codes": dict.fromkeys(column.codes, "")})
        for key, column in declared.items()
        if not column.sql
    }
    return Step(
        name,
        "records",
        "One row per row of the source files, typed, with its file and line. It holds sealed rows, "
        "so it lives in the vault and has no preview.",
        partial(_raw, source=source, columns=columns, suffixes=suffixes),
        access="sealed",
        watches=lambda ledger: [(f.name, f.sha256) for f in _files(source, ledger, suffixes)],
    )


def _files(source: Source, ledger: Ledger, suffixes: tuple[str, ...]) -> list[SourceFile]:
    return locate(source, ledger.home.root, ledger.home.vault(ledger.study) / "downloads", suffixes)


def _raw(work: Work, source: Source, columns: dict[str, Column], suffixes: tuple[str, ...]) -> None:
    from roadproof.extracts.load import load
    from roadproof.records.keys import write_origins

    files = _files(source, work.ledger, suffixes)
    load(
        work.con,
        files,
        source,
        columns,
        scratch=work.scratch,
        progress=work.progress,
        suffixes=suffixes,
    )
    if files != _files(source, work.ledger, suffixes):
        raise RoadproofError(
            "A source file changed while it was read. Build again once it is whole."
        )
    write_origins(work.con, files, source.sheet)
