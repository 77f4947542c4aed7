import math

import numpy as np
import pyarrow as pa
import pytest

from roadproof.records.derivation import Derivation
from roadproof.sql import connect
from roadproof.study.place import Place

DEGREES = {"latitude": "y", "longitude": "x"}
BRAZIL = {"south": -34, "north": 5.5, "west": -74.5, "east": -32}


def faults(centre, spread, points, **keys):
    """The fault of each (north, east) point, among simulated ones around the centre."""
    crowd = np.random.default_rng(0).normal(centre, spread, (60, 2)).tolist()
    rows = [
        {"y": y, "x": x, "source_file": "a.csv", "source_line": line}
        for line, (y, x) in enumerate([*points, *crowd])
    ]
    con = connect()
    con.register("given", pa.Table.from_pylist(rows))
    con.execute("CREATE TABLE extracted AS FROM given")
    derivation = Derivation({"twice": "2 * x"}, [], [], False, Place.model_validate(keys))
    with derivation.view(con, "extracted") as derived:
        found = dict(con.execute("SELECT source_line, fault FROM misplaced").fetchall())
        blank = f"SELECT source_line FROM {derived} WHERE coalesce(x, y, twice) IS NULL"
        assert {line for (line,) in con.execute(blank).fetchall()} == set(found)
    assert set(found) <= set(range(len(points)))
    return [found.get(line) for line in range(len(points))]


@pytest.mark.parametrize("bounds", [None, BRAZIL])
def test_wrong_points_are_named_and_blanked_before_derived_columns(bounds):
    points = {
        (-46.6, -23.5): "swapped",
        (0, 0): "zero",
        (-23.5, 0): "zero",
        (math.inf, -46.6): "infinite",
        (-23.5, None): "incomplete",
        (23.5, -46.6): "far_off",
        (-235, -466): "far_off",
        (35.7, 139.7): "far_off",
        (4.4, -61.1): None,
        (0, -51.07): None,
    }
    assert faults((-23, -47), 1, points, **DEGREES, bounds=bounds) == list(points.values())


@pytest.mark.parametrize(
    ("centre", "spread", "remote"),
    [
        ((37, -92), 6, [(71.3, -156.8), (21.3, -157.9), (13.4, 144.8)]),
        ((51.5, -0.1), 0.1, [(60.8, -0.8), (51.48, 0)]),
        ((47, 2.5), 2, [(-21.1, 55.5), (4.9, -52.3)]),
    ],
)
def test_remote_places_are_kept_without_bounds(centre, spread, remote):
    assert faults(centre, spread, remote, **DEGREES) == [None] * len(remote)


def test_bounds_may_cross_the_180th_meridian():
    bounds = {"south": 17, "north": 72, "west": 172, "east": -64}
    points = [(52.9, 173.2), (38, 92), (-92, 38)]
    assert faults((37, -92), 1, points, **DEGREES, bounds=bounds) == [None, "far_off", "swapped"]


def test_a_projected_system_is_judged_in_its_own_units():
    points = [(300_000, 5_040_000), (0, 300_000), (45.5, -73.6), (6_500_000, 350_000)]
    found = faults((5_040_000, 300_000), 5000, points, easting="x", northing="y", system="32188")
    assert found == ["swapped", "zero", "far_off", None]
