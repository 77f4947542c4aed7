"""How a vehicle has been moving, from its fixes up to the anchor and within the same stretch."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from roadproof.routes.cleaning import Path, between
from roadproof.routes.labels import UNKNOWN, Vectors, compare, length, turn_deg
from roadproof.routes.settings import LAGS_S, MANOEUVRES, MEMORIES_S, SPANS_S, TRAIL_M, Labelling
from roadproof.routes.tracks import Floats, Indices

_STEP_S = 1.0  # the shortest time over which ordinary GPS gives a usable speed
_STEP_M = 1.0


def telemetry(path: Path, rows: Indices, labelling: Labelling) -> dict[str, Floats]:
    """`SIGNALS` and `TRAIL` at these fixes of the path. docs/forecasting.md defines each."""
    window, least = labelling.window_s, float(labelling.heading_from_m)
    every = np.arange(len(path.t))
    previous = np.maximum(every - 1, path.first)
    place = path.east + 1j * path.north
    seconds = path.t - path.t[previous]
    window_ago = path.at(every, -window)
    moved = place - window_ago
    speed = length(moved) / window
    # Scatter at a standstill covers no ground.
    standing = speed < labelling.stop_below_mps
    [odometer] = path.totals(np.where(standing, 0, length(place - place[previous])))

    here, now, first, t = place[rows], moved[rows], path.first[rows], path.t[rows]
    unknown = length(now) < least
    scale = np.where(unknown, 1, length(now))
    signals = {
        "speed_mps": speed[rows],
        "heading_sin": np.where(unknown, 0, now.real / scale),
        "heading_cos": np.where(unknown, 1, now.imag / scale),
        "heading_unknown": unknown.astype(np.float64),
        "step_s": seconds[rows],
        "elapsed_s": t - path.t[first],
    }
    signals |= _last_steps(path, rows, now) | _habits(path, rows, moved, seconds, labelling)
    for lag in LAGS_S:
        earlier = path.at(rows, -lag) - path.at(rows, -lag - window)
        signals[f"speed_change_{lag}s_mps"] = speed[rows] - length(earlier) / window
        signals[f"turn_{lag}s_deg"] = turn_deg(earlier, now, least)

    known = np.nan_to_num(speed)
    swerve = np.nan_to_num(np.abs(turn_deg(moved[previous], moved, least)))
    timed = np.where(np.isnan(speed), 0, seconds)
    sums = tuple(path.totals(timed, known * timed, known**2 * timed, swerve))
    for span in SPANS_S:
        start = between(path.t, np.maximum(t - span, path.t[first]), first, rows, sums)
        time, distance, squares, winding = (a[rows] - b for a, b in zip(sums, start, strict=True))
        mean = distance / time
        signals[f"mean_speed_{span}s_mps"] = mean
        signals[f"speed_spread_{span}s_mps"] = np.sqrt(np.maximum(squares / time - mean**2, 0))
        signals[f"winding_{span}s_deg"] = winding

    for metres in TRAIL_M:
        wanted = odometer[rows] - metres
        east, north = between(odometer, wanted, first, rows, (path.east, path.north))
        back = east + 1j * north - here
        signals[f"east_{metres}m_back_m"], signals[f"north_{metres}m_back_m"] = back.real, back.imag
        signals[f"off_course_{metres}m_deg"] = turn_deg(-back, now, least)

    before = window_ago - path.at(every, -2 * window)
    turning = np.abs(turn_deg(before, moved, least))
    return signals | {
        "under_way": compare(before[rows], now, labelling).astype(np.float64),
        "standing_s": _since(~standing, path.t, path, rows),
        "since_stop_s": _since(standing, path.t, path, rows),
        "since_stop_m": _since(standing, odometer, path, rows),
        "since_turn_m": _since(turning >= labelling.turn_deg, odometer, path, rows),
    }


def _last_steps(path: Path, rows: Indices, now: Vectors) -> dict[str, Floats]:
    """The newest evidence, which a whole window blurs: the last step, and the one before it.

    A step runs back to the latest fix that is at least `_STEP_S` older.
    """
    ends, first = [rows], path.first[rows]
    position = np.arange(len(path.t), dtype=np.float64)
    for _ in range(2):
        wanted = path.t[ends[-1]] - _STEP_S
        (older,) = between(path.t, wanted, first, ends[-1], (position - path.first,))
        ends.append(first + np.nan_to_num(older).astype(np.int64))
    places = [path.east[end] + 1j * path.north[end] for end in ends]
    last, before = places[0] - places[1], places[1] - places[2]
    spans = [np.where(a > b, path.t[a] - path.t[b], np.nan) for a, b in (ends[:2], ends[1:])]
    speed, apart = length(last) / spans[0], (spans[0] + spans[1]) / 2
    return {
        "step_speed_mps": speed,
        "step_acceleration_mps2": (speed - length(before) / spans[1]) / apart,
        "step_turn_deg": turn_deg(now, last, _STEP_M),
        "step_yaw_deg_per_s": turn_deg(before, last, _STEP_M) / apart,
    }


def _habits(
    path: Path, rows: Indices, moved: Vectors, seconds: Floats, labelling: Labelling
) -> dict[str, Floats]:
    """Fading averages over the drive so far: where it is bound, how the streets lie, and how
    often each manoeuvre has come."""
    every, horizon, window = np.arange(len(moved)), labelling.horizon_s, labelling.window_s
    earlier = path.at(every, -horizon) - path.at(every, -horizon - window)
    done = np.where(np.isnan(earlier), UNKNOWN, compare(earlier, moved, labelling))
    kinds = {
        kind: np.array([name.startswith(kind) for name in MANOEUVRES], dtype=np.float64)[done]
        for kind in ("slow", "stop", "turn")
    }
    metres = np.nan_to_num(length(moved))
    weight = np.where(metres >= labelling.heading_from_m, metres * seconds, 0)
    east, north = (
        np.divide(one, metres, out=np.zeros(len(one)), where=weight > 0)
        for one in (moved.real, moved.imag)
    )
    # Four times the angle is the same for all four directions of a street grid.
    cos, sin = east**2 - north**2, 2 * east * north
    directions = {"trend": (east, north, 1), "grid": (cos**2 - sin**2, 2 * cos * sin, 4)}

    def means(values: Iterable[Floats], weights: Floats, memory: float) -> Floats:
        sums = path.totals(weights, *(one * weights for one in values), memory_s=memory)
        whole, parts = sums[0, rows], sums[1:].take(rows, axis=1)
        return parts / np.where(whole > 0, whole, np.nan)

    habits = {}
    for memory in MEMORIES_S:
        for name, (a, b, fold) in directions.items():
            mean_a, mean_b = means((a, b), weight, memory)
            usual = mean_a + 1j * mean_b
            habits[f"{name}_{memory}s"] = length(usual)
            habits[f"off_{name}_{memory}s_deg"] = (
                turn_deg(usual, a[rows] + 1j * b[rows], 0.01) / fold
            )
        shares = means(kinds.values(), seconds * (done != UNKNOWN), memory)
        habits |= {f"{kind}_share_{memory}s": one for kind, one in zip(kinds, shares, strict=True)}
    return habits


def _since(event: NDArray[np.bool_], clock: Floats, path: Path, rows: Indices) -> Floats:
    """How far `clock` has run since the latest fix with the event. NaN if the stretch had none."""
    latest = np.maximum.accumulate(np.where(event, np.arange(len(event)), -1))[rows]
    return np.where(latest >= path.first[rows], clock[rows] - clock[latest], np.nan)
