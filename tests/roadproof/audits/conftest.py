import numpy as np
import pyarrow as pa
import pytest

from roadproof.audits.subject import Audited
from roadproof.sql import connect
from roadproof.study.columns import Column

TYPES = {"i": "integer", "f": "number", "b": "boolean", "M": "datetime"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def audited():
    """Builds the subject of an audit. NumPy columns are declared by type, and the rest are text."""

    def build(label, fields, *, part="train", ids=None, declared=None, **settings):
        size = len(label)
        label = ["yes" if one else "no" for one in label] if _is_mask(label) else list(label)
        ids = range(size) if ids is None else ids
        table = pa.table(
            {
                **fields,
                "record_id": pa.array([f"R{one}" for one in ids], pa.string()),
                "label": pa.array(label, pa.string()),
                "part": pa.array(np.broadcast_to(part, size).tolist(), pa.string()),
                "source_file": pa.array(["made.csv"] * size, pa.string()),
                "source_line": np.arange(size) + 2,
            }
        )
        con = connect()
        con.from_arrow(table).create("records")
        columns = {
            name: Column(type=TYPES.get(np.asarray(values).dtype.kind, "text"))
            for name, values in fields.items()
        }
        settings = {"classes": ("no", "yes"), "focus": "yes"} | settings
        return Audited(con, "records", columns | (declared or {}), **settings)

    return build


@pytest.fixture
def days(rng):
    """Draws times between two dates."""

    def draw(size, first="2019-01-01", last="2022-01-01"):
        span = np.array([first, last], "datetime64[s]").astype(np.int64)
        return rng.integers(*span, size).astype("datetime64[s]").astype("datetime64[us]")

    return draw


@pytest.fixture
def found():
    """An audit's findings as {(code, subject): finding}, having checked that none repeats."""

    def index(audit):
        findings = {(one.code, one.subject): one for one in audit.findings}
        assert len(findings) == len(audit.findings)
        return findings

    return index


def _is_mask(label):
    return isinstance(label, np.ndarray) and label.dtype == bool
