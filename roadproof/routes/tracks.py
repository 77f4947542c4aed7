"""GPS fixes as arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Tracks:
    """Every route's fixes, one route after another, each as it was logged: faults are still in."""

    names: tuple[str, ...]
    starts: Indices
    """Route `r` has the fixes from `starts[r]` up to `starts[r + 1]`."""
    t: Floats
    """Seconds: since 1970 if `dated`, else on each route's own clock."""
    x: Floats
    """Degrees of longitude if `geographic`, else metres east."""
    y: Floats
    """Degrees of latitude if `geographic`, else metres north."""
    geographic: bool
    dated: bool

    @property
    def route(self) -> Indices:
        """Each fix's route, as an index into `names`."""
        return np.repeat(np.arange(len(self.names)), np.diff(self.starts))

    def some(self, routes: range) -> Self:
        """A run of the routes, which shares their arrays."""
        names, starts = (
            self.names[routes.start : routes.stop],
            self.starts[routes.start : routes.stop + 1],
        )
        t, x, y = (one[starts[0] : starts[-1]] for one in (self.t, self.x, self.y))
        return type(self)(names, starts - starts[0], t, x, y, self.geographic, self.dated)
