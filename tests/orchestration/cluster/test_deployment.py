import os
import socket
import subprocess
import sys

import joblib
import pytest

from orchestration.cluster import staff
from orchestration.deployment import POSTGRES, REDIS
from tests.homes import CHECKOUT
from warehouse import presence


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    ("postgres", "redis", "told"),
    [
        ("", "", f"Set {REDIS}"),
        ("", "redis://:hush@{at}", f"Set {POSTGRES}"),
        ("mysql://me:hush@{at}", "redis://:hush@{at}", "should begin with postgresql://"),
        ("postgresql://me:hush@{at}", "redis://:hush@{at}", "Redis cannot be reached"),
        ("postgresql://me:hush@{at}", "redis://:hush/hush@{at}", "is not a valid URL"),
        ("postgresql://me:a@hush@{at}", "redis://:hush@{at}", f"{POSTGRES} is not a valid URL"),
    ],
)
def test_a_wrong_address_is_refused_without_its_password(
    home, monkeypatch, closed_port, postgres, redis, told
):
    for name, address in {POSTGRES: postgres, REDIS: redis}.items():
        monkeypatch.setenv(name, address.format(at=f"127.0.0.1:{closed_port}"))
    output = home.run("worker", fails=True).output
    assert told in output
    assert "hush" not in output


def test_postgres_that_is_down_is_named(home, monkeypatch, closed_port):
    home.write_study()
    monkeypatch.setenv(POSTGRES, f"postgresql://me:hush@127.0.0.1:{closed_port}/runs")
    output = home.run("prune", fails=True).output
    assert "Postgres cannot be reached" in output
    assert "hush" not in output


def test_the_embedded_mode_loads_none_of_the_cluster_s_libraries(home):
    home.write_study()
    script = """import sys, orchestration.runs, orchestration.watch
from orchestration.definitions import defs
defs()
print({"celery", "redis", "psycopg2", "dagster_postgres"} & set(sys.modules))"""
    environment = os.environ | {"ROADPROOF_HOME": str(home.root)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=CHECKOUT, env=environment)
    assert printed.strip() == b"set()"


@pytest.mark.parametrize(
    ("quota", "on_host", "in_other_containers", "threads"),
    [(16, 1, 0, 16), (16, 3, 0, 5), (16, 1, 3, 4), (2, 1, 3, 2), (4, 2, 0, 2), (2, 3, 0, 1)],
)
def test_workers_divide_their_machine_and_their_quota(
    home, monkeypatch, quota, on_host, in_other_containers, threads
):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(joblib, "cpu_count", lambda: quota)
    machine = staff.role().rpartition(".")[0]
    roles = [staff.role()] * on_host + [f"{machine}.other"] * in_other_containers + ["worker.far"]
    for number, role in enumerate(roles):
        presence.announce(home, f"{role}.{number}")
    assert staff.share(home) == threads
