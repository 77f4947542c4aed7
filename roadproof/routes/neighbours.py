"""Weighted averages over the stored anchors that resemble a new one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from roadproof.earth import METRES_A_DEGREE
from roadproof.routes.settings import MANOEUVRES, TRAIL
from roadproof.routes.tracks import Floats, Indices

STATE = (
    *("t_s", "x", "y", "heading_sin", "heading_cos", "heading_unknown"),
    *("speed_mps", "step_speed_mps", "mean_speed_30s_mps", "elapsed_s", *TRAIL),
)
"""What is kept of an anchor. The next line names the columns; the trail starts at `BACK`."""
T, X, Y, SIN, COS, UNKNOWN, SPEED, STEP, MEAN, ELAPSED, BACK = range(11)
MATCHES = ("near", "path", "pace", "hour")
"""Alike in place and heading; also in the way here; and also in speed, or in time of day."""

_REACH_M = 30.0
_LEAST_AGREEMENT = 0.7  # the cosine of about 45°
# Differences at which a stored anchor keeps a quarter of its weight.
_TRAIL_M, _SPEED_MPS, _HOURS = 50.0, 2.0, 1.5
_MOST_IN_CELL = 300  # the newest: older passes of a busy place add cost, and little else
_PACE = MATCHES.index("pace")
_CLASSES, _MATCHES = len(MANOEUVRES), len(MATCHES)
_BAND = 1 << 32
_DAY_S = 86_400


@dataclass(frozen=True)
class Index:
    """Stored anchors by square of the map, and within a square by when their labels were known."""

    cell: Indices
    known: Floats
    state: Floats
    y: NDArray[np.int8]
    outcomes: NDArray[np.float32]
    rank: NDArray[np.int32]
    geographic: bool
    dated: bool

    @classmethod
    def of(
        cls,
        state: Floats,
        y: NDArray[np.int8],
        outcomes: NDArray[np.float32],
        rank: NDArray[np.int32],
        known: Floats,
        geographic: bool,
        dated: bool,
    ) -> Self:
        """`known` is on the scale of the `now` that `recall` is given."""
        cell = _cells(state, 0, geographic)
        order = np.lexsort((known, cell))
        arrays = cell[order], known[order], state[order], y[order], outcomes[order], rank[order]
        return cls(*arrays, geographic, dated)

    def recall(
        self, state: Floats, now: Floats, own: Indices, routes: Indices
    ) -> NDArray[np.float32]:
        """For each of `MATCHES`, its total weight and each class's share; then the mean outcomes.

        A row draws on anchors known before its `now`, of the first `routes` ranks but its `own`.
        """
        middles = [_cells(state, band, self.geographic) for band in (-1, 0, 1)]
        cells = np.column_stack([middle + step for middle in middles for step in (-1, 0, 1)])
        order = np.argsort(middles[1], kind="stable")
        spans = np.searchsorted(self.cell, cells), np.searchsorted(self.cell, cells, side="right")
        stored = self.known, self.state, self.y, self.outcomes, self.rank
        east, north = scales(state[:, Y], self.geographic)
        return _recall(order, state, east, north, now, own, routes, *spans, *stored, self.dated)


def scales(y: Floats, geographic: bool) -> tuple[Floats, float]:
    """Metres in one unit of x at these values of y, and in one unit of y."""
    if not geographic:
        return np.ones(len(y)), 1.0
    return METRES_A_DEGREE * np.cos(np.radians(y)), METRES_A_DEGREE


def _cells(state: Floats, offset: int, geographic: bool) -> Indices:
    """The square at each anchor's longitude, `offset` bands to the north."""
    north = METRES_A_DEGREE if geographic else 1.0
    band = np.floor(state[:, Y] * north / _REACH_M) + offset
    east = scales((band + 0.5) * _REACH_M / north, geographic)[0]
    return band.astype(np.int64) * _BAND + np.floor(state[:, X] * east / _REACH_M).astype(np.int64)


@njit(cache=True, nogil=True)
def _recall(
    order: Indices,
    state: Floats,
    east: Floats,
    north: float,
    now: Floats,
    own: Indices,
    routes: Indices,
    low: Indices,
    high: Indices,
    known: Floats,
    stored: Floats,
    y: NDArray[np.int8],
    outcomes: NDArray[np.float32],
    rank: NDArray[np.int32],
    dated: bool,
) -> NDArray[np.float32]:
    width = _MATCHES * (1 + _CLASSES)
    recalled = np.full((len(state), width + outcomes.shape[1]), np.nan, np.float32)
    for row in order:
        here = state[row]
        votes = np.zeros((_MATCHES, _CLASSES))
        sums, weights = np.zeros(outcomes.shape[1]), np.zeros(outcomes.shape[1])
        for cell in range(low.shape[1]):
            left = _MOST_IN_CELL
            first = low[row, cell]
            end = first + np.searchsorted(known[first : high[row, cell]], now[row])
            for at in range(end - 1, first - 1, -1):
                if rank[at] == own[row] or rank[at] >= routes[row]:
                    continue
                if (left := left - 1) < 0:
                    break
                there = stored[at]
                dx, dy = (there[X] - here[X]) * east[row], (there[Y] - here[Y]) * north
                if dx * dx + dy * dy >= _REACH_M**2:
                    continue
                likeness = _likeness(here, there, dx, dy, dated)
                if likeness[0] == 0:
                    continue
                for match in range(_MATCHES):
                    votes[match, y[at]] += likeness[match]
                for one in range(len(sums)):
                    if not math.isnan(outcomes[at, one]):
                        sums[one] += likeness[_PACE] * outcomes[at, one]
                        weights[one] += likeness[_PACE]
        for match in range(_MATCHES):
            start, total = match * (1 + _CLASSES), votes[match].sum()
            recalled[row, start] = total
            for label in range(_CLASSES if total > 0 else 0):
                recalled[row, start + 1 + label] = votes[match, label] / total
        for one in range(len(sums)):
            if weights[one] > 0:
                recalled[row, width + one] = sums[one] / weights[one]
    return recalled


@njit(cache=True, nogil=True)
def _likeness(
    here: Floats, there: Floats, dx: float, dy: float, dated: bool
) -> tuple[float, float, float, float]:
    """The weight under each of `MATCHES` of an anchor within reach, `dx` and `dy` metres away."""
    agreement = here[SIN] * there[SIN] + here[COS] * there[COS]
    if here[UNKNOWN] or there[UNKNOWN]:
        agreement = 1.0 if here[UNKNOWN] == there[UNKNOWN] else 0.8
    if agreement <= _LEAST_AGREEMENT:
        return 0.0, 0.0, 0.0, 0.0
    close = 1 - (dx * dx + dy * dy) / _REACH_M**2
    path = near = (close * (agreement - _LEAST_AGREEMENT) / (1 - _LEAST_AGREEMENT)) ** 2
    for back in range(BACK, len(here), 2):
        east, north = dx + there[back] - here[back], dy + there[back + 1] - here[back + 1]
        if not math.isnan(east):
            path *= _like((east**2 + north**2) / _TRAIL_M**2) + 0.05
        elif math.isnan(there[back]) != math.isnan(here[back]):
            path *= 0.2  # only one of the two has come that far
    pace = path * close**4
    for speed in (SPEED, MEAN):
        pace *= _like(((there[speed] - here[speed]) / _SPEED_MPS) ** 2)
    days = (here[T] - there[T]) / _DAY_S
    hour = path * _like(((days - np.rint(days)) * 24 / _HOURS) ** 2) if dated else 0.0
    return near, path, pace, hour


@njit(cache=True, nogil=True)
def _like(squared: float) -> float:
    """1 for no difference, and a quarter at one unit. Its long tail lets a poor match count where
    there is no better."""
    return 1 / (1 + squared) ** 2
