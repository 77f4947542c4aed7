"""What thinning a search costs and saves, on a million simulated US Accidents reports.

Each search's LightGBM is shipped, and scored on the calibration records, which chose neither.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from benchmarks import large
from benchmarks.bench_calibration import TASK
from benchmarks.bench_search import examples_of
from benchmarks.timing import Comparison, timed
from roadproof.metrics.scores import paired_difference, point_score
from roadproof.models import thinning
from roadproof.models.final import finalise
from roadproof.models.search import search_family

ROWS = 1_000_000


def run() -> Iterator[object]:
    task = replace(TASK, where=f"{TASK.where} AND Start_Time < '2022-10-01'")
    for stable, world in ((True, "stable places"), (False, "passing hot spots")):
        examples, modelling = examples_of(task, large.reports(ROWS, stable).parent)
        search = partial(search_family, examples, "lightgbm", modelling, 0)
        seconds, thinned = timed(search)
        with patch.object(thinning, "THINNED_ABOVE", math.inf):
            longer, whole = timed(search)
        yield Comparison(f"{world}, the search", seconds, "without thinning", longer)
        both = [finalise(examples, one, modelling, 0).confirmation for one in (thinned, whole)]
        y, day = examples.y[both[0].rows], examples.cluster[both[0].rows]
        for metric in ("average_precision", "log_loss"):
            gap = paired_difference(metric, y, *(one.proba for one in both), day, 1)
            ours, other = (point_score(metric, y, one.proba, 1) for one in both)
            yield (
                f"  shipped model's {metric}: {ours:.4f} against {other:.4f} "
                f"(difference {gap.low:+.4f} to {gap.high:+.4f})"
            )
