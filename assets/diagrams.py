"""Collision diagrams and the crash listing, from the cases as they stand."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from assets.cases import load_cases
from roadproof import digests
from roadproof.narratives.cases import Case, spare_entries
from roadproof.narratives.configurations import Configuration
from roadproof.study.narratives import NarrativeStudy
from roadproof.tables import table_of
from warehouse.ledger import Ledger
from warehouse.membership import SHUT
from warehouse.steps import Step
from warehouse.work import Work

if TYPE_CHECKING:
    from roadproof.narratives.diagrams.crashes import Crash
    from roadproof.narratives.diagrams.layout import Layout
    from roadproof.narratives.diagrams.plan import DrivingSide


@dataclass(frozen=True)
class _Listed:
    number: int
    record_id: str
    status: str
    reason: str | None
    location: str | None
    configuration: str | None
    decided_by: str | None
    pedestrian: bool | None
    cyclist: bool | None


def diagrams_step(
    study: NarrativeStudy, split: Step, cases: Step, queue: Step, decisions: Step
) -> Step:
    """Its files join the study's site."""
    return Step(
        "diagrams",
        "publishing",
        "One row per unsealed crash: drawn, pending or unplaceable. The diagrams, and the listing as "
        "CSV and Excel, are in the study's site.",
        partial(
            _diagrams,
            title=study.description,
            licence=study.licence,
            configurations=study.configurations,
            locations=study.locations,
            driving_side=study.driving_side,
        ),
        {"split": split, "cases": cases, "queue": queue, "decisions": decisions},
        watches=partial(_locations_digest, study.locations),
        kinds=("html", "excel"),
    )


def _locations_digest(locations: str | None, ledger: Ledger) -> str | None:
    path = ledger.home.root / (locations or "")
    return digests.of_bytes(path.read_bytes()) if path.is_file() else None


def _diagrams(
    work: Work,
    title: str | None,
    licence: str | None,
    configurations: dict[str, Configuration],
    locations: str | None,
    driving_side: "DrivingSide",
) -> None:
    from roadproof.narratives.diagrams.layout import lay_out
    from roadproof.narratives.diagrams.locations import read_locations
    from roadproof.narratives.diagrams.page import diagram_files

    con, cases = work.con, load_cases(work)
    decided: dict[str, dict[str, str | None]] = defaultdict(dict)
    for record, call, value in con.execute(
        "SELECT record_id, call, value FROM decisions.decisions"
    ).fetchall():
        decided[record][call] = value
    waiting = con.execute("SELECT record_id FROM queue.review_queue WHERE status = 'pending'")
    pending = {record for (record,) in waiting.fetchall()}
    changes = "SELECT record_id, max(number) FROM decisions.decisions WHERE action = 'change'"
    spare = spare_entries(cases, dict(con.execute(f"{changes} GROUP BY 1").fetchall()), decided)
    crashes = [
        _crash(case, decided.get(case.record_id, {}), case.record_id in pending, at in spare)
        for at, case in enumerate(cases)
    ]
    shut = f"SELECT coalesce(sum(rows), 0) FROM split.split_summary WHERE part IN {SHUT}"
    sealed = con.execute(shut).fetchall()[0][0] - sum(case.part == "holdout" for case in cases)
    places = read_locations(work.ledger.home.root / locations) if locations else None
    layout = lay_out(crashes, places, sealed, configurations)
    _tabulate(work, layout)
    title = title or work.ledger.study
    work.keep_files(
        diagram_files(
            layout, configurations, title=title, licence=licence, driving_side=driving_side
        )
    )


def _crash(case: Case, decided: Mapping[str, str | None], pending: bool, repeat: bool) -> "Crash":
    from roadproof.narratives.diagrams.crashes import Crash

    reading = case.standing(decided)
    return Crash(
        case.record_id,
        case.location,
        case.day,
        case.severity,
        case.night,
        reading.configuration.value,
        reading.vehicles,
        reading.pedestrian.value,
        reading.cyclist.value,
        pending=pending,
        decided_by="reviewer" if decided else "sheet" if case.label else "reader",
        repeat=repeat,
    )


def _tabulate(work: Work, layout: "Layout") -> None:
    from roadproof.narratives.diagrams.page import why_no_diagram

    listed = [
        _Listed(
            one.number,
            one.crash.record_id,
            one.status,
            one.reason,
            one.location.name if one.location else one.crash.location,
            None if one.status == "pending" else one.crash.configuration,
            None if one.status == "pending" else one.crash.decided_by,
            one.crash.pedestrian,
            one.crash.cyclist,
        )
        for one in layout.crashes
    ]
    work.write("crashes", table_of(_Listed, listed))
    counts = Counter(one.status for one in listed)
    tally = {status: counts[status] for status in ("drawn", "pending", "unplaceable")}
    tally |= {"sealed": layout.sealed, "crashes": layout.total}
    why = pa.array([why_no_diagram(layout)], pa.string())
    work.write("diagram_tally", pa.Table.from_pylist([tally]).append_column("why_none", why))
    work.con.execute(
        """CREATE TABLE unplaced AS SELECT reason, count(*) AS crashes FROM crashes
            WHERE reason IS NOT NULL GROUP BY ALL ORDER BY crashes DESC, reason;
        CREATE TABLE configuration_counts AS SELECT
                if(status = 'pending', 'waiting for review', coalesce(configuration, 'not stated'))
                    AS configuration,
                count(*) AS crashes, count(*) FILTER (pedestrian) AS pedestrians,
                count(*) FILTER (cyclist) AS cyclists
            FROM crashes WHERE reason IS DISTINCT FROM 'entered twice'
            GROUP BY 1 ORDER BY 2 DESC, 1"""
    )
