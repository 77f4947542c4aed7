"""A whole build of each kind of simulated study, and the same on ten times the input.

Start-up and capped samples flatter the whole build's ratio, so the step that grows most is named too.
"""

import tempfile
from collections.abc import Callable, Iterator
from importlib import resources
from pathlib import Path

from benchmarks import large
from benchmarks.commands import Build, build
from benchmarks.timing import cost
from roadproof.simulate.claims import write_claims
from roadproof.simulate.streets import write_streets

REPORTS, CLAIMS, ROUTES = 300_000, 2_000, 100
# A step's time is printed in tenths of a second, so a shorter one has no ratio to speak of.
_LEAST_SECONDS = 0.5


def table(rows: int) -> Build:
    with large.study(large.reports(rows), families=["lightgbm"]) as home:
        return build(home)


def narratives(claims: int) -> Build:
    return _demo("simulated-claims", claims, lambda folder: write_claims(folder, claims, seed=0))


def routes(count: int) -> Build:
    return _demo("simulated-streets", count, lambda folder: write_streets(folder, count, seed=0))


def _demo(name: str, size: int, write: Callable[[Path], object]) -> Build:
    study = resources.files("orchestration") / f"demo_studies/{name}.yaml"
    with tempfile.TemporaryDirectory() as folder:
        for part in ("data", "studies"):
            Path(folder, part).mkdir()
        Path(folder, "data", name).symlink_to(large.kept(f"{name}-{size}", write))
        Path(folder, "studies", study.name).write_bytes(study.read_bytes())
        return build(Path(folder))


def grown(kind: Callable[[int], Build], size: int, unit: str) -> Iterator[str]:
    small, big = kind(size), kind(10 * size)
    yield (
        f"{kind.__name__}: {size:,} {unit}, {cost(small.seconds)}; {10 * size:,}, "
        f"{cost(big.seconds)}; ratio {big.seconds / small.seconds:.1f}"
    )
    steps = {
        name: big.steps[name] / took for name, took in small.steps.items() if took >= _LEAST_SECONDS
    }
    name = max(steps, key=steps.__getitem__)
    yield f"  grows most: {name}, {small.steps[name]} s to {big.steps[name]} s; ratio {steps[name]:.1f}"


def run() -> Iterator[str]:
    yield from grown(table, REPORTS, "reports")
    yield from grown(narratives, CLAIMS, "claims")
    yield from grown(routes, ROUTES, "routes")
