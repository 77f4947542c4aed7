import json

import pytest

from tests.stack import compose

GIVEN = {"ROADPROOF_HOME": "/srv/home", "POSTGRES_PASSWORD": "first"}


def services(**variables):
    found = compose(**GIVEN, **variables)
    assert not found.returncode, found.stderr
    return json.loads(found.stdout)["services"]


@pytest.mark.parametrize("name", GIVEN)
def test_there_is_no_default_home_or_password(name):
    found = compose(**GIVEN | {name: ""})
    assert found.returncode
    assert name in found.stderr


def test_redis_and_workers_come_only_with_the_profile():
    plain = services()
    assert set(plain) == {"code", "daemon", "ui", "reports", "postgres"}
    assert plain["code"]["environment"]["ROADPROOF_REDIS_URL"] == ""
    cluster = services(COMPOSE_PROFILES="cluster", REDIS_PASSWORD="second")
    assert set(cluster) - set(plain) == {"redis", "worker"}
    assert cluster["worker"]["environment"] == cluster["code"]["environment"]


def test_every_service_is_checked_unprivileged_and_published_on_loopback_alone():
    found = services(COMPOSE_PROFILES="cluster", REDIS_PASSWORD="second")
    for service in found.values():
        assert service["healthcheck"]["test"]
        assert service["user"].partition(":")[0] not in ("", "0", "root")
    published = {name: one["ports"] for name, one in found.items() if "ports" in one}
    assert {name: port["host_ip"] for name, [port] in published.items()} == {
        "ui": "127.0.0.1",
        "reports": "127.0.0.1",
    }
