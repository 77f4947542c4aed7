"""Runs the named benchmarks, or all. Each is a module whose `run()` yields its measurements."""

import argparse
import importlib
import pkgutil

import benchmarks

NAMES = sorted(
    module.name.removeprefix("bench_")
    for module in pkgutil.iter_modules(benchmarks.__path__)
    if module.name.startswith("bench_")
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", nargs="?", choices=NAMES)
    chosen = parser.parse_args().name
    for name in [chosen] if chosen else NAMES:
        for measurement in importlib.import_module(f"benchmarks.bench_{name}").run():
            print(f"[{name}] {measurement}", flush=True)
