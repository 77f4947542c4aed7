"""Scores of predictions, with intervals that resample whole clusters."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadproof.metrics.interval import cluster_interval

__all__ = ["cluster_interval"]


def __getattr__(name: str) -> Any:
    # Study files import the metrics' names, and should not wait for Numba.
    if name == "cluster_interval":
        from roadproof.metrics.interval import cluster_interval

        return cluster_interval
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
