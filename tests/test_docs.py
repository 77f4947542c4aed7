"""What the manual shows must work as it is written."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import click
import pytest
import yaml

import benchmarks.__main__
from assets.studies import plan
from orchestration.cli import main
from orchestration.settings import load_settings
from resources.vault import Vault
from roadproof.models.settings import Modelling
from roadproof.narratives.claude.settings import LIST_PRICES, ClaudeSettings
from roadproof.narratives.diagrams.locations import read_locations
from roadproof.routes.frames.settings import Frames
from roadproof.routes.fusion_settings import FusionSettings
from roadproof.routes.settings import Labelling, RouteModelling
from roadproof.simulate.claims import write_claims
from roadproof.simulate.streets import write_streets
from roadproof.study.loading import SCHEMAS, json_schema, parse_study, preset_names
from roadproof.study.narratives import Campaign
from tests import tracks
from tests.acts import unrendered_plots  # noqa: F401
from tests.homes import CHECKOUT, QUICK, crashes
from warehouse.code import PACKAGES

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
NOT_STUDIES = ("architecture.md", "operation.md", "seal.md")
# Pages whose commands carry on from the walk-through, in the order in which they can.
FOLLOWING = ("bounds.md", "review.md", "rounds.md")
# These run until they are stopped, or take a minute. tests/orchestration runs each.
RUN_ELSEWHERE = {"demo", "serve", "worker"}
# A new process finds added files as a user's would. Leaving out Dagster and other steps saves 5 s.
BUILD_THE_ADDITIONS = """
import sys
import warehouse.work
from assets.studies import plan
from orchestration.cli import main
from warehouse.home import Home
from warehouse.store import Store

warehouse.work.png = lambda figure: b""
home = Home.at(sys.argv[1])
drafting = ["new", "town", "--from", str(home.root / "data"), "--preset", "town"]
main([*drafting, "--home", str(home.root)], standalone_mode=False)
study, store = plan(home, "town"), Store(home, "town", custody=True)
assert study.step("short_files").claims == {"short_file": "no_file_is_short"}
for last in map(study.step, ("short_files", "main/model", "site", "database")):
    for step in (*last.needs, last):
        store.build(step)
"""


def page(name):
    return (CHECKOUT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    fenced = re.findall(r"```(\w*)\n(.*?)```", page(name), re.DOTALL)
    return [block for tag, block in fenced if re.fullmatch(language, tag)]


def commands(name):
    """The arguments of each `roadproof` line in a page's blocks, less any `--home`."""
    text = "".join(blocks(name, "(?:sh)?")).replace("\\\n", "")
    lines = re.findall(r"(?:^| )roadproof (.*)", text, re.MULTILINE)
    split = (shlex.split(line, comments=True) for line in lines)
    return [words[2:] if words[0] == "--home" else words for words in split]


def spans(path):
    """What a page sets as code within its sentences."""
    prose = re.sub(r"```.*?```", "", page(path), flags=re.DOTALL)
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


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


def test_the_walk_through_and_the_pages_that_follow_it_run(home, files):
    for words in commands("own-data.md"):
        home.run(*words)
        if words[:2] == ["new", "city"]:  # the one departure, which keeps the test short
            home.amend(
                "city", experiments={"main": {"features": ["light", "speed"], "models": QUICK}}
            )
    assert (home.root / "scored.csv").exists()
    assert home.status("city")["holdout"] == "opened"
    assert home.sql(
        "SELECT count(*) > 0 FROM sheet_audit WHERE call = 'IV.direction'", "claims"
    ) == [(True,)]
    assert (home.site("fleet") / "main/manoeuvres.html").exists()

    for words in (words for name in FOLLOWING for words in commands(name)):
        home.run(*words)
    status = home.status("city")
    assert (status["built_round"], status["promoted"]["round"]) == (2, 1)


def test_tracks_and_their_footage_are_drafted_and_audited(home, monkeypatch):
    streets = write_streets(home.root / "data/logs", routes=4, seed=0, seconds=60)
    with zipfile.ZipFile(streets.frames) as frames:
        frames.extractall(home.root / "data/footage")
    streets.frames.unlink()
    streets.routes.unlink()
    monkeypatch.chdir(home.root)
    for words in commands("tracks.md"):
        home.run(*words)
    checked = home.sql("SELECT DISTINCT cause FROM causal_audit WHERE checked > 0", "fleet")
    assert sorted(checked) == [("frames",), ("inputs",)]


def test_no_command_is_shown_that_no_test_runs():
    run = [words for name in ("own-data.md", "tracks.md", *FOLLOWING) for words in commands(name)]
    others = [words for path in PAGES for words in commands(path) if words not in run]
    # `docker compose exec code roadproof build` is in the cluster's tests.
    assert [w for w in others if w[0] not in RUN_ELSEWHERE and w != ["build"]] == []


@pytest.mark.parametrize("name", ["study-file.md", "narratives.md", "routes.md", "tracks.md"])
def test_the_example_studies_read_their_files(home, files, name):
    write_streets(home.root / "data/streets", routes=4 * (name == "routes.md"), seed=0, seconds=60)
    with zipfile.ZipFile(home.root / "data/trips.zip", "w") as trips:
        for number in range(4):
            rows = (f"{x * 72_500} {y * 111_200} {t}\n" for t, x, y in tracks.drive(number))
            trips.writestr(f"trip_{number}.txt", "".join(rows))
    home.studies.mkdir()
    home.studies.joinpath("city.yaml").write_text(blocks(name, "yaml")[0], encoding="utf-8")
    assert len(home.step("main/examples")("SELECT DISTINCT label FROM class_counts")) >= 2


@pytest.mark.parametrize("name", [path.name for path in PAGES if blocks(path, "pycon")])
def test_the_python_examples_give_what_they_show(name):
    session = doctest.DocTestParser().get_doctest("".join(blocks(name, "pycon")), {}, name, name, 0)
    failed, attempted = doctest.DocTestRunner().run(session)
    assert (failed, attempted > 0) == (0, True)


def test_python_is_shown_only_where_a_test_runs_it():
    assert [path.name for path in PAGES if blocks(path, "py(?:thon)?")] == ["architecture.md"]


def test_a_preset_a_family_and_an_audit_each_take_one_file(home, tmp_path):
    code = tmp_path / "code"
    for package in (*PACKAGES, "orchestration"):
        shutil.copytree(CHECKOUT / package, code / package)
    *additions, entry = blocks("architecture.md", "yaml|python")
    for block in additions:  # each starts with a comment that names its file
        with (code / block.split()[1]).open("a", encoding="utf-8") as file:
            file.write(block)
    audits = code / "assets/audits.py"
    audits.write_text(audits.read_text().replace("steps = [\n", entry.removesuffix("]\n"), 1))

    home.write_rows("2020.csv", crashes(2020, 300))
    script = [sys.executable, "-c", BUILD_THE_ADDITIONS, home.root]
    subprocess.run(script, env=os.environ | {"PYTHONPATH": str(code)}, cwd=code, check=True)

    assert home.sql("SELECT family FROM models", "town") == [("nearest_mean",)]
    assert home.sql("SELECT count(*) FROM trials", "town") == [(2,)]
    [(score,)] = home.sql(
        "SELECT value FROM scores WHERE (model, part, metric) = ('selected', 'validation', 'roc_auc')",
        "town",
    )
    assert score > 0.6
    assert len(home.sql("FROM file_sizes", "town")) == 1
    assert len(home.sql("FROM findings WHERE code = 'short_file'", "town")) == 1
    report = (home.site("town") / "index.html").read_text(encoding="utf-8")
    assert "Is any file suspiciously short?" in report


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
    shown = [words for path in PAGES for words in commands(path)]
    assert len(shown) > 20
    for name, *arguments in shown:
        main.commands[name].make_context(name, arguments)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_commands_benchmarks_and_source_files_that_sentences_name_exist(path):
    for span in spans(path):
        if shown := re.fullmatch(r"roadproof (?:--home \S+ )?([a-z-]+)(.*)", span):
            options = {one for given in main.commands[shown[1]].params for one in given.opts}
            assert set(re.findall(r"--[\w-]+", shown[2])) <= options, span
        elif shown := re.search(r"python -m benchmarks ([a-z_]+)", span):
            assert shown[1] in benchmarks.__main__.NAMES
        elif re.fullmatch(rf"({'|'.join(PACKAGES)}|orchestration|benchmarks|tests)/[\w/.]*", span):
            assert (CHECKOUT / span).exists(), span


def test_every_command_option_and_study_key_is_documented():
    for name, command in main.commands.items():
        options = [
            option for parameter in command.params for option in parameter.opts if "--" in option
        ]
        assert [word for word in (f"`{name}", *options) if word not in page("cli.md")] == []
    keys = {key for schema in SCHEMAS.values() for key in schema.model_fields}
    assert keys - {*spans("study-file.md"), *spans("narratives.md")} == set()
    nested = {key for one in json_schema()["$defs"].values() for key in one.get("properties", ())}
    written = " ".join(" ".join([*spans(path), *blocks(path, "yaml")]) for path in PAGES)
    assert nested - set(re.findall(r"\w+", written)) == set()


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("claude.md", ClaudeSettings),
        ("forecasting.md", Labelling),
        ("forecasting.md", RouteModelling),
        ("frames.md", Frames),
        ("frames.md", FusionSettings),
        ("models.md", Modelling),
        ("narratives.md", Campaign),
    ],
)
def test_each_number_given_as_a_default_is_the_codes(name, section):
    shown = {}
    for keys, *cells in (
        line.split(" | ") for line in page(name).splitlines() if line[:3] == "| `"
    ):
        for cell in cells:
            if re.fullmatch(r"[\d., ]+", cell := cell.removesuffix(" |")):
                numbers = (float(one.replace(",", "")) for one in cell.split(", "))
                shown |= zip(re.findall(r"`(\w+)`", keys), numbers, strict=False)
    defaults = {key: field.default for key, field in section.model_fields.items()}
    defaults = {key: value for key, value in defaults.items() if type(value) in (int, float)}
    assert defaults
    assert {key: shown.get(key) for key in defaults} == defaults


def test_the_prices_are_those_that_the_cap_counts():
    rows = re.findall(r"^\| (.*) \| \$(\d+) \| \$(\d+) \|$", page("claude.md"), re.MULTILINE)
    shown = {m: (int(i), int(o)) for models, i, o in rows for m in re.findall("`(.+?)`", models)}
    assert shown == {model: (one.input, one.output) for model, one in LIST_PRICES.items()}


def test_the_finding_codes_described_are_those_of_every_kind_of_study(home):
    studies = [blocks(name, "yaml")[0] for name in ("related.md", "narratives.md", "routes.md")]
    monthly = {"date": "day", "settling_days": 30, "place": {"latitude": "lat", "longitude": "lon"}}
    monthly |= {"source": {"files": ["data"], "deliveries": "increments"}}
    home.studies.mkdir(parents=True)
    claimed = set()
    for text in (*studies, yaml.safe_dump(TABLE | monthly)):
        home.studies.joinpath("city.yaml").write_text(text, encoding="utf-8")
        claimed |= {code for step in plan(home, "city").steps for code in step.claims}
    assert sorted(claimed) == sorted(re.findall(r"^### `(\w+)`", page("findings.md"), re.MULTILINE))


def test_every_page_preset_and_benchmark_is_listed():
    readme = page(PAGES[0])
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in readme] == []
    assert set(preset_names()) <= set(spans("own-data.md"))
    assert set(benchmarks.__main__.NAMES) <= set(spans("performance.md"))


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
