"""From logged fixes to unbroken stretches of driving, in metres.

What becomes of a fix depends only on it and on earlier fixes of its route. A smoother that looked
both ways would clean better, and would carry the future into every input.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from roadproof.earth import RADIUS_M
from roadproof.routes.settings import Labelling
from roadproof.routes.tracks import Floats, Indices, Tracks

_NOISE_M = 10.0  # or ordinary scatter between fixes a few milliseconds apart would be a jump

# What became of a fix. From FIRST to RESET it starts a stretch; after RESET it is dropped.
FOLLOWS, PAUSE, FIRST, GAP, SHIFT, RESET, EQUAL, BACKWARD, JUMP = range(9)


@dataclass(frozen=True)
class Path:
    """The fixes that are kept. Within a stretch time rises, and the vehicle moves evenly between
    fixes. `east` and `north` are metres from the start of the stretch."""

    fix: Indices
    route: Indices
    t: Floats
    east: Floats
    north: Floats
    first: Indices
    """The first fix of each fix's stretch, as an index into the path."""
    last: Indices
    """The last one whose time can be trusted. It lies in the future: for labels only."""

    def totals(self, *steps: Floats, memory_s: float = math.inf) -> Floats:
        """The running sum, within each stretch, of each quantity given for the step into each fix.

        Old steps fade, to about 1/e of their size after `memory_s`.
        """
        return _running_sums(np.array(steps), self.first, self.t, float(memory_s))

    def at(self, rows: Indices, seconds: float) -> NDArray[np.complex128]:
        """east + i × north, `seconds` after these fixes. NaN outside their stretch."""
        until = self.last[rows] if seconds > 0 else rows
        when = self.t[rows] + seconds
        east, north = between(self.t, when, self.first[rows], until, (self.east, self.north))
        return east + 1j * north


def clean(tracks: Tracks, labelling: Labelling) -> Path:
    """Drop faulty fixes, and cut each route at its gaps."""
    fates, east, north = trace(tracks, labelling)
    fix = np.flatnonzero(fates <= RESET)
    opens = fates[fix] >= FIRST
    starts, stretch = np.flatnonzero(opens), np.cumsum(opens) - 1
    # Where the clock was set back, the fix before may be the one that was wrong.
    ends = np.r_[starts[1:] - 1 - (fates[fix[starts[1:]]] == RESET), len(fix) - 1]
    route, t = tracks.route[fix], tracks.t[fix]
    return Path(fix, route, t, east[fix], north[fix], starts[stretch], ends[stretch])


def trace(tracks: Tracks, labelling: Labelling) -> tuple[NDArray[np.int8], Floats, Floats]:
    """Each fix's fate and, if it is kept, its metres east and north of its stretch's start."""
    t, x, y = (np.array(one, dtype=np.float64) for one in (tracks.t, tracks.x, tracks.y))
    rules = labelling.gap_s, labelling.pause_within_m, labelling.longest_pause_s, labelling.jump_mps
    starts = np.array(tracks.starts, dtype=np.int64)
    return _trace(starts, t, x, y, tracks.geographic, *map(float, rules))


@njit(cache=True, nogil=True)
def _step(x: Floats, y: Floats, a: int, b: int, geographic: bool) -> tuple[float, float]:
    """Metres east and north from fix `a` to fix `b`, on the plane that touches the Earth there."""
    east, north = x[b] - x[a], y[b] - y[a]
    if not geographic:
        return east, north
    east = ((east + 180) % 360 - 180) * math.cos(math.radians(y[a] + north / 2))
    return math.radians(east) * RADIUS_M, math.radians(north) * RADIUS_M


@njit(cache=True, nogil=True)
def _trace(
    starts: Indices,
    t: Floats,
    x: Floats,
    y: Floats,
    geographic: bool,
    gap_s: float,
    pause_within_m: float,
    longest_pause_s: float,
    jump_mps: float,
) -> tuple[NDArray[np.int8], Floats, Floats]:
    fates, east, north = np.empty(len(t), np.int8), np.zeros(len(t)), np.zeros(len(t))
    for route in range(len(starts) - 1):
        kept = doubted = -1
        for fix in range(starts[route], starts[route + 1]):
            if not math.isfinite(t[fix] + x[fix] + y[fix]):
                fates[fix] = JUMP
                continue
            if kept < 0:
                fates[fix], kept = FIRST, fix
                continue
            across, up = _step(x, y, kept, fix, geographic)
            seconds, metres = t[fix] - t[kept], math.hypot(across, up)
            if seconds <= 0:
                fate = EQUAL if seconds == 0 else BACKWARD
            elif metres > jump_mps * seconds + _NOISE_M:
                fate = JUMP
            elif seconds <= gap_s:
                fate = FOLLOWS
            else:
                fate = PAUSE if metres <= pause_within_m and seconds <= longest_pause_s else GAP
            # A fix that bears out the one just dropped shows that the clock or the position has
            # moved for good. Otherwise one wrong fix could cost the rest of the route.
            if doubted >= 0 and t[fix] > t[doubted]:
                a, b = _step(x, y, doubted, fix, geographic)
                speed = math.hypot(a, b) / (t[fix] - t[doubted])
                if speed <= jump_mps and fate == BACKWARD:
                    fate = RESET
                elif speed <= jump_mps and fates[doubted] == JUMP and speed * seconds < metres:
                    fate = SHIFT
            fates[fix] = fate
            if fate <= PAUSE:
                east[fix], north[fix] = east[kept] + across, north[kept] + up
            if fate <= RESET:
                kept, doubted = fix, -1
            elif fate != EQUAL:
                doubted = fix
    return fates, east, north


@njit(cache=True, nogil=True)
def _running_sums(steps: Floats, first: Indices, t: Floats, memory_s: float) -> Floats:
    sums = np.zeros(steps.shape)
    for fix in range(len(t)):
        if fix > first[fix]:
            fading = 1 + (t[fix] - t[fix - 1]) / memory_s
            # Each sum waits for its last division, so several at once cost no more than one.
            for one in range(len(steps)):
                sums[one, fix] = sums[one, fix - 1] / fading + steps[one, fix]
    return sums


def between(
    key: Floats, wanted: Floats, low: Indices, high: Indices, columns: tuple[Floats, ...]
) -> list[Floats]:
    """Each column, interpolated where `key` is `wanted`. Only positions from `low` to `high` are
    read, over which `key` must not fall. NaN outside them."""
    before, after, share = _bracket(key, wanted, low, high)
    return [_interpolated(one, before, after, share) for one in columns]


@njit(cache=True, nogil=True)
def _interpolated(column: Floats, before: Indices, after: Indices, share: Floats) -> Floats:
    values = np.empty(len(share))
    for row in range(len(share)):
        start = column[before[row]]
        values[row] = start + share[row] * (column[after[row]] - start)
    return values


@njit(cache=True, nogil=True)
def _bracket(
    key: Floats, wanted: Floats, low: Indices, high: Indices
) -> tuple[Indices, Indices, Floats]:
    before, after, share = low.copy(), low.copy(), np.full(len(wanted), np.nan)
    at = 0
    for row in range(len(wanted)):
        if low[row] > high[row] or not key[low[row]] <= wanted[row] <= key[high[row]]:
            continue
        # Rows come in order, so the answer is a step or two from the last one.
        at = min(max(at, low[row]), high[row])
        while key[at] > wanted[row]:
            at -= 1
        while at < high[row] and key[at + 1] <= wanted[row]:
            at += 1
        before[row], after[row], share[row] = at, at, 0.0
        if key[at] < wanted[row]:
            after[row], share[row] = at + 1, (wanted[row] - key[at]) / (key[at + 1] - key[at])
    return before, after, share
