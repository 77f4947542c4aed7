"""The `bounds` table: the intervals for accuracy and entropy, and the figures that they rest on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from roadproof.bounds.cells import Cells
from roadproof.bounds.entropy import held_out_bits, plug_in_bits
from roadproof.bounds.estimate import Estimate, judged, too_few
from roadproof.bounds.floors import fano_floor, pair_floor
from roadproof.bounds.look_up import LookUp
from roadproof.bounds.sampling import cluster_count, mean_interval, share_interval
from roadproof.bounds.tally import Tally
from roadproof.metrics.inputs import Floats, Indices
from roadproof.metrics.rates import ratio
from roadproof.metrics.scores import FEWEST_CLUSTERS

ALL = "all labelled records"
REPEATED = "records in cells of two or more"
WITH_PRECEDENT = "records whose cell occurs in the other half"


def accuracy_bounds(cells: Cells, reference: Floats, cluster: Indices) -> list[Estimate]:
    """A 95% interval for the accuracy of the best possible rule, from out-of-fold chances.

    The in-sample ceiling is never below what that rule scores on the same records, and neither the
    reference model nor the majority rule can be expected to beat it.
    """
    y = cells.y
    in_sample = cells.counts.argmax(axis=1)[cells.of_record] == y
    achieved = {
        "reference_accuracy": reference.argmax(axis=1) == y,
        "majority_accuracy": y == cells.class_totals.argmax(),
    }
    thin = _too_few_to_widen(cluster)
    low = share_interval(max(achieved.values(), key=np.count_nonzero), cluster)[0]
    return [
        _of_all("best_accuracy_low", low, y, thin),
        _of_all("best_accuracy_high", share_interval(in_sample, cluster)[1], y, thin),
        _of_all("in_sample_ceiling", _mean(in_sample), y),
        _of_all("reference_accuracy", _mean(achieved["reference_accuracy"]), y, thin),
        _of_all("majority_accuracy", _mean(achieved["majority_accuracy"]), y),
    ]


def entropy_bounds(
    cells: Cells, reference: Floats, half: Indices, cluster: Indices
) -> list[Estimate]:
    """A 95% interval for H(Y | X) in bits, from the plug-in figure to the least of three above."""
    y, classes = cells.y, cells.counts.shape[1]
    plug_in = plug_in_bits(cells.of_record, y, classes)
    label = plug_in_bits(np.zeros_like(y), y, classes)
    held_out = held_out_bits(cells.of_record, half, y, classes)
    model = -np.log2(reference[np.arange(len(y)), y])
    thin = _too_few_to_widen(cluster)
    low = mean_interval(plug_in, cluster)[0]
    high = mean_interval(min(label, held_out, model, key=np.sum), cluster)[1]
    return [
        _of_all("entropy_lower", max(low, 0), y, thin),
        _of_all("entropy_upper", min(high, np.log2(classes)), y, thin),
        _of_all("entropy_plug_in", _mean(plug_in), y),
        _of_all("entropy_label", _mean(label), y),
        _of_all("entropy_held_out", _mean(held_out), y, thin),
        _of_all("entropy_reference", _mean(model), y, thin),
    ]


def cell_figures(observed: Tally, null: Tally, classes: int) -> list[Estimate]:
    """The floors under the error rate, and how far the cells can be trusted."""
    records, repeated = int(observed.records()), int(observed.records(2))
    thin = too_few(repeated, "records in repeated cells")
    disagreement = float(observed.disagreement())
    fano = fano_floor(float(observed.entropy()), classes)
    return [
        judged(Estimate("fano_floor", fano, ALL, records), too_few(records, "records")),
        Estimate("shuffled_ceiling", float(null.ceiling().mean()), ALL, records),
        Estimate("cells", float(observed.cells()), ALL, records),
        Estimate("lone_share", float(observed.lone_share()), ALL, records),
        Estimate("mixed_share", float(observed.mixed_share()), ALL, records),
        *(
            judged(Estimate(quantity, value, REPEATED, repeated), thin)
            for quantity, value in {
                "entropy_plug_in_repeated": float(observed.entropy(2)),
                "pair_disagreement": disagreement,
                "pair_floor": pair_floor(disagreement, classes),
            }.items()
        ),
    ]


def look_up_figures(rules: Sequence[LookUp]) -> list[Estimate]:
    return [
        judged(Estimate(f"look_up_{r.metric}", r.value, WITH_PRECEDENT, r.records), r.reason)
        for r in rules
    ]


def _too_few_to_widen(cluster: Indices) -> str | None:
    clusters = cluster_count(cluster)
    return too_few(len(cluster), "records") or too_few(clusters, "clusters", FEWEST_CLUSTERS)


def _of_all(quantity: str, value: float, y: Indices, reason: str | None = None) -> Estimate:
    return judged(Estimate(quantity, float(value), ALL, len(y)), reason)


def _mean(values: NDArray[np.floating | np.bool_]) -> float:
    return float(ratio(values.sum(), len(values)))
