"""Commands that act on the holdout, and on the model in use."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from orchestration.cli.group import FILE, command
from warehouse.home import Home

_DAY = click.DateTime(["%Y-%m-%d"])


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


@command("new-round")
@click.argument("name")
@click.option(
    "--from", "first", type=_DAY, help="The first day to seal. Default: the first unseen."
)
@click.option(
    "--until",
    "last",
    type=_DAY,
    help="The last day to seal. Without it, a promoted model is not monitored.",
)
@click.option("--reason", help="Why, for the ledger.")
def new_round(
    home: Home, name: str, first: datetime | None, last: datetime | None, reason: str | None
) -> None:
    """Hand the released holdout to training, and seal new records in its place."""
    from orchestration.commands.rounds import new_round

    new_round(home, name, first and first.date(), last and last.date(), reason)


@command()
@click.argument("name")
@click.option("--reason", required=True, help="Why, for the ledger.")
@click.option("--experiment", help="Whose model. Default: the opening's first.")
@click.option("--round", "of_round", type=click.IntRange(1), help="Default: the last one opened.")
@click.option("--opening", type=click.IntRange(1), help="Default: the last one.")
@click.option("--retire", is_flag=True, help="Go back to using the current model.")
def promote(home: Home, name: str, **choice: Any) -> None:
    """Use a model that was scored on a holdout, whatever is trained after it."""
    from orchestration.commands.rounds import promote

    promote(home, name, **choice)


@command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Default: print it.")
@click.option("--experiment", help="Whose model to use. Default: the promoted, else the first.")
@click.option("--current", is_flag=True, help="Use the current model, though one is promoted.")
@click.option(
    "--related", metavar="TABLE=FILE", multiple=True, help="The records' rows of a related table."
)
@click.option(
    "--frames",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="New routes' images or videos.",
)
def score(home: Home, name: str, file: Path, **choice: Any) -> None:
    """Score new records with the promoted model, else the current one. They need no label."""
    from orchestration.commands.score import score

    score(home, name, file, **choice)
