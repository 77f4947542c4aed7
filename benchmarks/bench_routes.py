"""Labels and inputs for a million simulated fixes, against pandas; and their causal audit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.timing import Comparison, timed
from roadproof.routes.anchors import anchors
from roadproof.routes.causal import audit
from roadproof.routes.settings import LAGS_S, SIGNALS, TRAIL, TRAIL_M, Labelling
from roadproof.routes.tracks import Tracks

ROUTES, FIXES = 2_000, 500


def simulated() -> Tracks:
    """Wandering drives with stops, logged about once a second, without faults."""
    rng, shape = np.random.default_rng(0), (ROUTES, FIXES)
    seconds = rng.uniform(0.8, 1.2, shape)
    speed = np.maximum(0, 6 + 8 * np.sin(rng.normal(0.05, 0.05, shape).cumsum(axis=1)))
    steps = seconds * speed * np.exp(1j * rng.normal(0, 0.1, shape).cumsum(axis=1))
    place = (steps.cumsum(axis=1) + rng.normal(0, 0.2, shape)).ravel()
    names, starts = tuple(map(str, range(ROUTES))), np.arange(ROUTES + 1) * FIXES
    t = seconds.cumsum(axis=1).ravel()
    return Tracks(names, starts, t, place.real.copy(), place.imag.copy(), False, False)


def with_pandas(fixes: pd.DataFrame, anchored: np.ndarray) -> pd.DataFrame:
    """The default labels and the interpolated inputs, with NumPy inside each group.

    It cleans nothing, is told which fixes are anchors, and leaves out the running statistics.
    """

    def route(group: pd.DataFrame) -> pd.DataFrame:
        t, place = group["t"].to_numpy(), group["x"].to_numpy() + 1j * group["y"].to_numpy()
        rows = anchored[group.index]

        def window(end: float, times: np.ndarray = t[rows]) -> np.ndarray:
            a, b = (np.interp(times + at, t, place, np.nan, np.nan) for at in (end - 4, end))
            return b - a

        def turn(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            known = np.minimum(abs(a), abs(b)) >= 4
            return np.where(known, np.angle(b * a.conj(), deg=True), np.nan)

        moved, ahead = window(0, t), window(22)
        now = moved[rows]
        speed, later, turned = abs(now) / 4, abs(ahead) / 4, turn(now, ahead)
        heading = np.where(speed < 1, 1j, np.exp(1j * np.angle(now)))
        rules = [later < 1, turned >= 35, turned <= -35, (speed >= 3) & (later < 0.6 * speed)]
        names = ["stop", "turn_left", "turn_right", "slow", "continue"]
        made = {"manoeuvre": np.select([*rules, later >= 0], names, "")}
        made |= {"speed_mps": speed, "heading_sin": heading.real, "heading_cos": heading.imag}
        for lag in LAGS_S:
            earlier = window(-lag)
            made[f"speed_change_{lag}s_mps"] = speed - abs(earlier) / 4
            made[f"turn_{lag}s_deg"] = turn(earlier, now)
        odometer = np.where(abs(moved) < 4, 0, abs(np.diff(place, prepend=place[0]))).cumsum()
        for metres in TRAIL_M:
            back = np.interp(odometer[rows] - metres, odometer, place, np.nan) - place[rows]
            made[f"off_course_{metres}m_deg"] = turn(-back, now)
        return pd.DataFrame(made)

    return fixes.groupby("route").apply(route)


def run() -> Iterator[Comparison]:
    tracks, rules = simulated(), Labelling()
    seconds, ours = timed(lambda: anchors(tracks, rules), repeats=2)
    fixes = pd.DataFrame({"route": tracks.route, "t": tracks.t, "x": tracks.x, "y": tracks.y})
    anchored = np.isin(fixes.index, ours["fix"])
    peer_seconds, theirs = timed(lambda: with_pandas(fixes, anchored), repeats=2)
    assert ours["manoeuvre"].fill_null("").to_pylist() == theirs.pop("manoeuvre").tolist()
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6)
    task = f"cleaning, labels and {len(SIGNALS) + len(TRAIL)} inputs for {len(fixes):,} fixes"
    peer = f"pandas, labels and {theirs.shape[1]} of those inputs"
    yield Comparison(task, seconds, peer, peer_seconds)

    seconds, audited = timed(lambda: audit(tracks, rules))
    assert not len(audited["moved"].combine_chunks().flatten())
    tested = audited["tested"].to_numpy().sum()
    yield Comparison(f"causal audit of {tested:,} of their {len(ours):,} anchors", seconds)
