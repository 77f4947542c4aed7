import numpy as np
import pyarrow as pa
import pytest

from roadproof.bounds.cells import Cells
from roadproof.examples import Examples


@pytest.fixture
def worked():
    """Cells {0,0,0,1}, {0,0,0}, {1}, {0} and {2}, of one feature."""
    return Cells.of([[0, 0, 0, 0, 1, 1, 1, 2, 3, 4]], [0, 0, 0, 1, 0, 0, 0, 1, 0, 2], 3)


@pytest.fixture(params=["narrow", "wide"])
def random_records(request):
    """Codes of shape (features, records) and labels. The wide ones take several machine words."""
    rng = np.random.default_rng(0)
    if request.param == "narrow":
        codes = rng.integers([[2], [3], [1], [4], [8]], size=(5, 400))
    else:
        codes = (rng.random((24, 1300)) < 0.1) * rng.integers(1, 50_000, (24, 1))
    return codes, rng.choice(3, codes.shape[1], p=[0.5, 0.3, 0.2])


@pytest.fixture
def examples_of():
    def build(fields, y, classes=3, cluster=None):
        rows = np.arange(len(y))
        return Examples(
            record_id=pa.array(rows).cast(pa.string()),
            fields=pa.table(fields),
            y=np.asarray(y, np.int64),
            classes=("none", "minor", "serious")[:classes],
            focus=classes - 1,
            cluster=rows if cluster is None else cluster,
            validation=np.zeros(len(y), bool),
        )

    return build
