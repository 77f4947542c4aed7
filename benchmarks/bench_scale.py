"""A simulated US Accidents study from its file to reasons and pages, beside `plain_study`.

Both sides start as new processes, and give reasons for the same records. Roadproof runs `build` and
then `score`. Its ablation is off, as the script has none.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import large
from benchmarks.commands import Build, build, roadproof
from benchmarks.timing import Comparison, cost, launched, total
from roadproof.metrics.scores import paired_difference, point_score
from roadproof.sql import connect, literal

# Hot spots that come and go stop every fit within some ten rounds. Without them it takes hundreds.
RUNS = ((100_000, False), (1_000_000, False), (1_000_000, True))
_SAME_FACTS = """SELECT
    (SELECT sum(rows) FROM class_counts) AS examples,
    (SELECT training_rows FROM models) AS fitted,
    (SELECT arg_max("column", skill) FROM column_scores) AS leak,
    (SELECT value FROM bounds WHERE quantity = 'in_sample_ceiling') AS ceiling,
    (SELECT value FROM bounds WHERE quantity = 'entropy_reference') AS entropy_reference"""


def run() -> Iterator[object]:
    for rows, stable in RUNS:
        task = f"{rows:,} simulated rows, {'stable places' if stable else 'passing hot spots'}"
        yield from compare(task, large.reports(rows, stable))


def compare(task: str, file: Path) -> Iterator[object]:
    new = large.latest(file)
    with large.study(file, families=["lightgbm"], ablation=False) as home:
        ours = build(home)
        scoring = roadproof(home, "score", large.STUDY, new, "--out", home / "scored.csv")
        (plain := home / "plain").mkdir()
        script = [sys.executable, "-m", "benchmarks.plain_study", file, new, plain]
        theirs = Build.of(*launched(script))
        [facts], found = large.results(home, _SAME_FACTS), (plain / "found.json").read_text()
        for name, value in facts.items():
            other = json.loads(found)[name]
            # Each side draws its own folds and bins, so the bounds agree only roughly.
            same = abs(value - other) < 0.01 if isinstance(value, float) else value == other
            assert same, (name, value, other)
        quality = list(_quality(new, home / "scored.csv", plain / "scored.csv"))
    yield Comparison(task, total(ours.seconds, scoring), "plain script", theirs.seconds)
    yield f"  Roadproof: {ours}; then `score`, with reasons, {cost(scoring)}"
    yield f"  plain script: {theirs}"
    yield from quality


def _quality(new: Path, ours: Path, theirs: Path) -> Iterator[str]:
    """On the calibration records, which fitted and chose neither side's trees."""
    with connect() as con:
        y, day, *risks = (
            con.sql(
                f"""SELECT (Severity = 4)::INT, Start_Time::DATE, ours.p_major, theirs.p_major AS other
            FROM {literal(new)} JOIN {literal(theirs)} AS theirs USING (ID)
            JOIN {literal(ours)} AS ours ON record_id = ID WHERE Start_Time >= '2022-08-01'"""
            )
            .fetchnumpy()
            .values()
        )
    both = [np.column_stack([1 - risk, risk]) for risk in risks]
    for metric, sign in (("average_precision", 1), ("log_loss", -1)):
        gap = paired_difference(metric, y, *both, day, 1)
        own, other = (point_score(metric, y, one, 1) for one in both)
        verdict = "WORSE" if max(sign * gap.low, sign * gap.high) < 0 else "no worse"
        yield (
            f"  {metric} on {len(y):,} records: {own:.4f} against {other:.4f}, {verdict} "
            f"(difference {gap.low:+.4f} to {gap.high:+.4f})"
        )
