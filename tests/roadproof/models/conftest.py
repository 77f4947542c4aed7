import numpy as np
import pyarrow as pa
import pytest

from roadproof.examples import Examples


def _crashes(rows=1200, classes=2, *, dated=False, seed=0):
    """Simulated crashes whose class depends on `kind`, `speed` and `town`, and not on the rest."""
    rng = np.random.default_rng(seed)
    day, town, kind = (
        rng.integers(120, size=rows),
        rng.integers(40, size=rows),
        rng.integers(3, size=rows),
    )
    speed = rng.normal(size=rows)
    risk = 1.5 * (kind == 0) + speed + np.linspace(-1, 1, 40)[town] - 1.5
    y = (
        rng.gumbel(size=(rows, classes)) + np.outer(risk, np.arange(classes) / (classes - 1))
    ).argmax(axis=1)
    time = np.datetime64("2021-01-01", "us") + day * np.timedelta64(1, "D")
    time += rng.integers(86_400, size=rows) * np.timedelta64(1, "s")
    fields = {
        "kind": np.array(["Head-on", "Rear", "Side"])[kind],
        "speed": pa.array(speed, mask=rng.random(rows) < 0.05),
        "town": [f"Town {one}" for one in town],
        "lit": pa.array(rng.random(rows) < 0.5, mask=rng.random(rows) < 0.05),
        "when": time,
    }
    return Examples(
        record_id=pa.array([f"crash-{one:05}" for one in range(rows)]),
        fields=pa.table(fields),
        y=y,
        classes=("slight", "serious", "fatal")[:classes],
        focus=classes - 1,
        cluster=np.unique(day, return_inverse=True)[1],
        validation=(day >= 75) & dated,
        time=time,
    )


@pytest.fixture(scope="session")
def crashes():
    return _crashes
