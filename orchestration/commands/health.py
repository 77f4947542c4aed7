"""`roadproof health`: the check that a container's engine runs for each part of the service."""

import subprocess
import sys

import httpx

from orchestration.cluster.staff import role
from orchestration.deployment import HOST, PORT_OFFSETS, uses_workers
from roadproof.errors import RoadproofError
from warehouse import presence
from warehouse.home import Home


def health(home: Home, part: str, port: int) -> None:
    """Raise unless the part is well."""
    port += PORT_OFFSETS.get(part, 0)
    well: object
    if part == "worker":
        from orchestration.cluster.broker import Broker

        well = uses_workers() and Broker.connect() and presence.alive(home, role())
    elif part == "daemon":
        from orchestration.instance import open_instance

        with open_instance(home) as instance:
            well = all(status.healthy for status in instance.get_daemon_statuses().values())
    elif part == "code":
        check = ["api", "grpc-health-check", "--host", HOST, "--port", str(port)]
        well = not subprocess.run([sys.executable, "-m", "dagster", *check]).returncode
    else:
        well = _answers(f"http://{HOST}:{port}/{'server_info' if part == 'ui' else ''}")
    if not well:
        raise RoadproofError(f"The service's part `{part}` is not well on this host.")


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, timeout=10, trust_env=False).is_success
    except httpx.HTTPError:
        return False
