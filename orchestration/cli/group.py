"""What every command shares: the home, and failing without a traceback."""

import io
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from roadproof.errors import RoadproofError
from warehouse.home import Home

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_home_option = click.option(
    "--home",
    type=click.Path(file_okay=False),
    help="The folder with studies/ and all results. Default: ROADPROOF_HOME, else this folder.",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="roadproof")
@_home_option
@click.pass_context
def main(context: click.Context, home: str | None) -> None:
    """Turn raw road-safety data into results that a sceptic can trust."""
    context.obj = home
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives a redirected one its code page
        sys.stdout.reconfigure(encoding="utf-8")


def command(name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """A command that takes the home first, and ends a failure with its cause and no traceback."""

    def register(function: Callable[..., None]) -> click.Command:
        @main.command(name)
        @_home_option
        @wraps(function)
        def run(home: str | None, **options: Any) -> None:
            try:
                function(Home.at(home or click.get_current_context().obj), **options)
            except RoadproofError as error:
                raise click.ClickException(str(error)) from None
            except BrokenPipeError:  # such as `| head`, which Click ends quietly
                raise
            except OSError as error:
                raise click.ClickException(f"{error}. Nothing stored was lost.") from None

        return run

    return register
