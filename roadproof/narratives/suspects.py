"""Labels that the reader disputes, the most likely mistake first."""

from collections.abc import Sequence
from dataclasses import dataclass

from roadproof.errors import RoadproofError
from roadproof.narratives.reading import Reading


@dataclass(frozen=True)
class Suspect:
    """`score`, from 0 to 1, is the reader's probability for its own class, as a share of that and
    its probability for the label."""

    index: int
    label: str
    read_as: str
    score: float
    detail: str


def rank_suspects(readings: Sequence[Reading], labels: Sequence[str | None]) -> list[Suspect]:
    """Every disagreement. The readings must not have been fitted to their own labels."""
    require_a_label_each(readings, labels)
    suspects = []
    for index, (reading, label) in enumerate(zip(readings, labels, strict=True)):
        read_as, evidence = reading.configuration.value, reading.configuration.evidence
        if label is None or read_as in (None, label) or reading.failure:
            continue
        own, given = (reading.probabilities.get(str(name), 0.0) for name in (read_as, label))
        detail = f"Labelled {label} ({given:.0%}), but read as {read_as} ({own:.0%})"
        detail += f": “{evidence}”" if evidence else "."
        score = own / (own + given) if own + given else 0.5
        suspects.append((-score, -own, index, Suspect(index, label, str(read_as), score, detail)))
    return [ranked[-1] for ranked in sorted(suspects)]


def require_a_label_each(cases: Sequence[object], labels: Sequence[str | None]) -> None:
    if len(cases) != len(labels):
        raise RoadproofError(
            f"There are {len(cases):,} narratives and {len(labels):,} labels: give one label for "
            "each, and None where there is none."
        )
