"""Blanks that go with the label, caps on blanks that remove one class, and undocumented codes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from roadproof.audits import charts
from roadproof.audits.contrast import least_odds_ratio
from roadproof.audits.readings import inputs, shortened
from roadproof.audits.rows import Rows, position, records
from roadproof.audits.subject import Audit, Audited, Plots
from roadproof.findings import Finding, Severity
from roadproof.sql import identifier
from roadproof.study.expressions import enclosed
from roadproof.tables import table_of
from roadproof.words import listed, percent

_ODDS_RATIO = 1.5
_WARNING_ODDS_RATIO = 3
_LEAST_REMOVED = 0.01
_MOST_CODES = 100
_LEAST_PLOTTED_RECORDS = 30

Caps = Mapping[str, tuple[Sequence[str], int | None, str | None]]
"""Each experiment's features, `max_blanks` and `filter`."""


@dataclass(frozen=True)
class BlankShare:
    """A class's share of the records in which a column is blank, and of the others."""

    column: str
    label: str
    blank: int
    blank_in_class: int
    filled: int
    filled_in_class: int
    share_when_blank: float
    share_when_filled: float


@dataclass(frozen=True)
class CapLoss:
    """What one cap on blank features would remove from one class, within the experiment's filter."""

    experiment: str
    max_blanks: int
    chosen: bool
    """Whether this is the experiment's own cap."""
    label: str
    records: int
    removed: int
    share_removed: float


@dataclass(frozen=True)
class UndocumentedCode:
    column: str
    code: str
    records: int


def audit_missingness(audited: Audited, caps: Caps) -> Audit:
    """Reads the development records."""
    with records(audited, development=True) as rows:
        blanks = _blanks(rows, inputs(audited) if rows.count else [])
        losses = {
            experiment: list(_cap_losses(rows, experiment, *settings))
            for experiment, settings in caps.items()
        }
        codes = {name: _undocumented(rows, name) for name in audited.columns}

    findings = list(_blank_findings(blanks, audited.classes))
    for experiment, found in losses.items():
        findings += _cap_finding(experiment, [loss for loss in found if loss.chosen])
    findings += [_code_finding(found, rows.count) for found in codes.values() if found]

    shares = list(_blank_shares(blanks, audited.classes))
    tables = {
        "blank_shares": table_of(BlankShare, shares),
        "cap_losses": table_of(CapLoss, (loss for found in losses.values() for loss in found)),
        "undocumented_codes": table_of(
            UndocumentedCode, (code for found in codes.values() for code in found[:_MOST_CODES])
        ),
    }
    return Audit(findings, tables, _plots(audited, shares, list(losses.values())))


def _blanks(rows: Rows, names: Sequence[str]) -> dict[str, NDArray[np.int64]]:
    """For each column, the filled and then the blank records of each class, all from one scan."""
    classes = rows.audited.classes
    counted = "".join(f", count({identifier(name)})" for name in names)
    counts = np.zeros((1 + len(names), len(classes)), np.int64)
    for at, *found in rows.audited.con.sql(
        f"SELECT {position('label', classes)}, count(*){counted} FROM {rows.source} GROUP BY 1"
    ).fetchall():
        if at is not None:
            counts[:, at] = found
    total, *filled = counts
    return {name: np.array([one, total - one]) for name, one in zip(names, filled, strict=True)}


def _counts(rows: Rows, number: str, size: int) -> NDArray[np.int64]:
    """Records by the value of a whole number below `size`, and by class."""
    tally = rows.by_class(number)
    counts = np.zeros((size, len(rows.audited.classes)), np.int64)
    counts[[int(str(value)) for value in tally.values]] = tally.counts
    return counts


def _blank_shares(
    blanks: Mapping[str, NDArray[np.int64]], classes: Sequence[str]
) -> Iterator[BlankShare]:
    for name, counts in blanks.items():
        rest, some = counts.sum(axis=1).tolist()
        for label, (filled, blank) in zip(classes, counts.T.tolist(), strict=True):
            if some:
                shares = blank / some, filled / rest if rest else np.nan
                yield BlankShare(name, label, some, blank, rest, filled, *shares)


def _blank_findings(
    blanks: Mapping[str, NDArray[np.int64]], classes: Sequence[str]
) -> Iterator[Finding]:
    for name, (filled, blank) in blanks.items():
        some, rest = blank.sum(), filled.sum()
        odds = least_odds_ratio(blank, some, filled, rest, len(blanks) * len(classes))
        # With two classes the odds ratios are equal, and the rarer class says more.
        at = np.lexsort((blank + filled, -odds.round(6)))[0]
        if not rest:
            message = f"{name} is blank in all {some:,} development records."
            remedy = "Check its header and its list of missing values, or leave it out."
            yield Finding("always_blank", "note", name, message, remedy)
        elif odds[at] >= _ODDS_RATIO:
            message = (
                f"'{classes[at]}' is {percent(blank[at], some)} of the {some:,} records where "
                f"{name} is blank, and {percent(filled[at], rest)} of the {rest:,} where it is not."
            )
            remedy = (
                "Reports are often completed according to the outcome. Check that new records "
                "are blank in the same way when they are scored, and do not drop the blank ones."
            )
            severity: Severity = "warning" if odds[at] >= _WARNING_ODDS_RATIO else "note"
            yield Finding("blank_tracks_label", severity, name, message, remedy)


def _cap_losses(
    rows: Rows, experiment: str, features: Sequence[str], cap: int | None, kept: str | None
) -> Iterator[CapLoss]:
    """Every cap up to the first that removes nothing, and the experiment's own."""
    blanks = ", ".join(f"({identifier(name)} IS NULL)::INT" for name in features)
    if kept:
        rows = replace(rows, source=f"(FROM {rows.source} WHERE {enclosed(kept)})")
    counts = _counts(rows, f"list_sum([0, {blanks}])", len(features) + 1)
    most = np.flatnonzero(counts.any(axis=1)).max(initial=0)
    for limit in sorted({*range(most + 1), cap or 0}):
        for at, label in enumerate(rows.audited.classes):
            if size := int(counts[:, at].sum()):
                lost = int(counts[limit + 1 :, at].sum())
                yield CapLoss(experiment, limit, limit == cap, label, size, lost, lost / size)


def _cap_finding(experiment: str, losses: Sequence[CapLoss]) -> Iterator[Finding]:
    lost, sizes = np.array([(one.removed, one.records) for one in losses]).reshape(-1, 2).T
    odds = least_odds_ratio(lost, sizes, lost.sum() - lost, sizes.sum() - sizes, len(losses))
    if losses and odds.max() >= _ODDS_RATIO and (lost / sizes).max() >= _LEAST_REMOVED:
        removed = ", ".join(
            f"{percent(one.removed, one.records)} of '{one.label}' ({one.removed:,})"
            for one in losses
        )
        yield Finding(
            "uneven_blank_cap",
            "warning",
            experiment,
            f"max_blanks of {losses[0].max_blanks} in {experiment} removes {removed}.",
            "Its scores describe only the records that it keeps, whose class shares differ from "
            "the population's. Report an experiment without the cap beside it.",
        )


def _undocumented(rows: Rows, name: str) -> list[UndocumentedCode]:
    """A column's values that its codebook lacks, commonest first; none if it has no codebook."""
    codebook = rows.audited.columns[name].codes
    if not codebook:
        return []
    tally = rows.tally(identifier(name))
    found = [
        UndocumentedCode(name, value, int(count))
        for value, (count,) in zip(tally.values, tally.counts, strict=True)
        if value is not None and value not in codebook
    ]
    return sorted(found, key=lambda code: -code.records)


def _code_finding(codes: Sequence[UndocumentedCode], total: int) -> Finding:
    name, affected = codes[0].column, sum(code.records for code in codes)
    each = listed(f"'{shortened(code.code)}' ({code.records:,})" for code in codes)
    return Finding(
        "undocumented_code",
        "warning",
        name,
        f"In {percent(affected, total)} of records, {name} has a code that its codebook lacks: "
        f"{each}.",
        "Add each to the column's `codes`, or to its `spellings` or `missing` values.",
    )


def _plots(
    audited: Audited, shares: Sequence[BlankShare], losses: Sequence[Sequence[CapLoss]]
) -> Plots:
    focus = [share for share in shares if share.label == audited.focus]
    focus = [share for share in focus if min(share.blank, share.filled) >= _LEAST_PLOTTED_RECORDS]
    focus = sorted(focus, key=lambda share: -share.blank)[:15]
    sides = {
        "blank": [(one.blank_in_class, one.blank) for one in focus],
        "filled": [(one.filled_in_class, one.filled) for one in focus],
    }
    by_side = {
        side: charts.Series.counted(range(len(focus)), *np.reshape(counts, (-1, 2)).T)
        for side, counts in sides.items()
    }
    # The first experiment that has a cap, or else the first.
    shown = max(losses, key=lambda found: any(loss.chosen for loss in found), default=())
    by_class = {}
    for label in audited.classes:
        points = [(one.max_blanks, one.removed, one.records) for one in shown if one.label == label]
        by_class[label] = charts.Series.counted(*np.reshape(points, (-1, 3)).T)
    where = f" in {shown[0].experiment}" if shown else ""
    return {
        "blank_shares": partial(
            charts.dots,
            f"Share of '{audited.focus}' when a column is blank and when it is filled",
            "% of records, with 95% intervals",
            [f"{one.column} ({one.blank:,} blank)" for one in focus],
            by_side,
        ),
        "cap_losses": partial(
            charts.lines,
            f"What a cap on blank features would remove from each class{where}",
            "% of the class removed",
            by_class,
            along="max_blanks",
        ),
    }
