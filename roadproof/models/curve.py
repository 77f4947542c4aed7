"""Whether more records would help."""

from dataclasses import dataclass

import numpy as np

from roadproof.examples import Examples
from roadproof.models.contrasts import Contrast, contrasts
from roadproof.models.features import fold_designs
from roadproof.models.fitting import Trainer
from roadproof.models.folds import FEWEST_RECORDS, Fold, Partition, partition, sample
from roadproof.models.search import Progress, Search, silent
from roadproof.models.settings import SearchSettings
from roadproof.models.thinning import Thinning
from roadproof.seeds import derive_seed

_SHARES = (1.0, 1 / 2, 1 / 4, 1 / 8, 1 / 16)


@dataclass(frozen=True)
class CurvePoint(Contrast):
    """A model fitted on this `share` of the training records, against one fitted on all."""

    share: float
    training_rows: int


def learning_curve(
    examples: Examples,
    search: Search,
    modelling: SearchSettings,
    seed: int,
    progress: Progress = silent,
) -> list[CurvePoint]:
    """Refit the features and the search's best trial on nested samples, smallest first."""
    folds = _uncapped(examples, partition(examples, modelling, seed))
    scored = np.concatenate([fold.scored for fold in folds])
    seed = derive_seed(seed, "learning curve")
    points: list[CurvePoint] = []
    full = None
    for share in _SHARES:
        sizes = [round(share * len(fold.train)) for fold in folds]
        if share < 1 and min(sizes) < FEWEST_RECORDS:
            break
        size = round(np.mean(sizes))
        progress(f"learning curve: {size:,} records")
        pieces = []
        for fold, most in zip(folds, sizes, strict=True):
            train = sample(fold.train, most, seed)
            sides = fold_designs(examples, train, fold.scored, modelling.derived, seed)
            # The same thinning at every size, or the curve would show its changes too.
            trainer = Trainer(search.family, *sides, Thinning.of(examples.y[fold.train]), seed)
            pieces.append(trainer.attempt(search.parameters, seed).proba)
        proba = np.vstack(pieces)
        full = proba if full is None else full
        points[:0] = [
            CurvePoint(**vars(contrast), share=share, training_rows=size)
            for contrast in contrasts(examples, scored, proba, full, seed)
        ]
    return points


def _uncapped(examples: Examples, parts: Partition) -> tuple[Fold, ...]:
    """The search's folds with all their training records; the first alone, if those were capped."""
    scored = parts.folds[0].scored
    if examples.validation.any():
        return (Fold(np.flatnonzero(~examples.validation), scored),)
    if len(parts.selection) == len(parts.fitting):
        return parts.folds
    elsewhere = ~np.isin(examples.cluster[parts.fitting], examples.cluster[scored])
    return (Fold(parts.fitting[elsewhere], scored),)
