"""The `us-accidents` preset on 7.7 million simulated rows with every default, so eight families."""

from collections.abc import Iterator

from benchmarks import large
from benchmarks.commands import build
from benchmarks.timing import Comparison


def run() -> Iterator[object]:
    with large.study(large.reports(large.FULL_SIZE)) as home:
        built = build(home)
        yield Comparison(f"{large.FULL_SIZE:,} simulated rows, eight families", built.seconds)
        yield f"  {built}"
        yield f"  {large.shipped(home)}"
        board = large.results(home, "FROM leaderboard ORDER BY rank")
        yield "  " + "; ".join(f"{row['family']} {row['value']:.4f}" for row in board)
