"""Cases: a narrative with its reading and the sheet's calls, and which of them a person must see."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from roadproof.findings import Finding
from roadproof.narratives.calls import CONFIGURATION, calls_of, overrule, resolve
from roadproof.narratives.reading import Reading
from roadproof.narratives.suspects import rank_suspects


@dataclass(frozen=True)
class Case:
    """One row of the sheet."""

    record_id: str
    part: str
    text: str
    day: date | None
    location: str | None
    severity: str | None
    night: bool | None
    sheet: dict[str, str]
    """The sheet's value for each call that it makes, under the reading's names for vehicles."""
    reading: Reading
    flags: tuple[str, ...]
    """Why the checks flagged it, if they did."""

    @property
    def label(self) -> str | None:
        """The sheet's configuration."""
        return self.sheet.get(CONFIGURATION)

    def standing(self, decided: Mapping[str, str | None], quote: str | None = None) -> Reading:
        """A reviewer's call outranks the sheet's, and the sheet's the reader's."""
        return overrule(overrule(self.reading, self.sheet, None), decided, quote)


@dataclass(frozen=True)
class Doubt:
    """One reason to review one case. Rank 1 is the most doubtful for its reason."""

    record_id: str
    reason: str
    rank: int
    prediction: str | None
    detail: str


@dataclass(frozen=True)
class SheetCall:
    """How one of the sheet's columns compares with the reader."""

    call: str
    filled: int
    compared: int
    disputed: int


def under_own_names(reading: Reading, sheet: Mapping[str, str | None]) -> dict[str, str]:
    """The sheet's filled calls, with `1.direction` turned into, say, `IV.direction`."""
    return {resolve(reading, call): value for call, value in sheet.items() if value is not None}


def repeats(cases: Sequence[Case]) -> list[list[int]]:
    """The positions of the cases that are one incident, for each incident entered more than once.

    They share an id, or a narrative and a day. Without days, a narrative must be too long to recur
    by chance.
    """
    first: dict[object, int] = {}
    groups = defaultdict(list)
    for at, case in enumerate(cases):
        words = "".join(case.text.lower().split())
        telling = len(words) >= (20 if case.day else 200)
        keys = [case.record_id, *[(words, case.day)] * telling]
        leader = next((first[key] for key in keys if key in first), at)
        for key in keys:
            first.setdefault(key, leader)
        groups[leader].append(at)
    return [group for group in groups.values() if len(group) > 1]


def doubts(cases: Sequence[Case]) -> list[Doubt]:
    """Everything that goes to review."""
    found = {
        "likely_label_error": [
            (cases[one.index], one.detail)
            for one in rank_suspects([c.reading for c in cases], [c.label for c in cases])
        ],
        "conflicting_entries": list(_conflicts(cases)),
        "sheet_disputed": [
            (c, " ".join(told)) for c in cases if (told := [*_disputes(c).values()])
        ],
        "needs_review": [(case, " ".join(case.flags)) for case in cases if case.flags],
    }
    return [
        Doubt(case.record_id, reason, rank, case.reading.configuration.value, detail)
        for reason, listed in found.items()
        for rank, (case, detail) in enumerate({one[0].record_id: one for one in listed}.values(), 1)
    ]


def audit_sheet(
    cases: Sequence[Case], calls: Sequence[str]
) -> tuple[list[SheetCall], list[Finding]]:
    """For each call that the sheet makes, how often the reader disputes it."""
    rows, read = [], [calls_of(case.reading) for case in cases]
    for call in calls:
        pairs = [
            (case.sheet[own], stated[own].value if own in stated else None)
            for case, stated in zip(cases, read, strict=True)
            if (own := resolve(case.reading, call)) in case.sheet
        ]
        compared = [sheet != reader for sheet, reader in pairs if reader is not None]
        rows.append(SheetCall(call, len(pairs), len(compared), sum(compared)))
    remedy = "Decide them on the review page. The sheet itself is never changed."
    findings = [
        Finding(
            "sheet_disputed",
            "warning",
            row.call,
            f"The reader disputes the sheet's {row.call} in {row.disputed:,} of {row.compared:,} cases.",
            remedy,
        )
        for row in rows
        if row.disputed
    ]
    if conflicts := len(list(_conflicts(cases))):
        message = (
            f"{conflicts:,} rows are entries of one incident that disagree on its configuration."
        )
        findings.append(Finding("conflicting_labels", "warning", CONFIGURATION, message, remedy))
    return rows, findings


def _conflicts(cases: Sequence[Case]) -> Iterator[tuple[Case, str]]:
    for group in repeats(cases):
        entries = [cases[at] for at in group if cases[at].label]
        if len({case.label for case in entries}) > 1:
            listed = "; ".join(f"{case.record_id} as {case.label}" for case in entries)
            yield from (
                (case, f"One incident was entered more than once: {listed}.") for case in entries
            )


def _disputes(case: Case) -> dict[str, str]:
    read = calls_of(case.reading) if case.sheet.keys() - {CONFIGURATION} else {}
    return {
        call: f"The sheet has {call} as {value}, but it is read as {one.value}: “{one.evidence}”."
        for call, value in case.sheet.items()
        if call != CONFIGURATION and (one := read.get(call)) and one.value not in (None, value)
    }
