"""The causal audit: inputs must stay as they are when everything after their anchor is changed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from roadproof.earth import RADIUS_M
from roadproof.routes.anchors import anchors
from roadproof.routes.settings import Labelling
from roadproof.routes.tracks import Indices, Tracks
from roadproof.seeds import derive_seed

Build = Callable[[Tracks, Labelling], pa.Table]
VANISHED = "anchor"
"""Stands for an input's name where the fix was no longer an anchor at all."""
_FUTURE_FIXES = 24
_LEAST_TESTED = 50
_BATCH_FIXES = 200_000


def audit(
    tracks: Tracks,
    labelling: Labelling,
    build: Build = anchors,
    seed: int = 0,
    budget: int = 2_000_000,
) -> pa.Table:
    """A row for each anchor that `build` makes: `fix`, `tested`, and the inputs that `moved`.

    A tested anchor's route is built again twice, apart from the real ones: once cut off at the
    anchor, and once with an invented future. Every column but `manoeuvre` must come back exactly.
    That costs the route's length for each anchor, so where all would take more than `budget` fixes,
    a seeded sample is tested. It favours anchors early in their route, which cost less, and up to
    half of it has an unknown heading, where code is most tempted to look ahead. So the share that
    moves is no estimate for the rest.
    """
    real = build(tracks, labelling)
    fix = real["fix"].to_numpy()
    start = tracks.starts[tracks.route[fix]]
    cost = fix - start + 1 + _FUTURE_FIXES
    rng = np.random.default_rng(derive_seed(seed, "causal audit"))
    tested = _sample(real["heading_unknown"].to_numpy() > 0, cost, budget, rng)
    inputs = [name for name in real.column_names if name not in ("fix", "manoeuvre")]
    moved = np.zeros((len(fix), len(inputs) + 1), dtype=bool)
    batch = np.cumsum(cost[tested]) // _BATCH_FIXES
    for rows in (tested[batch == number] for number in np.unique(batch)):
        for future in (0, _FUTURE_FIXES):
            copies = _copies(tracks, fix[rows], future, labelling, rng)
            again = build(copies, labelling)
            found, wanted = again["fix"].to_numpy(), copies.starts[1:] - future - 1
            kept = np.isin(wanted, found)
            moved[rows[~kept], -1] = True
            was, now = real.take(rows[kept]), again.take(np.searchsorted(found, wanted[kept]))
            for column, name in enumerate(inputs):
                a, b = was[name].to_numpy(), now[name].to_numpy()
                moved[rows[kept], column] |= (a != b) & ((a == a) | (b == b))
    names = pa.array([*inputs, VANISHED]).take(np.nonzero(moved)[1])
    lists = pa.ListArray.from_arrays(np.r_[0, np.cumsum(moved.sum(axis=1))], names)
    return pa.table({"fix": fix, "tested": np.isin(np.arange(len(fix)), tested), "moved": lists})


def _sample(
    awkward: NDArray[np.bool_], cost: Indices, budget: int, rng: np.random.Generator
) -> Indices:
    """Awkward and other anchors by turns until the budget is spent, at odds inverse to cost."""
    turn = np.empty(len(cost))
    for kind in (awkward, ~awkward):
        turn[kind] = (cost[kind] * rng.exponential(size=kind.sum())).argsort().argsort()
    order = np.argsort(turn, kind="stable")
    return np.sort(order[: max((np.cumsum(cost[order]) <= budget).sum(), _LEAST_TESTED)])


def _copies(
    tracks: Tracks, fix: Indices, future: int, labelling: Labelling, rng: np.random.Generator
) -> Tracks:
    """For each fix, its route up to there, and then `future` fixes of a drive that never was."""
    route = tracks.route[fix]
    lengths = fix - tracks.starts[route] + 1 + future
    starts = np.r_[0, np.cumsum(lengths)]
    source = np.arange(starts[-1]) + np.repeat(tracks.starts[route] - starts[:-1], lengths)
    source = np.minimum(source, np.repeat(fix, lengths))
    t, x, y = (one[source].astype(np.float64) for one in (tracks.t, tracks.x, tracks.y))

    # The drive is a plausible one: cleaning would drop a wild one, and so hide a leak.
    shape = len(fix), future
    pace = min(labelling.gap_s, 2 * (labelling.horizon_s + labelling.window_s) / _FUTURE_FIXES)
    seconds = pace * rng.uniform(0.5, 1, shape)
    metres = seconds * rng.uniform(0.05, 0.25, (len(fix), 1)) * labelling.jump_mps
    bearing = rng.uniform(0, 2 * np.pi, (len(fix), 1)) + rng.normal(0, 0.15, shape).cumsum(axis=1)
    east, north = metres * np.sin(bearing), metres * np.cos(bearing)
    if tracks.geographic:
        east = np.degrees(east / RADIUS_M) / np.cos(np.radians(tracks.y[fix]))[:, None]
        north = np.degrees(north / RADIUS_M)
    invented = starts[1:, None] - future + np.arange(future)
    for values, steps in ((t, seconds), (x, east), (y, north)):
        values[invented] += steps.cumsum(axis=1)
    names = tuple(tracks.names[one] for one in route)
    return replace(tracks, names=names, starts=starts, t=t, x=x, y=y)
