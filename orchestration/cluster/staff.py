"""The workers that are alive, and how those on one machine divide its CPUs."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from roadproof import digests
from warehouse import presence
from warehouse.home import Home

WORKER = "worker"


def role() -> str:
    """The machine and the host. Containers on one machine share its kernel, but no host name."""
    machine = socket.gethostname()
    with suppress(OSError):
        machine = Path("/proc/sys/kernel/random/boot_id").read_text("ascii")
    return f"{WORKER}.{digests.of_data(machine)[:8]}.{digests.of_data(socket.gethostname())[:8]}"


def share(home: Home) -> int:
    """This worker's part of its machine's cores, and of its host's or container's CPU quota."""
    import joblib

    on_host, on_machine = (
        max(1, len(presence.alive(home, place))) for place in (role(), role().rpartition(".")[0])
    )
    return max(1, min(joblib.cpu_count() // on_host, (os.cpu_count() or 1) // on_machine))
