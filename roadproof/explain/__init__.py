"""Exact explanations of LightGBM models."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadproof.explain.contributions import shap_values

__all__ = ["shap_values"]


def __getattr__(name: str) -> Any:
    # `forest` is of use without the compiled kernels, and should not wait for Numba.
    if name == "shap_values":
        from roadproof.explain.contributions import shap_values

        return shap_values
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
