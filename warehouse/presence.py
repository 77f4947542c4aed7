"""Which processes that use a home are alive, on whichever host.

Each holds the lock on a file of its own until it ends. The file system releases it however the
process ends, so no clock, process id or heartbeat is involved.
"""

import os
import uuid
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from warehouse.home import Home

_held: dict[tuple[Path, str, int], BaseFileLock] = {}


def announce(home: Home, role: str = "process") -> str:
    """This process's name, which begins with its role, and is alive until the process ends."""
    key = home.root, role, os.getpid()
    if key not in _held or not Path(_held[key].lock_file).exists():
        _folder(home).mkdir(parents=True, exist_ok=True)
        with _turn(home):
            _held[key] = FileLock(_folder(home) / f"{role}.{uuid.uuid4().hex}", thread_local=False)
            _held[key].acquire()
    return Path(_held[key].lock_file).name


def is_alive(home: Home, name: str) -> bool:
    """Whether the process that announced this name still runs."""
    return name in alive(home, name.rpartition(".")[0])


def alive(home: Home, role: str = "") -> list[str]:
    """The names of the living processes whose roles begin so. The others' files are removed."""
    if not _folder(home).is_dir():
        return []
    names = []
    with _turn(home):
        for path in [path for path in _folder(home).iterdir() if path.name.startswith(role)]:
            try:
                with FileLock(path, timeout=0):
                    pass
                path.unlink(missing_ok=True)
            except Timeout:
                names.append(path.name)
    return names


def _turn(home: Home) -> BaseFileLock:
    """Trying a lock takes it for a moment, which another onlooker would mistake for life."""
    return FileLock(home.dagster / ".alive.lock")


def _folder(home: Home) -> Path:
    return home.dagster / "alive"
