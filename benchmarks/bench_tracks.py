"""Reading simulated tracks: a million fixes in each format, against a tenth of them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.timing import Comparison, timed
from roadproof.routes.reading.assembly import assemble
from roadproof.routes.reading.duplicates import find_copies
from roadproof.routes.reading.files import read_logs
from roadproof.routes.reading.inputs import Inputs
from roadproof.routes.reading.settings import Track
from roadproof.study.columns import Source

FIXES_A_ROUTE = 1_000
COPIES = 5
_GPX = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>\n{}</trkseg></trk></gpx>'


def run() -> Iterator[Comparison | str]:
    """Each figure covers reading, checking and finding the copies that were planted."""
    for form in ("one CSV", "a CSV for each route", "a GPX file for each route"):
        seconds = {}
        for routes in (10, 100, 1_000):  # the first only warms the imports
            with tempfile.TemporaryDirectory() as folder:
                _write(Path(folder), form, routes)
                seconds[routes], found = timed(lambda f=folder, one=form: _read(Path(f), one))  # type: ignore[misc]
            if found != (routes * FIXES_A_ROUTE, COPIES):
                raise AssertionError(f"{form}: {found[0]:,} fixes and {found[1]} copies")
        yield Comparison(f"A million fixes, as {form}", seconds[1_000])
        yield f"  ten times the fixes take {seconds[1_000] / seconds[100]:.1f} times as long"


def _read(root: Path, form: str) -> tuple[int, int]:
    inputs = Inputs(Source(files=["data"]), Track(route="route" if form == "one CSV" else None))
    logs = read_logs(inputs.locate(root, root / "vault"), inputs, root, lambda message: None)
    tracks = assemble(logs, inputs.track).tracks
    return len(tracks.t), len(find_copies(tracks, range(len(tracks.names))))


def _write(root: Path, form: str, routes: int) -> None:
    (data := root / "data").mkdir()
    for route in range(routes):
        fixes = _drive(route % (routes - COPIES))
        if "GPX" in form:
            points = (
                f'<trkpt lat="{y}" lon="{x}"><ele>100</ele><time>{t}</time></trkpt>\n'
                for t, x, y in fixes
            )
            (data / f"{route}.gpx").write_text(_GPX.format("".join(points)))
            continue
        path = data / ("all.csv" if form == "one CSV" else f"{route}.csv")
        header = "" if path.exists() else "route,time,longitude,latitude\n"
        with path.open("a") as stream:
            stream.write(header + "".join(f"{route},{t},{x},{y}\n" for t, x, y in fixes))


def _drive(number: int) -> Iterator[tuple[str, str, str]]:
    rng = np.random.default_rng(number)
    steps = rng.uniform(5e-5, 15e-5, FIXES_A_ROUTE)
    place = 8.5 + 49.3j + (steps * np.exp(1j * rng.normal(0, 0.1, len(steps)).cumsum())).cumsum()
    seconds = 1_700_000_000 + 3_600 * number + np.arange(len(steps))
    stamps = (f"{one}Z" for one in np.datetime_as_string(seconds.astype("datetime64[s]")))
    x, y = (
        pc.cast(pa.array(one.round(7)), "string").to_pylist() for one in (place.real, place.imag)
    )
    return zip(stamps, x, y, strict=True)
