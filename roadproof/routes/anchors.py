"""The rows of a routes study: a fix, what was known at it, and the manoeuvre that followed."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from numba import njit
from numpy.typing import NDArray

from roadproof.models.threads import side_by_side
from roadproof.routes import cleaning
from roadproof.routes.labels import UNKNOWN, manoeuvres
from roadproof.routes.settings import FIELDS, MANOEUVRES, Labelling
from roadproof.routes.telemetry import telemetry
from roadproof.routes.tracks import Floats, Indices, Tracks

_BLOCK_FIXES = 2**15  # whole routes are taken in blocks whose arrays stay in the CPU's cache
_CLOCK_S = 1e-4  # times since 1970 are rounded to about a microsecond
_FAULTS = {
    "equal_times": cleaning.EQUAL,
    "backward_times": cleaning.BACKWARD,
    "jumps": cleaning.JUMP,
    "gaps": cleaning.GAP,
    "pauses": cleaning.PAUSE,
}


def anchors(tracks: Tracks, labelling: Labelling) -> pa.Table:
    """A row for each anchor, in the order of the fixes: `fix`, `manoeuvre` and `FIELDS`.

    `fix` indexes the arrays of `tracks`. `manoeuvre` is null where the future was not logged.
    Whether a fix is an anchor, and all its fields, depend only on its route up to that fix. Within
    a route, `t_s` rises.
    """
    cuts = np.flatnonzero(np.diff(tracks.starts[:-1] // _BLOCK_FIXES)) + 1
    blocks = [range(a, b) for a, b in pairwise([0, *cuts, len(tracks.names)])]

    def block(routes: range) -> pa.Table:
        return _anchors(tracks.some(routes), tracks.starts[routes.start], labelling)

    return pa.concat_tables(side_by_side(block, blocks))


def _anchors(tracks: Tracks, first_fix: int, labelling: Labelling) -> pa.Table:
    path = cleaning.clean(tracks, labelling)
    # A logger that is always slower than `gap_s` would give rows only where the vehicle stood.
    steady = path.totals(np.where(np.diff(path.t, prepend=0) <= labelling.gap_s, 1.0, 0.0))[0] > 0
    ready = steady & (path.t - labelling.window_s >= path.t[path.first])
    rows = np.flatnonzero(_spaced(path.route, path.t, ready, float(labelling.spacing_s)))
    fix, label = path.fix[rows], manoeuvres(path, rows, labelling)
    constants = {
        "geographic": tracks.geographic,
        "dated": tracks.dated,
        "horizon_s": labelling.horizon_s,
        "label_delay_s": labelling.label_delay_s,
    }
    fields = {"t_s": tracks.t[fix], "x": tracks.x[fix], "y": tracks.y[fix]}
    fields |= {name: np.full(len(fix), float(value)) for name, value in constants.items()}
    fields |= telemetry(path, rows, labelling)
    return pa.table(
        {
            "fix": first_fix + fix,
            "manoeuvre": pa.array(MANOEUVRES).take(pa.array(label, mask=label == UNKNOWN)),
            **{name: pa.array(fields[name], pa.float64(), from_pandas=True) for name in FIELDS},
        }
    )


def faults(tracks: Tracks, labelling: Labelling) -> pa.Table:
    """For each `route`, in order, how many fixes were dropped (`equal_times`, `backward_times`,
    `jumps`) and how many silences it has (`gaps`, `pauses`)."""
    fates, route = cleaning.trace(tracks, labelling)[0], tracks.route
    counts = {
        name: np.bincount(route[fates == fate], minlength=len(tracks.names))
        for name, fate in _FAULTS.items()
    }
    return pa.table({"route": pa.array(tracks.names, pa.string()), **counts})


@njit(cache=True, nogil=True)
def _spaced(
    route: Indices, t: Floats, ready: NDArray[np.bool_], spacing_s: float
) -> NDArray[np.bool_]:
    chosen, last = np.zeros(len(t), np.bool_), -1
    least = max(spacing_s - _CLOCK_S, _CLOCK_S)
    for fix in range(len(t)):
        if ready[fix] and (last < 0 or route[last] != route[fix] or t[fix] - t[last] >= least):
            chosen[fix], last = True, fix
    return chosen
