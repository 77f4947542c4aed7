"""`roadproof new`: draft a study file."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from assets.studies import check_name
from orchestration.commands.terminal import console, plain
from roadproof.drafting.bench import Bench, portable
from roadproof.drafting.draft import SCHEMA_FILE, Draft
from roadproof.errors import RoadproofError
from roadproof.extracts.locate import is_url, local_files, locate
from roadproof.records.keys import header_of
from roadproof.sql import connect, literal
from roadproof.study.columns import Source
from roadproof.study.loading import json_schema
from roadproof.study.problems import suggestion
from warehouse import atomic
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.neighbours import neighbours


def new(
    home: Home,
    name: str,
    paths: Sequence[str],
    drafter: Callable[[Bench], Draft],
    suffixes: Sequence[str] = (),
    **reading: str | None,
) -> None:
    """Write `studies/<name>.yaml`, and say what to confirm in it.

    Folders give their tables, and their files that end in one of `suffixes`.
    """
    check_name(home, name)
    if name in home.study_files():
        raise RoadproofError(f"{home.study_file(name)} exists. Edit it, or choose another name.")
    entries = [path if is_url(path) else _entry(home, path, suffixes) for path in paths]
    source = Source.model_validate({"files": entries, **reading})
    out, notes = console(), console(stderr=True)
    vault = home.vault(name)
    files = locate(source, home.root, home.downloads(name), suffixes)
    vault.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=vault, suffix=".part") as scratch, connect() as con:
        con.execute(f"SET temp_directory = {literal(Path(scratch) / 'spill')}")

        def withhold() -> list[str]:
            overlapping = []
            for other in neighbours(con, Ledger(home, name), header_of(con, "extracted")):
                other.withhold(con, training_too=False)
                overlapping += [other.ledger.study] * bool(other.withhold(con, training_too=True))
            return overlapping

        def progress(message: str) -> None:
            notes.print(plain(message, "dim"))

        draft = drafter(Bench(con, home.root, source, files, Path(scratch), progress, withhold))
    draft.study()
    path = home.studies / f"{name}.yaml"
    atomic.write(home.studies / SCHEMA_FILE, json.dumps(json_schema(), indent=1).encode())
    atomic.write(path, draft.text().encode())
    out.print(plain(f"Wrote {path}. Confirm in it:", "bold"))
    for point, keys in draft.to_confirm.items():
        out.print(plain(f"- {', '.join(keys)}: {point}"))
    out.print(plain(f"Then run: roadproof build {name}", "bold"))


def _entry(home: Home, typed: str, suffixes: Sequence[str]) -> str:
    """A path as the study file gives it, once it is known to hold data."""
    path = Path(typed)
    entry = portable(home.root, path)
    try:
        local_files(Source(files=[entry]), home.root, suffixes)
    except RoadproofError:  # its remedy is for a study file, and there is none yet
        if path.is_dir():
            raise RoadproofError(f"--from: the folder {typed} holds no file of data.") from None
        remedy = suggestion(path.name, sorted(one.name for one in path.parent.glob("*")))
        remedy += " A path or name that has spaces needs quotes." * (typed == path.name)
        raise RoadproofError(f"--from: no file of data matches {typed!r}.{remedy}") from None
    return entry
