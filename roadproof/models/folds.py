"""Which records train, select and calibrate. Every family gets the same ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.errors import RoadproofError
from roadproof.examples import Examples
from roadproof.extracts.spelling import fold as plainly
from roadproof.models.settings import SearchSettings
from roadproof.seeds import derive_seed

Rows = NDArray[np.intp]

FEWEST_RECORDS = 20
_CALIBRATE_ONE_IN = 7
_CALIBRATE_ONE_IN_VALIDATION = 3


@dataclass(frozen=True)
class Fold:
    """Positions of the records that train a trial, and of those that score it."""

    train: Rows
    scored: Rows


@dataclass(frozen=True)
class Partition:
    """The shipped model is fitted on `fitting`, which is every record but `calibration`."""

    folds: tuple[Fold, ...]
    fitting: Rows
    calibration: Rows

    @property
    def selection(self) -> Rows:
        """The records that choose among trials and families, fold after fold."""
        return np.concatenate([fold.scored for fold in self.folds])


def deal(y: NDArray[np.int64], cluster: NDArray[np.int64], hands: int, seed: int) -> Rows:
    """Each record's hand. Whole clusters are dealt in turn, those with rarer classes first."""
    _, dense = np.unique(cluster, return_inverse=True)
    rarest = np.full(dense.max() + 1, len(y))
    np.minimum.at(rarest, dense, np.bincount(y)[y])
    shuffled = np.random.default_rng(seed).permutation(len(rarest))
    order = shuffled[np.argsort(rarest[shuffled], kind="stable")]
    hand = np.empty_like(order)
    hand[order] = np.arange(len(order)) % hands
    return hand[dense]


def sample(rows: Rows, most: int, seed: int) -> Rows:
    """At most `most` of the rows, in order. With one seed, smaller samples lie inside larger."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def partition(examples: Examples, settings: SearchSettings, seed: int) -> Partition:
    """Set calibration records apart, and cut the rest into folds.

    With a validation part there is one fold, and a third of that part's clusters calibrate: the
    latest, if it follows the training part in time. Otherwise a seventh of all clusters do.
    """
    _require_distinct(examples.classes)
    _require_enough(examples)
    apart = _calibration_mask(examples, derive_seed(seed, "calibration rows"))
    fitting = np.flatnonzero(~apart)
    sample_seed = derive_seed(seed, "search rows")
    if examples.validation.any():
        later = examples.validation[fitting]
        parts = (sample(fitting[one], settings.search_rows, sample_seed) for one in (~later, later))
        folds = [Fold(*parts)]
    else:
        rows = sample(fitting, settings.search_rows, sample_seed)
        hand = deal(
            examples.y[rows], examples.cluster[rows], settings.folds, derive_seed(seed, "folds")
        )
        folds = [Fold(rows[hand != one], rows[hand == one]) for one in np.unique(hand)]
    return Partition(tuple(folds), fitting, np.flatnonzero(apart))


def scarce_classes(examples: Examples, parts: Partition) -> list[str]:
    """A sentence for each class that has too few records to be both learnt and scored."""
    messages = []
    for index, name in enumerate(examples.classes):
        member = examples.y == index
        places = {
            "a fold's training records": [fold.train for fold in parts.folds],
            "a fold's scored records": [fold.scored for fold in parts.folds],
            "the calibration records": [parts.calibration],
        }
        absent = [
            place for place, sets in places.items() if not all(member[rows].any() for rows in sets)
        ]
        if absent or member.sum() < 10:
            where = f", and none among {' or '.join(absent)}" if absent else ""
            messages.append(
                f"The class {name!r} has {member.sum():,} of {len(examples):,} records{where}. "
                "Its probabilities and scores are unreliable."
            )
    return messages


def _calibration_mask(examples: Examples, seed: int) -> NDArray[np.bool_]:
    validated = examples.validation.any()
    rows = np.flatnonzero(examples.validation) if validated else np.arange(len(examples))
    clusters, dense = np.unique(examples.cluster[rows], return_inverse=True)
    hands = min(len(clusters), _CALIBRATE_ONE_IN_VALIDATION if validated else _CALIBRATE_ONE_IN)
    apart = np.zeros(len(examples), dtype=bool)
    if validated and examples.time is not None and _runs_forward(examples.time, rows):
        ends = np.full(len(clusters), np.iinfo(np.int64).min)
        np.maximum.at(ends, dense, examples.time[rows].astype(np.int64))
        latest = np.argsort(ends, kind="stable")[-(len(clusters) // hands) :]
        apart[rows] = np.isin(dense, latest)
    else:
        # The last hand, so that the few records of a rare class train before they calibrate.
        apart[rows] = deal(examples.y[rows], dense, hands, seed) == hands - 1
    return apart


def _runs_forward(time: NDArray[np.datetime64], validation: Rows) -> bool:
    earlier, later = (
        one[~np.isnat(one)] for one in (np.delete(time, validation), time[validation])
    )
    # Not every one: groups that overlap in time can straddle the boundary.
    return bool(len(earlier) and len(later) and np.mean(later >= earlier.max()) > 0.9)


def _require_distinct(classes: tuple[str, ...]) -> None:
    """Each class names a column, `p_<class>`, and columns are matched whatever their case."""
    first: dict[str, str] = {}
    for name in classes:
        if (twin := first.setdefault(plainly(name), name)) != name:
            raise RoadproofError(
                f"The classes {twin!r} and {name!r} differ only in case or spacing. Under "
                "`target.classes`, make them one class or give them different names."
            )


def _require_enough(examples: Examples) -> None:
    training = examples.y[~examples.validation]
    if len(training) < FEWEST_RECORDS:
        raise RoadproofError(
            f"There are {len(training)} labelled training records, and a model needs at least "
            f"{FEWEST_RECORDS}. Add records, or loosen the experiment's filter or the split."
        )
    if (training == training[0]).all():
        raise RoadproofError(
            f"Every training record has the class {examples.classes[training[0]]!r}, so there is "
            "nothing to predict. Check the target and the experiment's filter."
        )
    validated = examples.validation.any()
    clusters = examples.cluster[examples.validation] if validated else examples.cluster
    found, needed = len(np.unique(clusters)), 2 if validated else 3
    if found < needed:
        raise RoadproofError(
            f"The {'validation' if validated else 'training'} records fall in {found} day(s) or "
            f"group(s), and at least {needed} are needed to choose and calibrate a model on "
            "separate ones. Widen that part of the split, or use a finer cluster."
        )
