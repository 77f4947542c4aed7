import zipfile

from hatchling.builders.wheel import WheelBuilder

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
