"""Cases: a narrative with its reading and the sheet's calls, and which of them a person must see."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from roadproof.findings import Finding
from roadproof.narratives.calls import CONFIGURATION, calls_of, overrule, resolve
from roadproof.narratives.diagrams.locations import place_key
from roadproof.narratives.reading import Reading
from roadproof.narratives.suspects import rank_suspects

_TOO_SHORT_TO_TELL, _TOO_LONG_TO_RECUR = 20, 200  # characters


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
        """A reviewer's call outranks the sheet's, and the sheet's the reader's.

        The reviewer's vehicles come first, even if a later reading names or orders them otherwise.
        """
        reading = overrule(overrule(self.reading, self.sheet, None), decided, quote)
        named = [resolve(reading, call).rpartition(".")[0] for call in decided]
        vehicles = sorted(reading.vehicles, key=lambda one: [*named, one.name].index(one.name))
        return reading.model_copy(update={"vehicles": tuple(vehicles)})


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

    They share an id, or a narrative and a day. A narrative that is short enough to recur by chance
    needs a day, and the same location too.
    """
    first: dict[object, int] = {}
    groups = defaultdict(list)
    for at, case in enumerate(cases):
        words = "".join(filter(str.isalnum, case.text.lower()))
        keys: list[object] = [case.record_id]
        if len(words) >= _TOO_LONG_TO_RECUR:
            keys.append((words, case.day))
        elif len(words) >= _TOO_SHORT_TO_TELL and case.day:
            keys.append((words, case.day, place_key(case.location)))
        leader = next((first[key] for key in keys if key in first), at)
        for key in keys:
            first.setdefault(key, leader)
        groups[leader].append(at)
    return [group for group in groups.values() if len(group) > 1]


def spare_entries(
    cases: Sequence[Case], changed: Mapping[str, int], decided: Container[str]
) -> set[int]:
    """The positions of the cases for which another entry of the incident stands.

    That is the one that a reviewer changed last (`changed` gives the decisions' numbers), else one
    that was accepted, else one with a label, else the last.
    """

    def weight(at: int) -> tuple[int, bool, bool]:
        record = cases[at].record_id
        return changed.get(record, 0), record in decided, cases[at].label is not None

    # The review page shows the last row of an id, so no earlier row stands for it.
    last = {case.record_id: at for at, case in enumerate(cases)}
    spare: set[int] = set()
    for group in repeats(cases):
        shown = sorted({last[cases[at].record_id] for at in group})
        spare |= {*group} - {sorted(shown, key=weight)[-1]}
    return spare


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
        call: f"The sheet has {call} as {value}, but it is read as {one.value}"
        + (f": “{one.evidence}”." if one.evidence else ".")
        for call, value in case.sheet.items()
        if call != CONFIGURATION and (one := read.get(call)) and one.value not in (None, value)
    }
