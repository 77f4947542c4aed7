"""Knowing that a file is unchanged without reading it again, and saying that a disk is full."""

import errno
import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from roadproof import digests
from roadproof.errors import RoadproofError

_SMALL_BYTES = 2**19  # hashed about as fast as a memo is found
# A file's clock ticks coarsely, so one written twice within a tick can keep its timestamps.
_TICK_NS = 50 * 10**6
_COARSE_TICK_NS = 2 * 10**9
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SQLITE_FULL = "database or disk is full"
_NO_ROOM_BYTES = 2**20


class NoRoom(RoadproofError):
    """A write failed for lack of space."""


def stamp(status: os.stat_result) -> str:
    """Changes whenever a program writes to the file or puts another in its place."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def digest(path: Path, memo: Path, trusted_seconds: float = math.inf) -> str | None:
    """`digests.of_file`, from `memo` while the file's stamp holds and the memo is young enough.

    None if the file changes while it is read.
    """
    status = path.stat()
    before, large = stamp(status), status.st_size > _SMALL_BYTES
    if large:
        with suppress(OSError):
            known, _, found = memo.read_text("latin-1").partition("=")
            young = abs(time.time() - memo.stat().st_mtime) < trusted_seconds
            if known == before and len(found) == 64 and young:  # a torn memo is too short
                return found
    tick = _TICK_NS if status.st_ctime_ns % 10**7 else _COARSE_TICK_NS
    settled = abs(time.time_ns() - status.st_ctime_ns) > tick
    recalled = settled and not large and trusted_seconds == math.inf
    found = _of_small(path, before) if recalled else digests.of_file(path)
    if stamp(path.stat()) != before:
        return None
    if large and settled:
        with suppress(OSError):  # a home that is full or read-only can still be looked at
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(f"{before}={found}", "latin-1")
    return found


@lru_cache(maxsize=4096)
def _of_small(path: Path, stamp: str) -> str:
    """Every step asks about each of its ancestors, so one process asks many times."""
    return digests.of_file(path)


def stored_digest(path: Path, trusted_seconds: float = math.inf) -> str | None:
    """The `digest` of a file that Roadproof wrote, with its memo beside it. None if unreadable."""
    memo = path.with_name(f"{path.name}.memo")
    try:
        # A file that changed while it was read has just been replaced, and is now at rest.
        return digest(path, memo, trusted_seconds) or digest(path, memo)
    except OSError:
        return None


@contextmanager
def needing_room(folder: Path) -> Iterator[None]:
    """Report a write in the block that fails for lack of space, whichever library made it."""
    try:
        yield
    except RoadproofError:
        raise
    except Exception as error:
        if code := _lack_of_room(error, folder):
            raise NoRoom(
                f"There is no room to write in {folder} ({os.strerror(code).lower()}). "
                "What was stored before is whole. Free some space, then run this again."
            ) from None
        raise


def _lack_of_room(error: Exception, folder: Path) -> int | None:
    told = str(error)
    # SQLite says only that much when it cannot make the index of its write-ahead log.
    if _SQLITE_FULL in told or (
        "disk I/O error" in told and shutil.disk_usage(folder).free < _NO_ROOM_BYTES
    ):
        return errno.ENOSPC
    number = getattr(error, "errno", None)
    return next((code for code in _NO_ROOM if code == number or os.strerror(code) in told), None)
