"""Fitting, calibrating and assessing the model that ships."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roadproof.examples import Examples
from roadproof.models.calibration import Calibration
from roadproof.models.families.prior import Prior
from roadproof.models.family import family_named
from roadproof.models.features import Matrix, fit_features
from roadproof.models.fitting import prepare
from roadproof.models.folds import Rows, deal, partition, sample, scarce_classes
from roadproof.models.model import Model, baselines
from roadproof.models.review import Doubt, doubts
from roadproof.models.search import Progress, Search, silent
from roadproof.models.settings import Modelling
from roadproof.models.thinning import Thinning
from roadproof.models.thresholds import Prediction, Thresholds
from roadproof.seeds import derive_seed

_CROSS_FITS = 5


@dataclass(frozen=True)
class Assessment(Prediction):
    """Predictions whose estimator, encoders, calibrator and thresholds had other records."""

    rows: Rows
    """Their positions among the examples."""
    optimistic: bool
    """Whether they helped to choose the parameters or the family."""


@dataclass(frozen=True)
class Final:
    model: Model
    assessments: Mapping[str, Assessment]
    """`selected`, `majority` and `class_shares`, on the selection records, as is `assess`."""
    confirmation: Assessment
    """The shipped estimator on the calibration records: fewer, but not optimistic."""
    review: Sequence[Doubt]
    warnings: Sequence[str]
    """A sentence for each class that is too rare to learn or to score."""
    training_rows: int


def finalise(
    examples: Examples, search: Search, modelling: Modelling, seed: int, progress: Progress = silent
) -> Final:
    """Fit the search's best on all but the calibration records, and calibrate it on those."""
    parts = partition(examples, modelling, seed)
    warnings = scarce_classes(examples, parts)
    for warning in warnings:
        progress(warning)
    thinning, kept = _affordable(examples.y[parts.fitting], search.family, modelling, seed)
    progress(f"{search.family}: fitting the final model on {len(kept):,} records")
    features, design = fit_features(examples.take(parts.fitting), modelling.derived, seed, kept)
    family = prepare(search.family, design)
    growth = len(parts.fitting) / len(parts.folds[0].train)
    estimator = family.ship(search.ranked, growth, derive_seed(seed, search.family, "final"))

    progress(f"{search.family}: calibrating on {len(parts.calibration):,} other records")
    held = features.matrix(examples.fields.take(parts.calibration))
    raw = thinning.undone(estimator.predict(held))
    calibration, thresholds = _adjust(examples, raw, parts.calibration, modelling)
    model = Model(
        family="prior" if isinstance(family, Prior) else search.family,
        classes=examples.classes,
        fields=tuple(examples.fields.column_names),
        shares=tuple(examples.shares(parts.fitting)),
        features=features,
        estimator=estimator,
        calibration=thinning.before(calibration),
        thresholds=thresholds,
    )

    selected = assess(examples, search, modelling, seed)
    confirmation = _cross_fit(examples, parts.calibration, raw, modelling, seed, optimistic=False)
    assessments = {"selected": selected}
    trivial = [
        baselines(examples.shares(fold.train), len(fold.scored), derive_seed(seed, index))
        for index, fold in enumerate(parts.folds)
    ]
    for name in trivial[0]:
        joined = _joined([fold[name] for fold in trivial])
        assessments[name] = Assessment(**vars(joined), rows=search.rows, optimistic=False)
    assessed = np.concatenate([selected.rows, confirmation.rows])
    review = doubts(examples, assessed, _joined([selected, confirmation]))
    return Final(model, assessments, confirmation, review, warnings, len(kept))


def assess(examples: Examples, search: Search, modelling: Modelling, seed: int) -> Assessment:
    """A family's best trial on the selection records, calibrated and decided as if it shipped."""
    return _cross_fit(examples, search.rows, search.predictions, modelling, seed, optimistic=True)


def _affordable(y: Rows, family: str, modelling: Modelling, seed: int) -> tuple[Thinning, Rows]:
    """Which of the fitting records fit the estimator. All of them fit its look-up tables."""
    most, seed = family_named(family).most_shipped, derive_seed(seed, "shipped rows")
    if most is None:
        return Thinning(), np.arange(len(y))
    thinning = Thinning.of(y)
    kept = thinning.rows(y, derive_seed(seed, "thinning"))
    return thinning, sample(kept, max(most, modelling.search_rows), seed)


def _adjust(
    examples: Examples, raw: Matrix, rows: Rows, modelling: Modelling
) -> tuple[Calibration, Thresholds]:
    weights = examples.weight_of(rows)
    calibration = Calibration.fit(raw, examples.y[rows], weights)
    proba = calibration.apply(raw)
    return calibration, Thresholds.fit(proba, examples.classes, examples.focus, modelling, weights)


def _cross_fit(
    examples: Examples,
    rows: Rows,
    raw: Matrix,
    modelling: Modelling,
    seed: int,
    *,
    optimistic: bool,
) -> Assessment:
    """Each cluster is calibrated and decided by the others; a lone one is left as it is."""
    y = examples.y[rows]
    hand = deal(y, examples.cluster[rows], _CROSS_FITS, derive_seed(seed, "cross-fit"))
    proba, predicted = raw.copy(), raw.argmax(axis=1)
    abstained = np.zeros(len(rows), dtype=bool)
    for one in np.unique(hand) if hand.any() else ():
        own = hand == one
        calibration, thresholds = _adjust(examples, raw[~own], rows[~own], modelling)
        made = thresholds.apply(calibration.apply(raw[own]))
        proba[own], predicted[own], abstained[own] = made.proba, made.predicted, made.abstained
    return Assessment(proba, predicted, abstained, rows, optimistic)


def _joined(parts: Sequence[Prediction]) -> Prediction:
    return Prediction(
        np.concatenate([part.proba for part in parts]),
        np.concatenate([part.predicted for part in parts]),
        np.concatenate([part.abstained for part in parts]),
    )
