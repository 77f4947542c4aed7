"""The `roadproof` command: its options alone. The work is in `commands`."""

import sys
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from roadproof.errors import RoadproofError
from warehouse.home import Home

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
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


@command()
def demo(home: Home) -> None:
    """Build simulated studies and print their results."""
    from orchestration.commands.demo import demo

    demo(home)


@command()
@click.argument("name")
@click.argument("more", nargs=-1, metavar="")
@click.option(
    "--from",
    "paths",
    multiple=True,
    required=True,
    metavar="PATH...",
    help="Files, folders, patterns or URLs.",
)
@click.option("--preset", help="saaq, us-accidents, prf, stats19 or ciss.")
@click.option("--target", metavar="COLUMN", help="The outcome, for a table that no preset knows.")
@click.option(
    "--text", metavar="COLUMN", help="The narrative, for a study that reads crash narratives."
)
@click.option("--members", metavar="PATTERN", help="Which members of an archive to read.")
@click.option("--sheet", help="Which sheet of a workbook to read.")
def new(
    home: Home,
    name: str,
    paths: tuple[str, ...],
    more: tuple[str, ...],
    preset: str | None,
    target: str | None,
    text: str | None,
    **reading: str | None,
) -> None:
    """Draft studies/NAME.yaml from your files."""
    if bool(preset) == bool(target or text):
        raise click.UsageError("Give either --preset or --target, --text, or both of those.")
    from orchestration.commands.new import new
    from roadproof.drafting import narratives, presets, table

    if preset:
        drafter = partial(presets.from_preset, preset=preset)
    elif text:
        drafter = partial(narratives.from_text, text=text, target=target)
    else:
        drafter = partial(table.from_target, target=str(target))
    new(home, name, [*paths, *more], drafter, **reading)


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
@click.argument("file", type=_FILE)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Default: print it.")
@click.option("--experiment", help="Whose model to use. Default: the study's first.")
def score(home: Home, name: str, file: Path, out: Path | None, experiment: str | None) -> None:
    """Score new records with a study's model. They need no label."""
    from orchestration.commands.score import score

    score(home, name, file, out, experiment)


@command()
@click.argument("file", type=_FILE)
@click.option(
    "--group", metavar="COLUMN", help="What intervals resample. Default: group, else rows."
)
@click.option("--focus", metavar="CLASS", help="The class that matters most. Default: the rarest.")
@click.option("--seed", default=0, show_default=True, help="The seed of the resamples.")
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


@command()
@click.argument("name")
def show(home: Home, name: str) -> None:
    """Print a study with its preset filled in."""
    import yaml

    from roadproof.study.loading import load_study

    keys = load_study(home.study_file(name)).model_dump(mode="json", exclude_unset=True)
    keys.pop("preset", None)
    yaml.safe_dump(keys, sys.stdout, allow_unicode=True, sort_keys=False, default_flow_style=None)


@main.command()
def schema() -> None:
    """Print the JSON Schema of study files, for editors."""
    import json

    from roadproof.study.loading import json_schema

    click.echo(json.dumps(json_schema(), indent=1))
