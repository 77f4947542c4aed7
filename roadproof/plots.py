"""The look that all plots share."""

import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Distinguishable with any common colour blindness. Plots also vary markers or line styles.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


def figure(panels: int = 1, height: float = 3.4) -> tuple["Figure", list[Any]]:
    """A figure and its axes, side by side. Labels are never parsed as mathematics."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"text.parse_math": False, "font.size": 9})
    drawn = Figure(figsize=(7.5 if panels == 1 else 4.6 * panels, height), layout="constrained")
    axes = list(drawn.subplots(1, panels, squeeze=False)[0])
    for axis in axes:
        axis.set_prop_cycle(color=PALETTE)
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(alpha=0.25)
        axis.set_axisbelow(True)
    return drawn, axes


def png(drawn: "Figure") -> bytes:
    """The figure as a PNG file, the same on every run."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    buffer = io.BytesIO()
    drawn.set_dpi(100)
    FigureCanvasAgg(drawn).print_png(buffer, metadata={"Software": None})  # `savefig` draws twice
    return buffer.getvalue()
