"""What a reviewer needs to label an anchor: its frames, and its track on either side."""

import base64
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roadproof.earth import METRES_A_DEGREE
from roadproof.errors import RoadproofError
from roadproof.routes.frames.settings import SLOTS
from roadproof.sql import Connection

_SHOWN_PAST_S = 30
_LEAST_SPAN_M = 60
_AHEAD_SHARES = (0.5, 1)


@dataclass(frozen=True)
class Still:
    """One frame, as a data address, or else why there is none."""

    caption: str
    address: str | None
    problem: str | None = None


@dataclass(frozen=True)
class Scene:
    """Points are metres east and south of the anchor, as SVG draws them."""

    seen: list[Still]
    ahead: list[Still]
    past: list[tuple[float, float]]
    future: list[tuple[float, float]]
    box: tuple[float, float, float, float]
    speeds: list[tuple[float, float]]
    """Seconds from the anchor, and km/h."""
    horizon_s: float
    logged_s: float
    """From the anchor to the last point of `future`."""


def scene_of(con: Connection, record_id: str, root: Path) -> Scene:
    """It is drawn from the route's published anchors, so it can show nothing that is sealed."""
    frames = [name for name in SLOTS if name in con.table("records").columns]
    near = con.sql(
        f"""SELECT other.t_s - own.t_s AS after, other.x - own.x AS east, other.y - own.y AS north,
            other.speed_mps, own.y, own.geographic, own.horizon_s,
            {"".join(f"other.{name}, " for name in frames)}
        FROM (SELECT route, t_s, x, y, geographic, horizon_s FROM records WHERE record_id = ?) AS own
        JOIN records AS other ON other.route = own.route
            AND other.t_s - own.t_s BETWEEN -{_SHOWN_PAST_S} AND 1.2 * own.horizon_s
        ORDER BY after""",
        params=[record_id],
    ).to_arrow_table()
    after, east, north = (near[name].to_numpy() for name in ("after", "east", "north"))
    own = near.slice(int(np.abs(after).argmin()), 1).to_pylist()[0]
    if own["geographic"]:
        east = ((east + 180) % 360 - 180) * METRES_A_DEGREE * np.cos(np.radians(own["y"]))
        north = north * METRES_A_DEGREE
    points = np.column_stack([east, -north]).round(1)
    side = 1.25 * max(np.ptp(points, axis=0).max(), _LEAST_SPAN_M)
    left, top = ((points.min(axis=0) + points.max(axis=0) - side) / 2).tolist()
    captions = dict(zip(SLOTS, ("Oldest", "Middle", "Latest"), strict=True))
    later = dict.fromkeys(
        int(np.abs(after - one * own["horizon_s"]).argmin()) for one in _AHEAD_SHARES
    )
    return Scene(
        [_still(captions[name], own[name], root) for name in frames],
        [
            _still(f"{after[at]:.0f} s later", near[SLOTS[-1]][at].as_py(), root)
            for at in later
            if frames and after[at] > 0
        ],
        [(x, y) for x, y in points[after <= 0].tolist()],
        [(x, y) for x, y in points[after >= 0].tolist()],
        (left, top, side, side),
        [
            (seconds, 3.6 * speed)
            for seconds, speed in zip(after.tolist(), near["speed_mps"].to_pylist(), strict=True)
            if speed is not None
        ],
        own["horizon_s"],
        float(after[-1]),
    )


def _still(caption: str, reference: str | None, root: Path) -> Still:
    if reference is None:
        return Still(caption, None, "No frame")
    from roadproof.routes.frames.index import picture

    try:
        content = base64.b64encode(picture(reference, root)).decode()
    except RoadproofError as error:
        return Still(caption, None, str(error))
    return Still(caption, f"data:image/jpeg;base64,{content}")
