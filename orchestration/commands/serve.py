"""`roadproof serve`: Dagster's code server, daemon and web server, and the reports."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from orchestration.commands.terminal import console, plain
from orchestration.deployment import HOST, PORT_OFFSETS
from orchestration.processes import LOCATION, SERVED, Services, stop_orphans
from roadproof.errors import RoadproofError
from warehouse.home import Home

_RELOAD = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }} }}'


def serve(home: Home, port: int) -> None:
    """Run every part on loopback until Ctrl-C or SIGTERM."""
    from assets.site import ADDRESS_VARIABLE

    out = console()
    with _alone(home):
        stop_orphans(home)
        _free(port)
        url, reports = f"http://{HOST}:{port}", f"http://{HOST}:{_free(port + 1)}"
        log = home.dagster / "serve.log"
        ports = {"code": _free(0), "ui": port, "reports": port + 1}
        with _watching(home) as watch, Services(home, HOST, HOST, ports, log) as services:
            out.print(plain(f"Starting. The services' output goes to {log}", "dim"))
            reload = _reloader(home, url)
            services.environment.setdefault(ADDRESS_VARIABLE, reports)
            services.environment[SERVED] = str(home.root)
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
        services = stack.enter_context(Services(home, host, code_host, ports, None))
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
