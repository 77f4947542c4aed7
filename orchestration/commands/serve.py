"""`roadproof serve`: Dagster's code server, daemon and web server, and the reports, on loopback."""

import os
import signal
import socket
import subprocess
import sysconfig
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import yaml
from filelock import FileLock, Timeout

from assets.site import ADDRESS_VARIABLE
from orchestration.commands.terminal import console, plain
from orchestration.instance import open_instance
from orchestration.settings import load_settings
from roadproof.errors import RoadproofError
from warehouse import code
from warehouse.home import VARIABLE, Home

HOST = "127.0.0.1"
_LOCATION = "roadproof"
_GRACE_SECONDS = 5
_QUIET = "--no-access-log"
_RELOAD = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{_LOCATION}") {{ __typename }} }}'


def serve(home: Home, port: int) -> None:
    """Run until Ctrl-C or SIGTERM, reloading when a study file changes."""
    load_settings(home)
    open_instance(home).dispose()
    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home.dagster / ".serve.lock", timeout=0))
        except Timeout:
            raise RoadproofError(f"{home.root} is being served already.") from None
        _free(port)
        services = _Services(home, stop, f"http://{HOST}:{_free(port + 1)}")
        stack.callback(services.end)
        _run(home, port, services)
    console().print("Stopped.")


def _run(home: Home, port: int, services: "_Services") -> None:
    out, loaded = console(), _edits(home)
    out.print(plain(f"Starting. The services' output goes to {services.log}", "dim"))
    grpc, workspace = _free(0), home.dagster / "workspace.yaml"
    location = {"host": HOST, "port": grpc, "location_name": _LOCATION}
    workspace.write_text(yaml.safe_dump({"load_from": [{"grpc_server": location}]}))
    module = ["-m", "orchestration.definitions", "-d", str(code.ROOT), "--location-name", _LOCATION]
    services.start(
        "code server", "dagster", "code-server", "start", "-h", HOST, "-p", grpc, *module
    )
    if not services.wait_for(grpc):
        return
    services.start("daemon", "dagster-daemon", "run", "-w", workspace)
    services.start("web server", "dagster-webserver", "-h", HOST, "-p", port, "-w", workspace)
    app = ["--factory", "orchestration.web.app:application", "--app-dir", str(code.ROOT)]
    services.start("report server", "uvicorn", *app, "--host", HOST, "--port", port + 1, _QUIET)
    if not (services.wait_for(port) and services.wait_for(port + 1)):
        return
    url = f"http://{HOST}:{port}"
    out.print(plain(f"The reports are at {services.reports}", "bold"))
    out.print(plain(f"Review queues: {services.reports}/review/", "bold"))
    out.print(plain(f"Roadproof is at {url}. Ctrl-C stops it.", "bold"))
    while services.running(1):
        if (edits := _edits(home)) != loaded:
            with suppress(httpx.HTTPError):  # tried again in a second
                httpx.post(f"{url}/graphql", json={"query": _RELOAD}, timeout=60, trust_env=False)
                loaded = edits
                out.print(plain("Reloaded the studies.", "dim"))


class _Services:
    def __init__(self, home: Home, stop: threading.Event, reports: str) -> None:
        self.reports = reports
        self.log = home.dagster / "serve.log"
        self.log.write_bytes(b"")
        self._stop = stop
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._environment = os.environ | {
            VARIABLE: str(home.root),
            ADDRESS_VARIABLE: reports,
            "DAGSTER_HOME": str(home.dagster),
            "DAGSTER_DISABLE_TELEMETRY": "1",
        }

    def start(self, name: str, program: str, *arguments: str | int | Path) -> None:
        with self.log.open("ab") as log:
            self._processes[name] = subprocess.Popen(
                [Path(sysconfig.get_path("scripts")) / program, *map(str, arguments)],
                env=self._environment,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C reaches this process alone, which stops them in order
            )

    def running(self, seconds: float) -> bool:
        """Wait, then say whether to go on. A service that has ended is an error."""
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise RoadproofError(f"The {name} stopped. {self.log} says why.")
        return not self._stop.wait(seconds)

    def wait_for(self, port: int) -> bool:
        while self.running(0.1):
            with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
                return True
        return False

    def end(self) -> None:
        family = psutil.Process().children(recursive=True)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(family, _GRACE_SECONDS)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _free(port: int) -> int:
    """The port, if it can be listened on. For 0, any that can."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except OSError:
        raise RoadproofError(
            f"Port {port} is in use. Choose another with --port; the one after it is needed too."
        ) from None


def _edits(home: Home) -> dict[Path, int]:
    stamps = {}
    for path in [*home.study_files().values(), home.root / "settings.yaml"]:
        with suppress(OSError):
            stamps[path] = path.stat().st_mtime_ns
    return stamps
