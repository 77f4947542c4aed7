"""Commands that start a study, or help to write one."""

import sys
from functools import partial
from pathlib import Path

import click

from orchestration.cli.group import command, main
from roadproof.words import listed
from warehouse.home import Home


class _Preset(click.Option):
    """Its help lists the presets. Finding them takes imports that other commands need not wait for."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from roadproof.study.loading import preset_names

        self.help = f"A known format: {listed(preset_names(), 'or', most=None)}."
        return super().get_help_record(ctx)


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
@click.option("--preset", cls=_Preset)
@click.option(
    "--target", metavar="COLUMN", help="The outcome to predict, or the narratives' label."
)
@click.option(
    "--text", metavar="COLUMN", help="The narrative, for a study that reads crash narratives."
)
@click.option("--routes", is_flag=True, help="The files are GPS tracks, as GPX or delimited text.")
@click.option(
    "--frames", multiple=True, metavar="PATH", help="With --routes: images, videos or a zip."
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
    routes: bool,
    frames: tuple[str, ...],
    **reading: str | None,
) -> None:
    """Draft studies/NAME.yaml from your files."""
    if bool(preset) + bool(target or text) + routes != 1:
        raise click.UsageError(
            "Choose one kind of study: --target COLUMN for a crash table, --text COLUMN for narratives "
            "(with --target if they are labelled), --routes for GPS tracks, or --preset NAME."
        )
    if frames and not routes:
        raise click.UsageError("--frames goes with --routes.")
    from orchestration.commands.new import new
    from roadproof.drafting import narratives, presets, table

    suffixes: tuple[str, ...] = ()
    if routes:
        from roadproof.drafting.bench import portable
        from roadproof.drafting.routes import from_tracks
        from roadproof.routes.reading.inputs import SUFFIXES

        footage, suffixes = [portable(home.root, Path(path)) for path in frames], SUFFIXES
        drafter = partial(from_tracks, downloads=home.downloads(name), frames=footage)
    elif preset:
        drafter = partial(presets.from_preset, preset=preset)
    elif text:
        drafter = partial(narratives.from_text, text=text, target=target)
    else:
        drafter = partial(table.from_target, target=str(target))
    new(home, name, [*paths, *more], drafter, suffixes, **reading)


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
