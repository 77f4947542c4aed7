"""A tuning campaign in the ledger: its stopping rule, its screenings, and its confirms."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.narratives.stopping import Confirm, apply_rule
from warehouse import rounds
from warehouse.ledger import Entry, Ledger
from warehouse.openings import Refused, openings
from warehouse.parquet import to_parquet

_FILE = "screened.parquet"


def declare(ledger: Ledger, rule: Mapping[str, Any]) -> None:
    """Enter the target and the stopping rule. A round's first screening fixes them."""
    with ledger.locked():
        declared = ledger.entries("campaign")
        if declared and declared[-1].facts == rule:
            return
        if declared and rounds.current(ledger).entries("screened", "opened"):
            stored = ", ".join(f"{key}: {value}" for key, value in declared[-1].facts.items())
            raise RoadproofError(
                "campaign: the target and the stopping rule were written down before the first "
                f"experiment, and cannot change after it. Put back `campaign: {{{stored}}}`."
            )
        ledger.append("campaign", rule)


def screen(ledger: Ledger, experiment: str, settings: Mapping[str, Any], calls: pa.Table) -> None:
    """Enter an experiment's calls on the tuning cases, unless its last entry says the same."""
    facts = {"experiment": experiment, "settings": settings}
    facts["calls"] = digests.of_data(calls.to_pydict())
    with ledger.locked():
        own = [e for e in ledger.entries("screened") if e.facts["experiment"] == experiment]
        if not own or own[-1].facts != facts:
            ledger.append("screened", facts, {_FILE: to_parquet(calls)})


def screened_calls(ledger: Ledger, entry: Entry) -> pa.Table:
    """What `screen` stored."""
    return pq.read_table(ledger.file(entry, _FILE))


def confirms(ledger: Ledger) -> list[Confirm]:
    """The round's finished openings, judged by the rule. A study without a campaign has none."""
    if not (declared := ledger.entries("campaign")):
        return []
    scores = {}
    for opening in openings(ledger):
        name, model = next(iter(opening.contract.models.items()))
        if tables := opening.tables(ledger, name):
            found = {(row["model"], row["metric"]): row for row in tables["scores"].to_pylist()}
            holdout = found["selected", model.primary_metric]["value"]
            scores[opening.number] = model.validation_score, holdout
    return list(apply_rule(scores, **declared[-1].facts))


def refuse_if_stopped(ledger: Ledger) -> None:
    """No new opening follows one that tripped the stopping rule."""
    for last in confirms(ledger)[-1:]:
        if last.stopped:
            raise Refused(
                f"The stopping rule of {ledger.study} tripped at confirm {last.opening}: tuning "
                f"scored {last.tuning:.3f} and the holdout {last.holdout:.3f}. The campaign is over, "
                "and no further confirm is allowed in this round. Report that confirm's figure."
            )
