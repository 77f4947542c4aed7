"""The `us-accidents` preset on 7.7 million simulated rows with LightGBM, and the commands after it."""

from collections.abc import Iterator

from benchmarks import large
from benchmarks.commands import build, roadproof
from benchmarks.timing import Comparison, total


def run() -> Iterator[object]:
    new = large.latest(file := large.reports(large.FULL_SIZE))
    with large.study(file, families=["lightgbm"]) as home:
        built = build(home)
        scoring = roadproof(home, "score", large.STUDY, new, "--out", home / "scored.csv")
        task = f"{large.FULL_SIZE:,} simulated rows: build, and reasons for {large.TO_SCORE:,}"
        yield Comparison(task, total(built.seconds, scoring))
        yield f"  {built}"
        yield f"  {large.shipped(home)}"
        yield Comparison("score, with reasons", scoring)
        for task, arguments in {
            "build with nothing changed": ["build"],
            "status": ["status"],
            "sql": ["sql", large.STUDY, "SELECT State, count(*) FROM records GROUP BY 1"],
        }.items():
            yield Comparison(task, roadproof(home, *arguments))
