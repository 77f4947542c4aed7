"""Fitting on fewer records of a class that swamps the others, and undoing that in the odds.

Where one class is nearly everything, the others' records limit what can be learnt. Keeping a random
share of it multiplies its odds by that share whatever the inputs, so dividing them by it is exact.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roadproof.models.calibration import Calibration
from roadproof.models.features import Design, Matrix
from roadproof.models.folds import Rows, sample

THINNED_ABOVE = 100_000
_SWAMPING_SHARE = 0.9
_KEPT_FOR_EACH_OTHER = 4
_FEWEST_KEPT = 20_000


@dataclass(frozen=True)
class Thinning:
    """The `share` that is kept of the class `common`. The default keeps every record."""

    common: int = 0
    share: float = 1.0

    @classmethod
    def of(cls, y: NDArray[np.int64]) -> Self:
        """What suits training records of these classes."""
        counts = np.bincount(y)
        most, others = int(counts.max()), len(y) - int(counts.max())
        if len(y) <= THINNED_ABOVE or most < _SWAMPING_SHARE * len(y) or not others:
            return cls()
        return cls(int(counts.argmax()), max(_KEPT_FOR_EACH_OTHER * others, _FEWEST_KEPT) / most)

    def rows(self, y: NDArray[np.int64], seed: int) -> Rows:
        """The positions that are kept, in order."""
        kept = y != self.common
        common = np.flatnonzero(~kept)
        kept[sample(common, int(np.ceil(self.share * len(common))), seed)] = True
        return np.flatnonzero(kept)

    def applied(self, proba: Matrix) -> Matrix:
        """Probabilities among all records, as they would be among those kept."""
        return self._scaled(proba, self.share)

    def undone(self, proba: Matrix) -> Matrix:
        """Probabilities among the records kept, as they would be among all."""
        return self._scaled(proba, 1 / self.share)

    def before(self, calibration: Calibration) -> Calibration:
        """One calibration that undoes the thinning and then applies this one."""
        shift = list(calibration.shift)
        if self.share < 1:
            shift[self.common] -= calibration.scale * float(np.log(self.share))
        return replace(calibration, shift=shift)

    def design(self, design: Design, seed: int) -> Design:
        """The records that are kept."""
        return design.rows(self.rows(design.y, seed))

    def _scaled(self, proba: Matrix, factor: float) -> Matrix:
        if factor == 1:
            return proba
        scaled = proba * np.where(np.arange(proba.shape[1]) == self.common, factor, 1)
        return scaled / scaled.sum(axis=1, keepdims=True)
