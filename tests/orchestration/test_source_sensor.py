import os
import time

import dagster as dg
import pytest

from assets.source_files import source_files
from assets.studies import plans
from orchestration import service
from orchestration.settings import Settings
from roadproof.study.loading import parse_study
from tests.tracks import study_text, write

FLEET = {
    "attributes": {"city": {"table": "lists/cities.csv"}},
    "frames": {"files": ["camera"], "table": {"files": ["lists/frames.csv"]}},
}
FILES = ["data/a.gpx", "data/b.track", "camera/a/1.jpg", "lists/cities.csv", "lists/frames.csv"]


def test_each_file_of_a_routes_study_starts_a_build_though_it_keeps_its_size_and_time(
    home, monkeypatch
):
    write(home.root, dict.fromkeys(FILES, "old") | {"studies/fleet.yaml": study_text(**FLEET)})
    definitions = service.definitions(home, plans(home), Settings())
    sensor, cursor, now = definitions.resolve_sensor_def("source_changed"), None, time.time()
    instance = dg.DagsterInstance.ephemeral()

    def requested(seconds_later):
        nonlocal cursor, now
        now += seconds_later
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now)
            tick = sensor.evaluate_tick(
                dg.build_sensor_context(instance, cursor, definitions=definitions)
            )
        cursor = tick.cursor
        return len(tick.run_requests)

    assert [requested(0), requested(60)] == [0, 0]
    for path in (home.root / name for name in FILES):
        old = path.stat()
        path.write_text("new")
        os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
        assert [requested(0), requested(60), requested(60)] == [0, 1, 0], path


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("preset: ciss\nlocations: places.csv", "places.csv"),
        ("preset: saaq\nrelated: {cars: {source: {files: [cars.csv]}}}", "cars.csv"),
    ],
)
def test_the_files_beside_a_study_s_own_are_watched(tmp_path, text, other):
    write(tmp_path, dict.fromkeys(["own.csv", other], ""))
    study = parse_study(f"source: {{files: [own.csv]}}\n{text}")
    assert source_files(study, tmp_path) == [tmp_path / "own.csv", tmp_path / other]
