"""Commands that act on the holdout, and on the model in use."""

from pathlib import Path
from typing import Any

import click

from orchestration.cli.group import FILE, command
from warehouse.home import Home


@command("open-holdout")
@click.argument("name")
@click.option("--i-have-finished-tuning", "finished", is_flag=True, help="Required.")
@click.option("--release", is_flag=True, help="Unseal the rows of a holdout that is open already.")
@click.option("--opening", type=click.IntRange(1), help="This opening's number, if not the first.")
@click.option("--reason", help="Why the holdout is opened again.")
def open_holdout(home: Home, name: str, finished: bool, **flag: Any) -> None:
    """Freeze the models and score them on the holdout. The ledger keeps this for good."""
    if not finished:
        raise click.UsageError(
            "A holdout can be trusted only once. When you will change nothing more, add "
            "--i-have-finished-tuning."
        )
    from orchestration.commands.build import open_holdout

    open_holdout(home, name, {key: value for key, value in flag.items() if value})


@command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Default: print it.")
@click.option("--experiment", help="Whose model to use. Default: the study's first.")
def score(home: Home, name: str, file: Path, out: Path | None, experiment: str | None) -> None:
    """Score new records with a study's model. They need no label."""
    from orchestration.commands.score import score

    score(home, name, file, out, experiment)
