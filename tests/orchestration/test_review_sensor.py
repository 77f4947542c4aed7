import time

import dagster as dg

from assets.studies import plans
from orchestration import service
from orchestration.settings import Settings
from warehouse.decisions import Decisions


def test_a_study_is_built_once_after_its_decisions_stop_changing(home, monkeypatch):
    home.write_city()
    home.write_study("town")
    definitions = service.definitions(home, plans(home), Settings())
    sensor = definitions.resolve_sensor_def("review_decided")
    instance, cursor, clock = dg.DagsterInstance.ephemeral(), None, time.time

    def requested(seconds_later):
        nonlocal cursor
        context = dg.build_sensor_context(instance, cursor, definitions=definitions)
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now + seconds_later)
            tick = sensor.evaluate_tick(context)
        cursor = tick.cursor
        return tick.run_requests

    now = clock()
    assert sensor.default_status == dg.DefaultSensorStatus.RUNNING
    assert requested(10) == []
    calls = {"label": "none"}
    made = Decisions(home, "city").decide(
        "a", calls, calls, why="Read", by="Ana", saw="{}", after=0
    )
    now = made.at.timestamp()
    assert requested(1) == []
    with (home.root / "data" / "2021.csv").open("a"):
        assert requested(10) == []
    [run] = requested(10)
    assert {key.path[0] for key in run.asset_selection} == {"city"}
    assert dg.AssetKey(["city", "holdout_scores"]) not in run.asset_selection
    assert requested(20) == []
