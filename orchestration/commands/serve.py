"""`roadproof serve`: Dagster's code server, daemon and web server, and the reports."""

import os
import signal
import socket
import subprocess
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import yaml
from filelock import FileLock, Timeout

from orchestration.commands.terminal import console, plain
from orchestration.deployment import HOST, PORT_OFFSETS, dagster_home
from roadproof.errors import RoadproofError
from warehouse import atomic, code
from warehouse.home import VARIABLE, Home

_LOCATION = "roadproof"
_GRACE_SECONDS = 5
_RELOAD = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{_LOCATION}") {{ __typename }} }}'


def serve(home: Home, port: int) -> None:
    """Run every part on loopback until Ctrl-C or SIGTERM."""
    from assets.site import ADDRESS_VARIABLE

    out = console()
    with _alone(home):
        _free(port)
        url, reports = f"http://{HOST}:{port}", f"http://{HOST}:{_free(port + 1)}"
        log = home.dagster / "serve.log"
        ports = {"code": _free(0), "ui": port, "reports": port + 1}
        with _watching(home) as watch, _Services(home, HOST, HOST, ports, log) as services:
            out.print(plain(f"Starting. The services' output goes to {log}", "dim"))
            reload = _reloader(home, url)
            services.environment.setdefault(ADDRESS_VARIABLE, reports)
            services.start("code")
            if services.wait_for("code"):
                services.start("daemon", "ui", "reports")
            if services.wait_for("ui") and services.wait_for("reports"):
                out.print(plain(f"The reports are at {reports}", "bold"))
                out.print(plain(f"Review queues: {reports}/review/", "bold"))
                out.print(plain(f"Roadproof is at {url}. Ctrl-C stops it.", "bold"))
                watch()
            while services.running(1):
                reload()
    out.print("Stopped.")


def serve_part(home: Home, part: str, port: int, host: str, code_host: str) -> None:
    """Run one part, with its output on this process's own. All parts are given the same port."""
    ports = {name: port + offset for name, offset in PORT_OFFSETS.items()}
    with ExitStack() as stack:
        if part == "daemon":
            stack.enter_context(_alone(home))
            stack.enter_context(_watching(home))()
        services = stack.enter_context(_Services(home, host, code_host, ports, None))
        reload = _reloader(home, f"http://{host.replace('0.0.0.0', HOST)}:{port}")
        services.start(part)
        while services.running(1):
            if part == "ui":
                reload()


@contextmanager
def _alone(home: Home) -> Iterator[None]:
    """Two daemons would each launch every automatic build."""
    home.dagster.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home.dagster / ".serve.lock", timeout=0))
        except Timeout:
            raise RoadproofError(f"{home.root} is being served already.") from None
        yield


@contextmanager
def _watching(home: Home) -> Iterator[Callable[[], None]]:
    """Gives the call that starts the watch."""
    from orchestration.instance import open_instance
    from orchestration.watch import Watch

    stop = threading.Event()
    with open_instance(home) as instance:
        try:
            yield threading.Thread(
                target=Watch(home, instance).keep, args=[stop], daemon=True
            ).start
        finally:
            stop.set()


def _reloader(home: Home, url: str) -> Callable[[], None]:
    """Gives the call that reloads the studies if a file of theirs has changed."""
    loaded = _edits(home)

    def reload() -> None:
        nonlocal loaded
        if (edits := _edits(home)) != loaded:
            with suppress(httpx.HTTPError):  # tried again in a second
                httpx.post(f"{url}/graphql", json={"query": _RELOAD}, timeout=60, trust_env=False)
                loaded = edits
                console().print(plain("Reloaded the studies.", "dim"))

    return reload


class _Services:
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

    def __enter__(self) -> "_Services":
        self._output = self._log.open("wb") if self._log else None
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self._stop.set())
        return self

    def __exit__(self, *_: object) -> None:
        family = psutil.Process().children(recursive=True)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(family, _GRACE_SECONDS)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if self._output:
            self._output.close()

    def start(self, *parts: str) -> None:
        for part in parts:
            program, *arguments = map(str, self._command(part))
            self._processes[part] = subprocess.Popen(
                [Path(sysconfig.get_path("scripts")) / program, *arguments],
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
        while self.running(0.1):
            with suppress(OSError), socket.create_connection((HOST, self._ports[part]), timeout=1):
                return True
        return False

    def _command(self, part: str) -> list[object]:
        address = ["--host", self._host, "--port", self._ports.get(part)]
        if part == "code":
            module = ["-m", "orchestration.definitions", "-d", code.ROOT]
            return [
                "dagster",
                "code-server",
                "start",
                *address,
                *module,
                "--location-name",
                _LOCATION,
            ]
        if part == "reports":
            app = ["--factory", "orchestration.web.app:application", "--app-dir", code.ROOT]
            return ["uvicorn", *app, *address, "--no-access-log"]
        server = {"host": self._code_host, "port": self._ports["code"], "location_name": _LOCATION}
        workspace = self._folder / f"workspace.{part}.yaml"
        atomic.write(workspace, yaml.safe_dump({"load_from": [{"grpc_server": server}]}).encode())
        program = ["dagster-daemon", "run"] if part == "daemon" else ["dagster-webserver", *address]
        return [*program, "-w", workspace]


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
