"""What the manual shows must work as it is written."""

import re
import shlex

import click
import pytest
import yaml

from orchestration.cli import main
from orchestration.settings import load_settings
from resources.vault import Vault
from roadproof.narratives.diagrams.locations import read_locations
from roadproof.simulate.claims import write_claims
from roadproof.study.loading import SCHEMAS, parse_study
from tests import tracks
from tests.homes import CHECKOUT, QUICK, crashes

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]

COLUMNS = dict.fromkeys(["lat", "lon", "latitude", "longitude", "km"], "number")
COLUMNS |= dict.fromkeys(["state", "road", "status"], "category")
TABLE = {
    "source": {"files": ["data"]},
    "columns": COLUMNS,
    "id": "id",
    "target": {"column": "outcome", "classes": ["not_fatal", "fatal"]},
    "experiments": {"main": {"features": ["state", "road", "km", "latitude", "longitude"]}},
}
NARRATIVES = {"kind": "narratives", "source": TABLE["source"], "text": "story", "target": "kind"}
ROUTES = {"kind": "routes", "source": TABLE["source"]}
# The study that a page's excerpts are part of, where it is not a table study.
AROUND = {"claude.md": NARRATIVES, "frames.md": ROUTES, "tracks.md": ROUTES}
NOT_STUDIES = ("operation.md", "seal.md")


def page(name):
    return (CHECKOUT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    fenced = re.findall(r"```(\w*)\n(.*?)```", page(name), re.DOTALL)
    return [block for tag, block in fenced if re.fullmatch(language, tag)]


@pytest.fixture
def files(home, monkeypatch):
    for year in (2020, 2021):
        home.write_rows(f"{year}.csv", crashes(year), folder="data/crashes")
    truth = write_claims(home.root / "data", 200)
    truth.claims.rename(home.root / "data/claims.csv")
    truth.locations.rename(home.root / "data/locations.csv")
    logs = {f"{number}.gpx": tracks.as_gpx([tracks.drive(number)]) for number in range(4)}
    tracks.write(home.root / "data/logs", logs)
    monkeypatch.chdir(home.root)


def test_the_walk_through_runs(home, files):
    for line in "".join(blocks("own-data.md", "sh")).splitlines():
        home.run(*shlex.split(line)[1:])
        if line.startswith("roadproof new city"):  # the one departure, which keeps the test short
            home.amend(
                "city", experiments={"main": {"features": ["light", "speed"], "models": QUICK}}
            )
    assert (home.root / "scored.csv").exists()
    assert home.status("city")["holdout"] == "opened"
    assert home.sql(
        "SELECT count(*) > 0 FROM sheet_audit WHERE call = 'IV.direction'", "claims"
    ) == [(True,)]
    assert (home.site("fleet") / "main/manoeuvres.html").exists()


@pytest.mark.parametrize("name", ["study-file.md", "narratives.md"])
def test_the_example_studies_read_their_files(home, files, name):
    home.studies.mkdir()
    home.studies.joinpath("city.yaml").write_text(blocks(name, "yaml")[0], encoding="utf-8")
    assert len(home.step("main/examples")("SELECT DISTINCT label FROM class_counts")) >= 2


def test_the_example_settings_load(home, files):
    (home.root / "settings.yaml").write_text(blocks("operation.md", "yaml")[0])
    assert load_settings(home).time_zone == "America/Montreal"


def test_the_example_run_config_is_the_vaults():
    [block] = blocks("seal.md", "yaml")
    assert set(yaml.safe_load(block)["resources"]["vault"]["config"]) <= set(Vault.model_fields)


def test_the_example_locations_are_read(tmp_path):
    (tmp_path / "legs.csv").write_text(blocks("diagrams.md", "csv")[0], encoding="utf-8")
    assert [len(place.legs) for place in read_locations(tmp_path / "legs.csv")] == [3]


@pytest.mark.parametrize(
    ("name", "block"),
    [
        pytest.param(path.name, block, id=path.name)
        for path in PAGES
        if path.name not in NOT_STUDIES
        for block in blocks(path, "yaml")
    ],
)
def test_every_study_and_excerpt_of_one_is_valid(name, block):
    keys = yaml.safe_load(block)
    if "models" in keys:
        keys = {"experiments": {"main": TABLE["experiments"]["main"] | keys}}
    whole = "kind" in keys or "target" in keys
    study = parse_study(block if whole else yaml.safe_dump(AROUND.get(name, TABLE) | keys), name)
    assert set(keys) <= study.model_fields_set


def test_every_command_line_parses(monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda _, value, *__: value)  # no file need exist
    shown = [
        line
        for path in PAGES
        for block in blocks(path, "(?:sh)?")
        for line in re.findall(r"(?:^| )roadproof (.*)", block.replace("\\\n", ""), re.MULTILINE)
    ]
    assert len(shown) > 20
    for line in shown:
        words = shlex.split(line, comments=True)
        name, *arguments = words[2:] if words[0] == "--home" else words
        main.commands[name].make_context(line, arguments)


def test_every_command_option_and_study_key_is_documented():
    for name, command in main.commands.items():
        options = [
            option for parameter in command.params for option in parameter.opts if "--" in option
        ]
        assert [word for word in (f"`{name}", *options) if word not in page("cli.md")] == []
    keys = {key for schema in SCHEMAS.values() for key in schema.model_fields}
    assert [
        key for key in keys if f"`{key}`" not in page("study-file.md") + page("narratives.md")
    ] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")
    ):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
