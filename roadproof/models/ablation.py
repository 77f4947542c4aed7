"""What each block of features is worth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from roadproof.examples import Examples
from roadproof.models.contrasts import Contrast, contrasts
from roadproof.models.family import family_named
from roadproof.models.features import Design, Matrix, fold_designs
from roadproof.models.fitting import Trainer
from roadproof.models.folds import partition
from roadproof.models.search import Progress, Search, silent
from roadproof.models.settings import SearchSettings
from roadproof.models.thinning import Thinning
from roadproof.models.threads import side_by_side
from roadproof.seeds import derive_seed

Variant = Callable[[Design], Design]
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

    def fitted(variant: Variant) -> Matrix:
        trainers = (
            Trainer(search.family, variant(train), variant(scored), Thinning.of(train.y), seed)
            for train, scored in folds
        )
        fit_seed = derive_seed(seed, "ablation")
        return np.vstack([one.attempt(search.parameters, fit_seed).proba for one in trainers])

    # Fitted anew, as the search's own probabilities won a contest and would flatter every block.
    fields = set(examples.fields.column_names)
    variants: list[Variant] = [partial(_within, names=fields), partial(_within, names=set())]
    for block, names in blocks.items():
        random = np.random.default_rng(derive_seed(seed, "control", block))
        variants += [partial(_within, names=kept) for kept in (set(names), fields - set(names))]
        variants.append(partial(_shuffled, names=set(names), random=random))
    progress(f"ablation: {len(variants)} variants of {len(blocks)} blocks")
    each = side_by_side if family_named(search.family).thread_safe else map
    everything, nothing, *others = each(fitted, variants)
    rows = []
    for at, block in enumerate(blocks):
        alone, without, control = others[3 * at : 3 * at + 3]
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
