"""Scales for the charts that the templates draw as SVG."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Scale:
    """Round ticks that enclose some values."""

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, *values: Iterable[float]) -> Self:
        """With at most five steps."""
        from matplotlib.ticker import MaxNLocator

        numbers = [number for some in values for number in some] or [0]
        low, high = min(numbers), max(numbers)
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(
            low, high if high > low else low + 1
        )
        return cls(tuple(round(float(tick), 12) for tick in ticks))

    def at(self, value: float, start: float = 0, end: float = 100) -> float:
        """Where a value falls, when the first tick is at `start` and the last at `end`."""
        first, last = self.ticks[0], self.ticks[-1]
        return round(start + (end - start) * (value - first) / (last - first), 2)
