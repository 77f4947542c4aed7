"""One record as a reviewer sees it: a reviewer outranks the sheet, and the sheet the reader."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, Literal

from orchestration.commands.query import published
from orchestration.review import quotes
from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.narratives.calls import INVOLVED, VEHICLE_FIELDS, calls_of, choices, resolve
from roadproof.narratives.reading import Reading, Stated
from roadproof.sql import Connection
from roadproof.study.schema import RESERVED
from warehouse.decisions import LABEL, Calls, Conflict, Decision, Decisions, in_force
from warehouse.evidence import ANCHOR, NARRATIVE, RECORD, Evidence, revised

Row = dict[str, Any]


class NoSuchCase(RoadproofError):
    """It reads the same for a sealed record as for one that does not exist."""

    def __init__(self, study: str, record_id: str) -> None:
        super().__init__(
            f"{study} has no record {record_id!r} that can be reviewed. Check the id. A sealed record "
            "is shown only after the holdout is released, and a new one only after a build."
        )


@dataclass(frozen=True)
class Call:
    """One value that a reviewer can confirm or change. None is "not stated"."""

    name: str
    choices: tuple[str, ...]
    read: str | None
    """The reader's value or, for a record with no narrative, the model's."""
    evidence: str | None
    sheet: str | None
    standing: str | None
    source: Literal["reviewer", "sheet", "reader"]
    spare: bool
    """It belongs to a vehicle that neither the reader nor the sheet has."""

    @property
    def disputed(self) -> bool:
        """Whether the reader states something other than what stands."""
        return self.read not in (None, self.standing)


@dataclass(frozen=True)
class Case:
    """A record, with everything that bears on deciding it."""

    record_id: str
    part: str
    calls: list[Call]
    doubts: list[Row]
    history: list[Decision]
    saw: str
    evidence: Evidence
    """What `saw` is a hash of."""
    text: str | None = None
    """None where the study has no narratives."""
    reading: Reading | None = None
    fields: dict[str, list[str | None]] = field(default_factory=dict)
    """Each field's value in each of the record's rows."""
    reasons: list[Row] = field(default_factory=list)

    @property
    def anchored(self) -> bool:
        """Whether it is an anchor of a route, which has a scene to show."""
        return self.evidence == ANCHOR

    @property
    def blind(self) -> bool:
        """Whether the page withholds the label and the forecast, which would sway a gold label."""
        return self.anchored and not self.history

    @property
    def decision(self) -> Decision | None:
        """The one that stands."""
        return next(reversed(in_force(self.history)), None)

    @property
    def reopened(self) -> bool:
        """Whether the record has been revised since that decision."""
        return bool(self.decision and revised(self.decision.saw, self.saw))

    @property
    def after(self) -> int:
        """The number of the record's last entry."""
        return self.history[-1].number if self.history else 0

    @property
    def standing(self) -> dict[str, str | None]:
        """What accepting would confirm."""
        return {call.name: call.standing for call in self.calls if call.standing or not call.spare}

    @property
    def shown(self) -> str:
        """A hash that differs if a rebuild has changed what there is to decide."""
        return digests.of_data([self.saw, self.standing])

    def check_current(self, after: int, shown: str) -> None:
        """Refuse a decision that was made on another view of the record."""
        if self.history and after != self.after:
            raise Conflict(self.history[-1])
        if shown != self.shown:
            raise RoadproofError(
                f"A rebuild changed {self.record_id} after you opened it, so nothing was saved. "
                "Reload the page and decide again."
            )

    def changed(self, changes: Calls) -> dict[str, str | None]:
        """The standing calls with these in their place, each of them a value that it can take."""
        known = {call.name: call for call in self.calls}
        for name, value in changes.items():
            if name not in known:
                raise RoadproofError(f"{self.record_id} has no call named {name!r}.")
            if value not in (None, known[name].standing, *known[name].choices):
                allowed = ", ".join(known[name].choices)
                raise RoadproofError(f"{name} cannot be {value!r}. Choose from: {allowed}.")
        calls = self.standing | dict(changes)
        return {name: value for name, value in calls.items() if value or not known[name].spare}

    def quoted(self, words: str) -> str | None:
        """The narrative's own spelling of a change's quote. None if there is nothing to quote."""
        if not (self.text and quotes.quotable(self.text, ())):
            return None
        if not (found := quotes.find(self.text, words)):
            cause = "That quote is not in the narrative" if words else "A change needs a quote"
            raise RoadproofError(f"{cause}. Select or pick the words that support the change.")
        return found[0]


def load_case(decisions: Decisions, record_id: str) -> Case:
    """The record as last published, with the decisions as they are now."""
    with published(decisions.home, decisions.study) as con:
        tables = {name for (name,) in con.execute("SHOW TABLES").fetchall()}

        def rows(table: str, columns: str = "*") -> list[Row]:
            return _rows(con, table, columns, record_id) if table in tables else []

        narrated = "cases" in tables
        found = rows("cases") if narrated else rows("records", "COLUMNS(*)::VARCHAR")
        if not found:
            raise NoSuchCase(decisions.study, record_id)
        classes = tuple(label for (label,) in con.execute("SELECT label FROM classes").fetchall())
        doubts, history = rows("review_queue"), decisions.log(record_id)
        evidence = NARRATIVE if narrated else ANCHOR if "route_hashes" in tables else RECORD
        saw = evidence.hashes(con, evidence.table, [record_id])[record_id]
        if narrated:
            return _narrative(found[-1], classes, doubts, history, saw)
        made = (*doubts, *rows("later_predictions"), *rows("forecasts"))
        prediction = next(filter(None, (row.get("prediction") for row in made)), None)
        case = _record(found, classes, doubts, history, saw, prediction, rows("reasons"))
        return replace(case, evidence=evidence)


def _rows(con: Connection, table: str, columns: str, record_id: str) -> list[Row]:
    result = con.execute(f"SELECT {columns} FROM {table} WHERE record_id = ?", [record_id])
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def _narrative(
    row: Row, classes: Sequence[str], doubts: list[Row], log: list[Decision], saw: str
) -> Case:
    reading, text = Reading.model_validate_json(row["reading"]), row["text"] or ""
    sheet, decided = (
        {resolve(reading, name): value for name, value in calls.items()}
        for calls in (json.loads(row["sheet"] or "{}"), _decided(log))
    )
    read = calls_of(reading)
    stated = {*read, *(name for name, value in sheet.items() if value is not None)}
    named = [*read, *sheet, *decided]
    ordered = (*decided, *read, *sorted(sheet))  # the first two vehicles are the ones drawn
    vehicles = [*dict.fromkeys(name.rpartition(".")[0] for name in ordered if "." in name)]
    unused = (name for n in count(len(vehicles) + 1) if (name := f"V{n}") not in vehicles)
    vehicles += islice(unused, max(1, 2 - len(vehicles)))
    names = [
        *(name for name in dict.fromkeys(named) if "." not in name and name not in INVOLVED),
        *(f"{vehicle}.{one}" for vehicle in vehicles for one in VEHICLE_FIELDS),
        *INVOLVED,
    ]
    calls = [
        _call(name, choices(name, classes), read.get(name), sheet, decided, name not in stated)
        for name in names
    ]
    return Case(row["record_id"], row["part"], calls, doubts, log, saw, NARRATIVE, text, reading)


def _record(
    rows: list[Row],
    classes: tuple[str, ...],
    doubts: list[Row],
    log: list[Decision],
    saw: str,
    prediction: str | None,
    reasons: list[Row],
) -> Case:
    last = rows[-1]
    call = _call(LABEL, classes, Stated[str](value=prediction), last, _decided(log), spare=False)
    names = [name for name in last if name == LABEL or name not in RESERVED]
    fields = {name: [row[name] for row in rows] for name in names}
    # A record that is both queued and sampled is explained twice.
    once = {(row.get("experiment"), row["field"]): row for row in reasons}
    return Case(
        last["record_id"],
        last["part"],
        [call],
        doubts,
        log,
        saw,
        RECORD,
        fields=fields,
        reasons=list(once.values()),
    )


def _decided(history: list[Decision]) -> Calls:
    return next((one.calls for one in reversed(in_force(history))), {})


def _call(
    name: str,
    allowed: tuple[str, ...],
    read: Stated[str] | None,
    sheet: Mapping[str, str | None],
    decided: Calls,
    spare: bool,
) -> Call:
    read, written = read or Stated[str](), sheet.get(name)
    given = name, allowed, read.value, read.evidence, written
    if name in decided:
        return Call(*given, decided[name], "reviewer", spare)
    if written is not None:
        return Call(*given, written, "sheet", spare)
    return Call(*given, read.value, "reader", spare)
