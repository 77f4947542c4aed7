"""`roadproof demo`: simulated studies, built."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path

from orchestration.commands.build import build
from orchestration.commands.terminal import console, plain
from roadproof.simulate.claims import write_claims
from roadproof.simulate.saaq import write_saaq
from roadproof.simulate.streets import write_streets
from roadproof.simulate.us_accidents import write_us_accidents
from warehouse import atomic
from warehouse.home import Home

# Each has a study file of the same name in `demo_studies`, which reads `data/<name>`.
SIMULATORS: dict[str, Callable[[Path], object]] = {
    "simulated-saaq": partial(write_saaq, rows=20_000),
    "simulated-us-accidents": partial(write_us_accidents, rows=60_000),
    "simulated-claims": partial(write_claims, rows=600),
    "simulated-streets": partial(write_streets, routes=140, seed=0),
}


def demo(home: Home) -> None:
    """Write whichever of the demo's studies are missing, and build them all."""
    out = console()
    for name, simulate in SIMULATORS.items():
        if name not in home.study_files():
            out.print(plain(f"Simulating {name}", "dim"))
            simulate(home.root / "data" / name)
            text = (resources.files("orchestration") / "demo_studies" / f"{name}.yaml").read_bytes()
            atomic.write(home.studies / f"{name}.yaml", text)
    build(home, list(SIMULATORS))
    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    first, where = next(iter(SIMULATORS)), quoted([*_program(), "--home", str(home.root)])
    out.print(plain("\nAll of this data is simulated. Next:", "bold"))
    out.print(plain(f"  {where} serve"))
    out.print(plain(f"  {where} open-holdout {first} --i-have-finished-tuning"))


def _program() -> list[str]:
    """`make demo` and `pip install --user` leave the command in a folder that is not on the PATH."""
    if Path(sys.argv[0]).stem != "roadproof":
        return [sys.executable, "-m", "orchestration"]
    return ["roadproof" if shutil.which("roadproof") else sys.argv[0]]
