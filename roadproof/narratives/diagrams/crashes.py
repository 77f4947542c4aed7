"""A crash as a diagram needs it, after the reader, the sheet and the reviewer have had their say."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from roadproof.narratives.reading import Vehicle

Harm = Literal["fatal", "injury", "none"]

# The first that matches decides. Single letters are the KABCO scale.
_HARMS: tuple[tuple[Harm, str], ...] = (
    ("fatal", r"(?<!non)(?<!non.)(?<!no )(?<!not )fatal|killed|death|mortel|^k$"),
    ("none", r"\b(?:no|not|non|un|without)\W?(?:apparent\W)?injur"),
    ("injury", r"injur|casualt|bless"),
    ("none", r"damage|dommage|mat[eé]ri[ae]l|^(?:o|pdo?|none)$"),
    ("injury", r"serious|severe|slight|grave|l[eé]ger|^[abc]$"),
)


@dataclass(frozen=True)
class Crash:
    """None means not known."""

    record_id: str
    location: str | None = None
    """As the record spells it."""
    day: date | None = None
    severity: str | None = None
    night: bool | None = None
    configuration: str | None = None
    vehicles: tuple[Vehicle, ...] = ()
    """Those in the first impact come first."""
    pedestrian: bool | None = None
    cyclist: bool | None = None
    pending: bool = False
    """Flagged for review, and not yet decided."""
    decided_by: Literal["reader", "sheet", "reviewer"] = "reader"
    repeat: bool = False
    """Another entry stands for the same incident."""

    @property
    def harm(self) -> Harm | None:
        """What the severity's words mean, if they are known ones. Bare numbers are not."""
        words = (self.severity or "").replace("_", " ").strip().casefold()
        return next((harm for harm, pattern in _HARMS if re.search(pattern, words)), None)
