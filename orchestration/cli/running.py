"""Commands that build studies and run the service."""

from typing import Any

import click

from orchestration.cli.group import command
from warehouse.home import Home


@command()
def demo(home: Home) -> None:
    """Build simulated studies and print their results."""
    from orchestration.commands.demo import demo

    demo(home)


@command()
@click.argument("name", required=False)
@click.option(
    "--until",
    type=click.Choice(["records", "audits", "bounds", "model", "exports"]),
    default="exports",
    help="The last stage to build.",
)
def build(home: Home, name: str | None, until: Any) -> None:
    """Bring one study, or every study, up to date. The holdout stays sealed."""
    from orchestration.commands.build import build

    build(home, [name] if name else [], until)


@command()
@click.option("--port", type=click.IntRange(1, 65534), default=3000, show_default=True)
def serve(home: Home, port: int) -> None:
    """Run the Dagster UI and its automation on loopback, and the reports on the next port."""
    from orchestration.commands.serve import serve

    serve(home, port)
