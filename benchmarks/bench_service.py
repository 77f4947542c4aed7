"""The service's fixed costs, on simulated studies: the demo, definitions and a build with no work."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from benchmarks.commands import roadproof
from benchmarks.timing import Comparison, timed
from roadproof.simulate.saaq import write_saaq

_STUDIES = 20
_LOAD = """from orchestration.definitions import defs
repository = defs().get_repository_def()
repository.load_all_definitions()
print(len({key.path[0] for key in repository.asset_graph.get_all_asset_keys() if "records" in key.path}))"""


def run() -> Iterator[object]:
    with tempfile.TemporaryDirectory() as folder:
        yield Comparison("roadproof demo", roadproof(Path(folder), "demo"))
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        write_saaq(home / "data" / "simulated-saaq", rows=5000)
        (home / "studies").mkdir()
        study = (resources.files("orchestration") / "demo_studies/simulated-saaq.yaml").read_bytes()
        for number in range(_STUDIES):
            (home / "studies" / f"s{number}.yaml").write_bytes(study)
        environment = os.environ | {"ROADPROOF_HOME": folder}
        seconds, printed = timed(
            lambda: subprocess.check_output([sys.executable, "-c", _LOAD], env=environment), 3
        )
        assert int(printed) == _STUDIES
        yield Comparison(f"loading {_STUDIES} SAAQ studies, imports included", seconds)
        roadproof(home, "build", "s0")
        stamps = {path: path.stat().st_mtime_ns for path in home.glob("derived/**/*.duckdb")}
        seconds = min(roadproof(home, "build", "s0") for _ in range(3))
        assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
        yield Comparison(f"a build of {len(stamps)} steps with nothing changed", seconds)
