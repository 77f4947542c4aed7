"""The three frames that each anchor had seen."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from roadproof.routes.frames.settings import SLOTS, Frames


def frames_at(
    index: pa.Table, routes: Sequence[str] | pa.Array, t: ArrayLike, frames: Frames
) -> pa.Table:
    """For each anchor (a route's name and a time), `frame_1` to `frame_3` and their times.

    `frame_3` is the route's last frame at or before the anchor. Each one before it is the earlier
    frame nearest to `spacing` seconds before the next. Any over `max_age` old is null.
    """
    usable = index.filter(pc.field("problem").is_null()).sort_by(
        [("route", "ascending"), ("t", "ascending"), ("frame", "ascending")]
    )
    names = pc.unique(usable["route"])
    times = usable["t"].to_numpy()
    starts = np.searchsorted(pc.index_in(usable["route"], names), np.arange(len(names) + 1))
    anchors = np.asarray(t, np.float64)
    asked = routes if isinstance(routes, pa.Array | pa.ChunkedArray) else pa.array(routes, "string")
    route = pc.index_in(asked.cast(pa.string()), names).fill_null(-1).to_numpy()
    order = np.argsort(route, kind="stable")
    bounds = np.searchsorted(route[order], np.arange(len(names) + 1))
    chosen = np.full((len(SLOTS), len(anchors)), -1)
    for r in range(len(names)):
        rows = order[bounds[r] : bounds[r + 1]]
        moments, first = np.unique(times[starts[r] : starts[r + 1]], return_index=True)
        picks = _picks(moments, anchors[rows], frames)
        chosen[:, rows] = np.where(picks < 0, -1, starts[r] + first[picks])
    slots = dict(zip(SLOTS, (pa.array(one, mask=one < 0) for one in chosen), strict=True))
    return pa.table(
        {slot: usable["frame"].take(rows) for slot, rows in slots.items()}
        | {f"{slot}_t": usable["t"].take(rows) for slot, rows in slots.items()}
    )


def _picks(
    times: NDArray[np.float64], anchors: NDArray[np.float64], frames: Frames
) -> NDArray[np.int64]:
    """Slots × anchors: positions among one route's rising `times`, or -1."""
    wanted = times - frames.spacing
    after = np.minimum(np.searchsorted(times, wanted), np.arange(len(times)) - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.where(wanted - times[before] < np.abs(times[after] - wanted), before, after)
    nearest[0] = -1
    picks = [np.searchsorted(times, anchors, side="right") - 1]
    while len(picks) < len(SLOTS):
        picks.insert(0, np.where(picks[0] < 0, -1, nearest[picks[0]]))
    return np.where(anchors - times[np.array(picks)] <= frames.max_age, picks, -1)
