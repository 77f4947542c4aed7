"""Findings: problems with a study's data, each under a stable, documented code."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["blocking", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """One problem. `message` gives the evidence in figures, and `remedy` says what to do."""

    code: str
    severity: Severity
    subject: str
    message: str
    remedy: str
