"""Commands that show results, or check them."""

from typing import Any

import click

from orchestration.cli.group import FILE, command
from warehouse.home import Home


@command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(home: Home, name: str | None, as_json: bool) -> None:
    """Show the seal, findings, scores and any failure."""
    from orchestration.commands.status import status

    status(home, name, as_json)


@command()
@click.argument("name")
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Print every row, as CSV.")
def sql(home: Home, name: str, query: str, as_csv: bool) -> None:
    """Query a study's unsealed tables."""
    from orchestration.commands.query import query as run

    run(home, name, query, as_csv)


@command()
@click.argument("file", type=FILE)
@click.option(
    "--group", metavar="COLUMN", help="What intervals resample. Default: group, else rows."
)
@click.option("--weight", metavar="COLUMN", help="Sampling weights. Default: weight, else none.")
@click.option("--focus", metavar="CLASS", help="The class that matters most. Default: the rarest.")
@click.option("--seed", default=0, show_default=True, help="The seed of the resamples.")
@click.option("--resamples", type=click.IntRange(2), default=1000, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(_: Home, /, **options: Any) -> None:
    """Score anyone's predictions: a file of label and p_<class> columns."""
    from orchestration.commands.check import evaluate

    evaluate(**options)


@command()
@click.argument("name")
def verify(home: Home, name: str) -> None:
    """Recompute the hashes and scores of a study's bundle. NAME may be a bundle's folder."""
    from orchestration.commands.check import verify

    verify(home, name)
