"""Reading a study's files."""

from collections.abc import Mapping
from functools import partial

from roadproof.extracts.locate import SourceFile, locate
from roadproof.study.columns import Column, Source
from warehouse import code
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
    return locate(source, ledger.home.root, ledger.home.downloads(ledger.study), suffixes)


def _raw(work: Work, source: Source, columns: dict[str, Column], suffixes: tuple[str, ...]) -> None:
    from roadproof.extracts.load import extracted, write_accounts
    from roadproof.extracts.pieces import read_pieces
    from roadproof.records.keys import write_origins

    files = _files(source, work.ledger, suffixes)
    pieces = read_pieces(
        files,
        source,
        columns,
        folder=work.pieces.path,
        scratch=work.scratch,
        progress=work.progress,
        suffixes=suffixes,
        code=code.digest(code.closure([read_pieces.__module__])),
    )
    work.view("extracted", extracted(pieces, work.pieces.sql), pieces.files)
    write_accounts(work.con, pieces)
    write_origins(work.con, files, source.sheet)
