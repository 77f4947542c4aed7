"""The service's parts as child processes: starting them, and stopping them together."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from orchestration.deployment import HOST, dagster_home
from roadproof.errors import RoadproofError
from warehouse import atomic, code
from warehouse.home import VARIABLE, Home

LOCATION = "roadproof"
SERVED = "ROADPROOF_SERVED_HOME"
"""In the environment of every process that a whole `roadproof serve` starts."""
_GRACE_SECONDS = 5


class Services:
    """Starts the parts that it is asked to. Leaving its block stops all this process's children."""

    def __init__(
        self, home: Home, host: str, code_host: str, ports: dict[str, int], log: Path | None
    ) -> None:
        self._host, self._code_host, self._ports, self._log = host, code_host, ports, log
        self._folder = dagster_home(home)
        self._stop = threading.Event()
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self.environment = os.environ | {
            VARIABLE: str(home.root),
            "DAGSTER_HOME": str(self._folder),
            "DAGSTER_DISABLE_TELEMETRY": "1",
        }

    def __enter__(self) -> "Services":
        self._output = self._log.open("wb") if self._log else None
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self._stop.set())
        return self

    def __exit__(self, *_: object) -> None:
        _stop(psutil.Process().children(recursive=True))
        if self._output:
            self._output.close()

    def start(self, *parts: str) -> None:
        """Launch these parts, without waiting for them."""
        for part in parts:
            # The launchers' folder varies with the way of installing. -P keeps the home off the path.
            self._processes[part] = subprocess.Popen(
                [sys.executable, "-P", "-m", *map(str, self._command(part))],
                env=self.environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C reaches this process alone, which stops them in order
            )

    def running(self, seconds: float) -> bool:
        """Wait, then say whether to go on. A service that has ended is an error."""
        for part, process in self._processes.items():
            if process.poll() is not None:
                where = self._log or "The output above"
                raise RoadproofError(f"The service's part `{part}` stopped. {where} says why.")
        return not self._stop.wait(seconds)

    def wait_for(self, part: str) -> bool:
        """Wait until the part listens. False if a signal to stop came first."""
        while self.running(0.1):
            with suppress(OSError), socket.create_connection((HOST, self._ports[part]), timeout=1):
                return True
        return False

    def _command(self, part: str) -> list[object]:
        """The module that runs the part, and its arguments."""
        address = ["--host", self._host, "--port", self._ports.get(part)]
        if part == "reports":
            app = ["--factory", "orchestration.web.app:application", "--app-dir", code.ROOT]
            return ["uvicorn", *app, *address, "--no-access-log"]
        from dagster import serialize_value

        from orchestration.instance import instance_ref

        instance = ["--instance-ref", serialize_value(instance_ref(self._folder))]
        if part == "code":
            module = ["-m", "orchestration.definitions", "-d", code.ROOT]
            location = [*module, "--location-name", LOCATION]
            return ["dagster", "code-server", "start", *address, *location, *instance]
        server = {"host": self._code_host, "port": self._ports["code"], "location_name": LOCATION}
        workspace = self._folder / f"workspace.{part}.yaml"
        atomic.write(workspace, yaml.safe_dump({"load_from": [{"grpc_server": server}]}).encode())
        if part == "ui":
            return ["dagster_webserver", *address, "-w", workspace, *instance]
        # Below that level it logs every tick of every sensor, without end.
        return ["dagster._daemon", "run", "--log-level", "warning", "-w", workspace, *instance]


def stop_orphans(home: Home) -> None:
    """Stop what a killed `serve` left running. Only the holder of the home's lock may call it."""
    found = psutil.process_iter(["environ"])
    _stop([one for one in found if (one.info["environ"] or {}).get(SERVED) == str(home.root)])


def _stop(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    for process in psutil.wait_procs(processes, _GRACE_SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
