"""What a stored route did after each of its anchors, in more detail than its label."""

import numpy as np
from numpy.typing import NDArray

from roadproof.routes.cleaning import between
from roadproof.routes.neighbours import COS, ELAPSED, SIN, STEP, T, X, Y, scales
from roadproof.routes.tracks import Floats

_HORIZONS = (0.5, 0.75, 1.0, 1.25)
_AHEAD_M = (100, 200, 300)
OUTCOMES = (
    "then_speed_mps",
    *(f"then_speed_at_{share:.0%}_mps" for share in _HORIZONS),
    "then_covered_m",
    *(f"then_left_at_{metres}m_m" for metres in _AHEAD_M),
)
"""Its speed there and at shares of the horizon, its distance over the horizon, and how far to the
left of its heading it was after each distance."""


def outcomes(
    state: Floats, rank: NDArray[np.int32], geographic: bool, horizon_s: float, delay_s: float
) -> NDArray[np.float32]:
    """`OUTCOMES` for anchors in order of stretch and time. NaN where the stretch ends too soon.

    Nothing later than `delay_s` after an anchor is read, so they are known as soon as its label.
    """
    t, rows = state[:, T], np.arange(len(state))
    opens = np.r_[True, (np.diff(rank) != 0) | (np.abs(np.diff(t - state[:, ELAPSED])) > 0.005)]
    # Stretches lie further apart on this clock than any look ahead.
    clock = np.cumsum(np.where(opens, 2 * delay_s, np.diff(t, prepend=0)))
    last = np.searchsorted(clock, clock + delay_s, side="right") - 1
    wide, high = scales(state[:, Y], geographic)
    across = np.diff(state[:, X], prepend=0)
    if geographic:
        across -= 360 * np.rint(across / 360)  # a step over the antimeridian is a short one
    dx = np.where(opens, 0, across * wide)
    dy = np.where(opens, 0, np.diff(state[:, Y], prepend=0) * high)
    east, north, odometer = np.cumsum(dx), np.cumsum(dy), np.cumsum(np.hypot(dx, dy))

    def covered(horizons: float) -> Floats:
        return between(t, t + horizons * horizon_s, rows, last, (odometer,))[0] - odometer

    speeds = [(covered(at + 0.1) - covered(at - 0.1)) / (0.2 * horizon_s) for at in _HORIZONS]
    found = [state[:, STEP], *speeds, covered(1)]
    for metres in _AHEAD_M:
        e, n = between(odometer, odometer + metres, rows, last, (east, north))
        found.append((n - north) * state[:, SIN] - (e - east) * state[:, COS])
    return np.column_stack(found).astype(np.float32)
