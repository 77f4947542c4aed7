"""`roadproof prune`."""

from rich.filesize import decimal

from orchestration import pruning
from orchestration.commands.terminal import console, plain
from orchestration.instance import open_instance, using_history
from orchestration.settings import load_settings
from roadproof.errors import RoadproofError
from warehouse.home import Home


def prune(home: Home, days: int | None, dry_run: bool) -> None:
    """Prune now, and list what goes."""
    if not home.studies.is_dir():
        raise RoadproofError(f"{home.root} is no home: it has no studies folder. Give --home.")
    days = load_settings(home).keep_days if days is None else days
    out = console()
    with using_history(home):
        sizes = pruning.prune_files(home, days, dry_run)  # first: the history needs room to open
        for path in sizes:
            out.print(plain(path.relative_to(home.root).as_posix(), "dim"))
        with open_instance(home) as instance:
            runs = pruning.prune_runs(home, instance, days, dry_run)
    did, size = "Would remove" if dry_run else "Removed", decimal(sum(sizes.values()))
    out.print(plain(f"{did} {runs:,} runs and {len(sizes):,} files or folders ({size})."))
