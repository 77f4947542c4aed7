"""What each block of features is worth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from roadproof.examples import Examples
from roadproof.models.contrasts import Contrast, contrasts
from roadproof.models.features import Design, Matrix, fold_designs
from roadproof.models.fitting import attempt, prepare
from roadproof.models.folds import partition
from roadproof.models.search import Progress, Search, silent
from roadproof.models.settings import SearchSettings
from roadproof.seeds import derive_seed

Test = Literal["alone", "added", "permuted"]


@dataclass(frozen=True)
class Ablation(Contrast):
    """One test of one block.

    `alone` sets the block by itself against the class shares. `added` sets all features against
    all but the block. `permuted` sets them against a control in which the block is shuffled among
    the records, so that it has as many inputs to overfit.
    """

    block: str
    test: Test


def ablate(
    examples: Examples,
    search: Search,
    blocks: Mapping[str, Sequence[str]],
    modelling: SearchSettings,
    seed: int,
    progress: Progress = silent,
) -> list[Ablation]:
    """Refit the search's best trial on its folds, three times for each block.

    A derived input leaves with any of its fields, and stands alone only with all of them.
    """
    folds = [
        fold_designs(examples, fold.train, fold.scored, modelling.derived, seed)
        for fold in partition(examples, modelling, seed).folds
    ]

    def fitted(variants: Iterable[Iterable[Design]]) -> Matrix:
        families = (prepare(search.family, *sides) for sides in variants)
        fit_seed = derive_seed(seed, "ablation")
        return np.vstack([attempt(one, search.parameters, fit_seed).proba for one in families])

    # Fitted anew, as the search's own probabilities won a contest and would flatter every block.
    everything = fitted(folds)
    nothing = fitted([side.columns([]) for side in fold] for fold in folds)
    rows = []
    for block, names in blocks.items():
        progress(f"ablation: {block}")
        members, random = set(names), np.random.default_rng(derive_seed(seed, "control", block))
        alone = fitted([_within(side, members) for side in fold] for fold in folds)
        others = set(examples.fields.column_names) - members
        without = fitted([_within(side, others) for side in fold] for fold in folds)
        control = fitted([_shuffled(side, members, random) for side in fold] for fold in folds)
        tests: dict[Test, tuple[Matrix, Matrix]] = {
            "alone": (alone, nothing),
            "added": (everything, without),
            "permuted": (everything, control),
        }
        rows += [
            Ablation(**vars(contrast), block=block, test=test)
            for test, pair in tests.items()
            for contrast in contrasts(examples, search.rows, *pair, seed)
        ]
    return rows


def _within(design: Design, names: set[str]) -> Design:
    return design.columns([at for at, one in enumerate(design.inputs) if names >= set(one.fields)])


def _shuffled(design: Design, names: set[str], random: np.random.Generator) -> Design:
    touched = [at for at, one in enumerate(design.inputs) if names & set(one.fields)]
    x = design.x.copy(order="F")
    x[:, touched] = random.permutation(x[:, touched])
    return replace(design, x=x)
