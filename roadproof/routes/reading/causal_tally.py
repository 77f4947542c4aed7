"""The causal audit of a study's anchors, counted by part."""

from dataclasses import dataclass

import pyarrow as pa

from roadproof.findings import Finding
from roadproof.records.parts import PARTS
from roadproof.routes.frames.settings import SLOTS
from roadproof.sql import Connection
from roadproof.words import listed


@dataclass(frozen=True)
class Tally:
    """How many of a part's anchors were checked for one cause, and how many use the future."""

    part: str
    cause: str
    rows: int
    checked: int
    changed: int
    columns: str | None


def tally(con: Connection, audited: pa.Table, anchors: str, frames: str | None) -> list[Tally]:
    """`audited` is what `causal.audit` gives, and `anchors` has each `fix` with its `part`.

    A frame's time is looked up in the index `frames`, so nothing that alignment says is trusted.
    """
    con.register("audited", audited)
    causes = {"inputs": f"SELECT part, tested, moved FROM {anchors} JOIN audited USING (fix)"}
    if frames:
        shots = f"(SELECT route, frame, min(t) AS t FROM {frames} GROUP BY ALL)"
        joins = " ".join(
            f"LEFT JOIN {shots} AS s{n} ON (s{n}.route, s{n}.frame) = (one.route, {slot})"
            for n, slot in enumerate(SLOTS)
        )
        late = ", ".join(
            f"if({slot} IS NULL OR s{n}.t <= t_s, NULL, '{slot}')" for n, slot in enumerate(SLOTS)
        )
        causes["frames"] = f"""SELECT part, coalesce({", ".join(SLOTS)}) IS NOT NULL AS tested,
            list_filter([{late}], lambda slot: slot IS NOT NULL) AS moved
            FROM {anchors} AS one {joins}"""
    return [
        Tally(part, cause, total, checked, changed, ", ".join(names or ()) or None)
        for cause, rows in causes.items()
        for part, total, checked, changed, names in con.execute(
            f"""SELECT part, count(*), count(*) FILTER (tested), count(*) FILTER (len(moved) > 0),
                list_sort(list_distinct(flatten(list(moved) FILTER (len(moved) > 0))))
            FROM ({rows}) GROUP BY part ORDER BY list_position({list(PARTS)}, part)"""
        ).fetchall()
    ]


def findings(tallies: list[Tally]) -> list[Finding]:
    """A blocking finding for each cause with a changed row."""
    found = []
    for cause, code, wrong in (
        ("inputs", "future_input", "change when the track after the anchor is changed"),
        ("frames", "future_frame", "have a frame that was taken after the anchor"),
    ):
        own = [one for one in tallies if one.cause == cause]
        if changed := sum(one.changed for one in own):
            names = sorted({name for one in own if one.columns for name in one.columns.split(", ")})
            parts = ", ".join(f"{one.changed:,} in {one.part}" for one in own)
            checked = sum(one.checked for one in own)
            told = f"{changed:,} of {checked:,} checked rows {wrong} ({listed(names)}): {parts}."
            remedy = (
                "This is a fault in the code that makes the inputs, not in the files. Undo any "
                "change to it, or report it."
            )
            found.append(Finding(code, "blocking", cause, told, remedy))
    return found
