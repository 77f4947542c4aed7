"""Runs the named benchmarks, or all. Each is a module whose `run()` yields its measurements."""

import argparse
import importlib
import pkgutil
import subprocess
import sys
import time

import benchmarks

NAMES = sorted(
    module.name.removeprefix("bench_")
    for module in pkgutil.iter_modules(benchmarks.__path__)
    if module.name.startswith("bench_")
)


def run(name: str) -> None:
    start = time.perf_counter()
    for measurement in importlib.import_module(f"benchmarks.bench_{name}").run():
        print(f"[{name}] {measurement}", flush=True)
    print(f"[{name}] finished in {time.perf_counter() - start:,.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"there is no benchmark {unknown[0]!r}: choose from {', '.join(NAMES)}")
    if len(names) == 1:
        run(names[0])
    # A process for each, so that none counts another's memory, or stops the rest by failing.
    elif failed := [
        name for name in names if subprocess.call([sys.executable, "-m", "benchmarks", name])
    ]:
        sys.exit(f"Failed: {', '.join(failed)}")
