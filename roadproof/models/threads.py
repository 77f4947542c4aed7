"""How many threads a fit may use."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_AT_ONCE = 4  # each holds its own copy of the records
_share = threading.local()


def allowed() -> int:
    """The CPUs that this fit may use: all, or `OMP_NUM_THREADS`, or its share of those."""
    import joblib

    return getattr(_share, "threads", asked() or joblib.cpu_count())


def asked() -> int:
    """`OMP_NUM_THREADS`, or 0."""
    text = os.environ.get("OMP_NUM_THREADS", "")
    return int(text) if text.isdecimal() else 0


def limit(threads: int) -> None:
    """Hold this process's libraries to this many threads, whether or not they are loaded yet."""
    import pyarrow
    import threadpoolctl

    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    os.environ.setdefault("NUMBA_NUM_THREADS", str(threads))  # Numba refuses a later change
    threadpoolctl.threadpool_limits(threads)
    pyarrow.set_cpu_count(threads)


def side_by_side(fit: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Independent fits with the CPUs divided among them, which beats giving each all in turn."""
    workers = min(allowed(), _MOST_AT_ONCE)
    with ThreadPoolExecutor(workers, initializer=_take, initargs=(allowed() // workers,)) as pool:
        return list(pool.map(fit, jobs))


def _take(threads: int) -> None:
    _share.threads = threads
