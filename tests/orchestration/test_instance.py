import pytest
import sqlalchemy

from orchestration.instance import open_instance
from roadproof.errors import RoadproofError


def test_dagsters_settings_hold_in_a_home_whose_name_has_brackets(home):
    with open_instance(home) as instance:
        assert "[2]" in str(home.root)
        assert not instance.telemetry_enabled
        assert instance.run_monitoring_enabled


def test_a_first_start_that_was_stopped_is_made_again_and_later_damage_is_named(home):
    def stop(_connection, _cursor, statement, *_):
        if "CREATE TABLE asset_keys" in statement:
            raise KeyboardInterrupt

    hook = sqlalchemy.Engine, "before_cursor_execute", stop
    sqlalchemy.event.listen(*hook)
    try:
        with pytest.raises(KeyboardInterrupt):
            open_instance(home)
    finally:
        sqlalchemy.event.remove(*hook)
    with open_instance(home) as instance:
        assert instance.all_asset_keys() == []
    (home.dagster / "history/runs.db").write_bytes(b"decay" * 1000)
    with pytest.raises(RoadproofError, match="delete its folders history and schedules"):
        open_instance(home)
