"""Commands that build studies and run the service."""

from typing import Any

import click

from orchestration.cli.group import command
from orchestration.startup import loading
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
    with loading():
        from orchestration.commands.build import build

    build(home, [name] if name else [], until)


_PARTS = ["code", "daemon", "ui", "reports"]
_port = click.option("--port", type=click.IntRange(1, 65533), default=3000, show_default=True)


@command()
@_port
@click.option("--only", type=click.Choice(_PARTS), help="Run one part, as a container does.")
@click.option("--host", default="127.0.0.1", help="With --only: the address to listen on.")
@click.option("--code-host", default="127.0.0.1", help="With --only: where the part `code` runs.")
def serve(home: Home, port: int, only: str | None, host: str, code_host: str) -> None:
    """Run the Dagster UI and its automation on loopback, and the reports on the next port."""
    from orchestration.commands.serve import serve, serve_part

    if only:
        serve_part(home, only, port, host, code_host)
    elif {host, code_host} != {"127.0.0.1"}:
        raise click.UsageError("--host and --code-host need --only. The service has no login.")
    else:
        serve(home, port)


@command()
def worker(home: Home) -> None:
    """Run the steps that a cluster's runs send, one at a time."""
    from orchestration.deployment import REDIS, uses_workers

    if not uses_workers():
        raise click.ClickException(f"A worker takes its steps from Redis. Set {REDIS}.")
    with loading():
        from orchestration.cluster.worker import work

    raise SystemExit(work(home))


@command()
@click.argument("part", type=click.Choice([*_PARTS, "worker"]))
@_port
def health(home: Home, part: str, port: int) -> None:
    """Fail unless this part of the service is well on this host."""
    from orchestration.commands.health import health

    health(home, part, port)


@command()
@click.option(
    "--days", type=click.IntRange(0, 36_500), help="Keep what is newer. Default: keep_days, or 30."
)
@click.option("--dry-run", is_flag=True, help="List what would go, and remove nothing.")
def prune(home: Home, days: int | None, dry_run: bool) -> None:
    """Remove old runs, and derived files that no study uses. It never touches state/."""
    from orchestration.commands.prune import prune

    prune(home, days, dry_run)
