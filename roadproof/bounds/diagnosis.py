"""Findings about the bounds: where they say less than they seem to."""

from collections.abc import Iterator, Mapping, Sequence

from roadproof.bounds.estimate import Estimate, too_few
from roadproof.findings import Finding

SPARSE_LONE_SHARE = 0.5


def diagnose(
    bounds: Mapping[str, Estimate], binned: Sequence[str], focus: str, focus_records: int
) -> Iterator[Finding]:
    """`binned` names the columns that lost detail, and `focus` the focus class."""
    value = {quantity: estimate.value for quantity, estimate in bounds.items()}
    if not (interval := bounds["best_accuracy_low"]).valid:
        yield Finding(
            "bounds_unavailable",
            "warning",
            "records",
            f"Accuracy and entropy have no interval ({interval.reason}).",
            "Add records, widen the experiment's filter, or use smaller clusters.",
        )
        return
    if value["lone_share"] > SPARSE_LONE_SHARE:
        yield Finding(
            "sparse_cells",
            "warning",
            "cells",
            f"{value['lone_share']:.1%} of {interval.support:,} records are alone in their cell. "
            f"The in-sample ceiling is {value['in_sample_ceiling']:.3f}, and shuffled labels reach "
            f"{value['shuffled_ceiling']:.3f}: a lone record is always counted as right.",
            "Quote the accuracy interval, not the ceiling. To narrow it, use fewer features or "
            "wider bins.",
        )
    if not (rule := bounds["look_up_accuracy"]).valid:
        yield Finding(
            "look_up_invalid",
            "note",
            "cells",
            f"The look-up rule's score is withheld ({rule.reason}).",
            "Use the accuracy interval, which does not depend on it.",
        )
    if min(value["entropy_reference"], value["entropy_held_out"]) >= value["entropy_label"]:
        yield Finding(
            "no_signal_found",
            "warning",
            "features",
            "The features are not shown to tell anything about the outcome. Without them, "
            f"{value['entropy_label']:.3f} bits of uncertainty a record remain. With them, on records "
            f"held aside, a model leaves {value['entropy_reference']:.3f} and the cells "
            f"{value['entropy_held_out']:.3f}.",
            "Expect little from any model. Check the target, and add features or records.",
        )
    if thin := too_few(focus_records, "records"):
        yield Finding(
            "rare_focus_class",
            "warning",
            focus,
            f"The class {focus} has no frontier ({thin}).",
            "Add records, or merge it with a neighbouring class.",
        )
    if binned:
        yield Finding(
            "binned_features",
            "note",
            "features",
            f"The bounds hold for these columns as binned: {', '.join(binned)}. A model that "
            "reads their exact values can do better.",
            "To keep a threshold that matters, declare it in a number's `bins`.",
        )
