"""What the manual shows must work as it is written."""

import re
import shlex

import pytest

from orchestration.cli import main
from orchestration.settings import load_settings
from roadproof.simulate.claims import write_claims
from roadproof.study.loading import SCHEMAS
from tests.homes import CHECKOUT, QUICK, crashes

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def page(name):
    return (CHECKOUT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.fixture
def files(home, monkeypatch):
    for year in (2020, 2021):
        home.write_rows(f"{year}.csv", crashes(year), folder="data/crashes")
    truth = write_claims(home.root / "data", 200)
    truth.claims.rename(home.root / "data/claims.csv")
    truth.locations.rename(home.root / "data/locations.csv")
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


@pytest.mark.parametrize("name", ["study-file.md", "narratives.md"])
def test_the_example_studies_read_their_files(home, files, name):
    home.studies.mkdir()
    home.studies.joinpath("city.yaml").write_text(blocks(name, "yaml")[0], encoding="utf-8")
    assert len(home.step("main/examples")("SELECT DISTINCT label FROM class_counts")) >= 2


def test_the_example_settings_load(home, files):
    (home.root / "settings.yaml").write_text(blocks("operation.md", "yaml")[0])
    assert load_settings(home).time_zone == "America/Montreal"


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
