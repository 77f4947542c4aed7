"""Saying whether a figure describes the sample, or the population that it was drawn from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

from roadproof.findings import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOTES = {
    "sample": "These figures are not weighted, and describe the sample.",
    "population": "These figures are weighted, and describe the population.",
}


@dataclass(frozen=True)
class Scope:
    """Without sampling weights there is no such distinction, and nothing is marked."""

    describes: Literal["sample", "population"] | None

    @classmethod
    def sample(cls, weight: object) -> Self:
        """Of figures that ignore the study's `weight`, which is None if it has none."""
        return cls(None if weight is None else "sample")

    @classmethod
    def population(cls, weight: object) -> Self:
        """Of figures that apply it."""
        return cls(None if weight is None else "population")

    @property
    def columns(self) -> dict[str, str]:
        """The constant column that marks a table."""
        return {"describes": self.describes} if self.describes else {}

    def findings(self, found: Iterable[Finding]) -> list[Finding]:
        """Each with a last sentence that says so."""
        note = f" {_NOTES[self.describes]}" if self.describes else ""
        return [replace(one, message=one.message + note) for one in found]

    def plot(self, drawn: "Figure") -> "Figure":
        """A plot travels without its table, so it says this under its title."""
        if self.describes:
            drawn.suptitle(f"{drawn.get_suptitle()}\n{_NOTES[self.describes]}".strip(), fontsize=9)
        return drawn
