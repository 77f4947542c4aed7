import sys
import tomllib
import zipfile
from importlib import metadata

import grimp
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.homes import CHECKOUT


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    """The builder drops whatever .gitignore matches, which no test of a checkout would notice."""
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    packages = [found.parent for found in CHECKOUT.glob("*/__init__.py")]
    assert held == {
        path.relative_to(CHECKOUT).as_posix()
        for package in packages
        if package.name != "benchmarks"
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }


def test_the_wheel_requires_what_it_imports_and_nothing_else():
    """The tests' own environment has more, so a missing requirement would fail only for users."""
    settings = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
    ours = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    graph = grimp.build_graph(*ours, include_external_packages=True, cache_dir=None)
    libraries = {name for name in graph.modules if name.partition(".")[0] not in ours}
    run_by_serve = {"dagster_webserver", "uvicorn"}
    owners = metadata.packages_distributions()
    used = {
        canonicalize_name(owners[name][0])
        for name in (libraries - sys.stdlib_module_names) | run_by_serve
    }
    project = settings["project"]
    lines = [*project["dependencies"], *project["optional-dependencies"]["cluster"]]
    assert used == {
        canonicalize_name(one.name)
        for one in map(Requirement, lines)
        if not one.marker or one.marker.evaluate()
    }
