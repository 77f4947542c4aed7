from orchestration.instance import open_instance


def test_dagsters_settings_hold_in_a_home_whose_name_has_brackets(home):
    with open_instance(home) as instance:
        assert "[2]" in str(home.root)
        assert not instance.telemetry_enabled
        assert instance.run_monitoring_enabled
