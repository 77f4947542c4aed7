"""Stretches of one drive that were delivered as two routes.

A copy may be trimmed, rounded to five decimals of a degree, or on a shifted clock. Hashes of where
the vehicle was propose pairs of routes, in time that grows with the number of fixes, and each pair
is then compared fix by fix. Standing still proves nothing, so only moving fixes are evidence.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roadproof import digests
from roadproof.earth import METRES_A_DEGREE
from roadproof.routes.tracks import Floats, Indices, Tracks

_CELL_METRES = 4
_STRIDE_SECONDS = 4.5
_STRIDES = 3
_MOVING_METRES = 20  # over all the strides
_FEWEST_VOTES = 3
_NEAR_METRES, _NEAR_SECONDS = 1.2, 1.5
_ROUNDING_METRES = 0.6
_MATCHED_SHARE = 0.9
_LONG_SECONDS = 120
_NAMING_FIXES = 50


@dataclass(frozen=True)
class Copy:
    """From `first` to `last`, on its own clock, the route `copy` repeats the route `original`."""

    copy: int
    original: int
    first: float
    last: float


def find_copies(tracks: Tracks, ranks: Sequence[int]) -> list[Copy]:
    """Every repeated stretch. Of two routes, the one of lower rank is the original."""
    drives = _Drives.of(tracks, np.argsort(ranks))
    firsts: dict[str, int] = {}
    copies = {}
    for route in drives.by_rank.tolist():
        original = firsts.setdefault(_digest(tracks, route), route)
        if original != route:
            copies[route, original] = Copy(route, original, -np.inf, np.inf)
    for route, original, shift in drives.candidates():
        if (route, original) not in copies and (found := drives.compare(route, original, shift)):
            copies[route, original] = found
    return sorted(copies.values(), key=lambda one: (one.copy, ranks[one.original]))


def group_names(tracks: Tracks, ranks: Sequence[int], copies: Sequence[Copy]) -> list[str]:
    """For each route, a name that it shares with its copies.

    It is a hash of how the group's best route begins, so renaming or extending a file keeps it.
    """
    leader = list(range(len(tracks.names)))

    def lead(route: int) -> int:
        while leader[route] != route:
            leader[route] = leader[leader[route]]
            route = leader[route]
        return route

    for one in copies:
        best, other = sorted((lead(one.copy), lead(one.original)), key=ranks.__getitem__)
        leader[other] = best
    leaders = [lead(route) for route in range(len(leader))]
    names = {route: _digest(tracks, route, _NAMING_FIXES) for route in set(leaders)}
    uses = Counter(names.values())
    names |= {route: _digest(tracks, route) for route in names if uses[names[route]] > 1}
    return [f"g{names[route][:12]}" for route in leaders]


def _digest(tracks: Tracks, route: int, fixes: int | None = None) -> str:
    span = slice(tracks.starts[route], tracks.starts[route + 1])
    return digests.of_bytes(
        b"".join(values[span][:fixes].tobytes() for values in (tracks.t, tracks.x, tracks.y))
    )


@dataclass(frozen=True)
class _Drives:
    """The fixes in order of rank and then of time, in metres."""

    by_rank: Indices
    spans: dict[int, slice]
    route: Indices
    t: Floats
    xy: Floats
    shape: NDArray[np.uint64]
    """A hash of the cells that the vehicle is in at this fix, and after each stride."""
    cell: NDArray[np.uint64]
    moving: NDArray[np.bool_]
    dated: bool

    @classmethod
    def of(cls, tracks: Tracks, by_rank: Indices) -> Self:
        # Rounding is alike in both degrees, so a degree of latitude serves both.
        scale = METRES_A_DEGREE if tracks.geographic else 1
        count = len(tracks.t)
        order, later, spans, at = np.empty(count, np.int64), np.empty(count, np.int64), {}, 0
        for route in by_rank.tolist():
            start, stop = tracks.starts[route : route + 2]
            spans[route] = span = slice(at, at + stop - start)
            order[span] = start + np.argsort(tracks.t[start:stop], kind="stable")
            t = tracks.t[order[span]]
            later[span] = at + np.minimum(np.searchsorted(t, t + _STRIDE_SECONDS), len(t) - 1)
            at = span.stop
        x, y = tracks.x[order] * scale, tracks.y[order] * scale
        cell = shape = _mixed(_whole(x / _CELL_METRES), _whole(y / _CELL_METRES))
        ahead = np.arange(count)
        for _ in range(_STRIDES):
            ahead = later[ahead]
            shape = _mixed(shape, cell[ahead])
        moving = np.maximum(np.abs(x[ahead] - x), np.abs(y[ahead] - y)) >= _MOVING_METRES
        arrays = tracks.route[order], tracks.t[order], np.column_stack([x, y]), shape, cell, moving
        return cls(by_rank, spans, *arrays, tracks.dated)

    def candidates(self) -> Iterator[tuple[int, int, float]]:
        """A route, a better one, and the seconds by which the first's clock would be ahead."""
        fixes = np.flatnonzero(self.moving)
        keys = [self.shape[fixes]]
        if self.dated:  # this one finds a copy that keeps only some of the fixes
            keys.append(_mixed(self.cell[fixes], _whole(self.t[fixes])))
        own, best = fixes[np.concatenate([_with_first_alike(key) for key in keys], axis=1)]
        votes = np.column_stack(
            [self.route[own], self.route[best], np.rint(self.t[own] - self.t[best])]
        )
        pairs, counts = np.unique(votes[votes[:, 0] != votes[:, 1]], axis=0, return_counts=True)
        for route, original, shift in pairs[counts >= _FEWEST_VOTES].tolist():
            yield int(route), int(original), shift

    def compare(self, route: int, original: int, shift: float) -> Copy | None:
        """The copy, if the two agree for as long as both were logging."""
        from scipy.spatial import KDTree

        spans = self.spans[route], self.spans[original]
        times = self.t[spans[0]], self.t[spans[1]] + shift
        first, last = max(t[0] for t in times), min(t[-1] for t in times)
        at_once = self.dated and abs(shift) <= 1
        shorter = min(t[-1] - t[0] for t in times)
        if not at_once and last - first < min(_LONG_SECONDS, shorter / 2):
            return None
        sides = []
        for span, t in zip(spans, times, strict=True):
            inside = (first - _NEAR_SECONDS <= t) & (t <= last + _NEAR_SECONDS)
            when = (t[inside] - first) * _NEAR_METRES / _NEAR_SECONDS
            sides.append(
                (np.column_stack([self.xy[span][inside], when]), self.moving[span][inside])
            )
        (sparse, moving), (dense, _) = sorted(sides, key=lambda side: len(side[0]))
        if moving.sum() < _FEWEST_VOTES:
            return None
        apart, nearest = KDTree(dense).query(sparse[moving], p=np.inf)
        # Two drives along one lane at one speed can be near. Only a copy differs by rounding alone.
        metres = np.abs(dense[nearest, :2] - sparse[moving, :2]).max(axis=1)
        rounded = at_once or np.median(metres) <= _ROUNDING_METRES
        if not rounded or np.mean(apart <= _NEAR_METRES) < _MATCHED_SHARE:
            return None
        return Copy(route, original, first - _NEAR_SECONDS, last + _NEAR_SECONDS)


def _whole(values: Floats) -> NDArray[np.uint64]:
    return np.floor(values).astype(np.int64).view(np.uint64)


def _mixed(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint64]:
    spread = first * np.uint64(0x9E3779B97F4A7C15)
    return (spread ^ (spread >> np.uint64(29))) + second


def _with_first_alike(keys: NDArray[np.uint64]) -> Indices:
    """Two rows: the positions whose key came before, and where it first came."""
    _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(firsts[alike] != np.arange(len(keys)))
    return np.array([repeats, firsts[alike[repeats]]])
