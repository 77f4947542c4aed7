import numpy as np
import pytest

from roadproof.routes.tracks import Tracks


def _drive(*legs, start=0.0):
    """Fixes (t, x, y) once a second. A leg is (seconds, m/s, degrees clockwise from north)."""
    seconds, speed, bearing = np.array(legs, dtype=float).T
    steps = np.repeat(speed * 1j * np.exp(-1j * np.radians(bearing)), seconds.astype(int))
    place = np.r_[0, steps.cumsum()]
    return np.column_stack([start + np.arange(len(place)), place.real, place.imag])


def _tracks_from(*routes, geographic=False, dated=True):
    t, x, y = np.concatenate([np.empty((0, 3)), *routes]).T.copy()
    names = tuple(f"route {number}" for number in range(len(routes)))
    return Tracks(names, np.cumsum([0, *map(len, routes)]), t, x, y, geographic, dated)


def _rough_tracks(seed, geographic=False):
    """Three noisy drives with stops, turns and every kind of fault."""
    rng, routes = np.random.default_rng(seed), []
    for _ in range(3):
        legs = rng.integers(8, 25, 8), rng.choice([0, 4, 12], 8), rng.choice([0, 90, 200], 8)
        fixes = _drive((9, 0, 0), *zip(*legs, strict=True), start=1.7e9)
        fixes += rng.normal(0, [0.05, 0.3, 0.3], fixes.shape)
        spike, shift, equal, back, reset, silence = rng.choice(range(12, len(fixes)), 6, False)
        fixes[spike, 1] += 500
        fixes[shift:, 2] += 150
        fixes[equal, 0] = fixes[equal - 1, 0]
        fixes[back, 0] -= 5
        fixes[reset:, 0] -= 8
        fixes = np.delete(fixes, slice(silence, silence + 14), axis=0)
        routes.append(fixes * [1, 2e-5, 1e-5] + [0, 10, 60] if geographic else fixes)
    return _tracks_from(*routes, geographic=geographic)


@pytest.fixture(scope="session")
def drive():
    return _drive


@pytest.fixture(scope="session")
def tracks_from():
    return _tracks_from


@pytest.fixture(scope="session")
def rough_tracks():
    return _rough_tracks
