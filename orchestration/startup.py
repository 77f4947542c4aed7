"""Starting quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_freeze_once = cache(gc.freeze)  # later, it would keep the garbage of earlier work for ever


@contextmanager
def loading() -> Iterator[None]:
    """For imports and definitions, which are never garbage, so the collector need not search them."""
    gc.disable()
    try:
        yield
    finally:
        _freeze_once()
        gc.enable()
