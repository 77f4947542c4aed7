"""The manoeuvre that follows each anchor. This is the only module that reads the future."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from roadproof.routes.cleaning import Path
from roadproof.routes.settings import MANOEUVRES, Labelling
from roadproof.routes.tracks import Floats, Indices

Vectors = NDArray[np.complex128]
UNKNOWN = -1


def manoeuvres(path: Path, rows: Indices, labelling: Labelling) -> Indices:
    """Indexes into `MANOEUVRES`, or `UNKNOWN` where the stretch ends before the later window."""
    window, horizon = labelling.window_s, labelling.horizon_s
    now = path.at(rows, 0) - path.at(rows, -window)
    ahead = path.at(rows, horizon + window / 2) - path.at(rows, horizon - window / 2)
    return compare(now, ahead, labelling)


def compare(now: Vectors, ahead: Vectors, labelling: Labelling) -> Indices:
    """The manoeuvre between two windows' displacements. The first rule that matches wins.

    A window's speed and heading are those of the straight line between its ends. A vehicle whose
    heading is unknown, as it is at a standstill, is never said to turn.
    """
    speed, later = length(now) / labelling.window_s, length(ahead) / labelling.window_s
    turn = turn_deg(now, ahead, float(labelling.heading_from_m))
    rules = {
        "stop": later < labelling.stop_below_mps,
        "turn_left": turn >= labelling.turn_deg,
        "turn_right": turn <= -labelling.turn_deg,
        "slow": (speed >= labelling.slow_from_mps) & (later < labelling.slow_share * speed),
        "continue": ~np.isnan(later),
    }
    return np.select(list(rules.values()), [MANOEUVRES.index(name) for name in rules], UNKNOWN)


def length(vectors: Vectors) -> Floats:
    """In real arithmetic, whose rounding does not depend on a row's place in the array."""
    return np.sqrt(vectors.real**2 + vectors.imag**2)


@njit(cache=True, nogil=True)
def turn_deg(before: Vectors, after: Vectors, least_m: float) -> Floats:
    """Degrees to the left from one displacement to another. NaN if either is under `least_m`."""
    turn = np.full(len(before), np.nan)
    for row in range(len(turn)):
        a, b = before[row], after[row]
        if a.real**2 + a.imag**2 >= least_m**2 and b.real**2 + b.imag**2 >= least_m**2:
            between = b * a.conjugate()
            turn[row] = math.degrees(math.atan2(between.imag, between.real))
    return turn
