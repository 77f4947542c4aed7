"""How well anything could predict an experiment's label."""

from functools import partial

from assets.records import load_examples
from roadproof.scope import Scope
from roadproof.study.table import TableStudy
from warehouse.steps import Step
from warehouse.work import Work


def bounds_step(study: TableStudy, name: str, examples: Step) -> Step:
    """All the bounds of one experiment, which share their cells."""
    experiment = study.experiments[name]
    columns = {field: study.columns[field] for field in experiment.fields()}
    return Step(
        f"{name}/bounds",
        "bounds",
        "One row per bound on what any model can achieve with these features, with the analyses "
        "behind them.",
        partial(
            _bounds,
            experiment=name,
            bins={field: column.bins for field, column in columns.items() if column.bins},
            codebook={field: column.codes for field, column in columns.items() if column.codes},
            blocks=experiment.features,
            seed=study.seed,
        ),
        {"examples": examples},
        claims={
            "bounds_unavailable": "bounds_can_be_estimated",
            "sparse_cells": "cells_are_dense_enough",
            "look_up_invalid": "look_up_rule_is_valid",
            "no_signal_found": "features_bear_on_the_label",
            "rare_focus_class": "focus_class_is_common_enough",
            "binned_features": "bounds_cover_the_features_as_given",
        },
        kinds=("numpy", "lightgbm"),
    )


def _bounds(
    work: Work,
    experiment: str,
    bins: dict[str, list[float]],
    codebook: dict[str, dict[str, str]],
    blocks: dict[str, list[str]],
    seed: int,
) -> None:
    from roadproof.bounds.analysis import analyse
    from roadproof.bounds.plots import plots

    examples = load_examples(work)
    analysis = analyse(
        examples,
        bins=bins,
        blocks=blocks,
        codebook=codebook,
        seed=seed,
        progress=work.progress,
    )
    scope = Scope.sample(examples.weight)
    work.write_all(analysis.tables(), experiment=experiment, **scope.columns)
    work.report(scope.findings(analysis.findings), experiment=experiment)
    for name, figure in plots(analysis).items():
        work.plot(name, scope.plot(figure))
