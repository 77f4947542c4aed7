"""The tuning campaign of a narratives study."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from roadproof.findings import Finding
from roadproof.narratives.screening import Confusion, Flip, flips, recurring_confusions
from roadproof.narratives.stopping import Confirm
from roadproof.scope import Scope
from roadproof.sql import identifier
from roadproof.study.narratives import NarrativeStudy
from roadproof.tables import table_of, with_constants
from warehouse import campaign
from warehouse.steps import Step
from warehouse.work import Work


@dataclass(frozen=True)
class _Screening:
    screening: int
    experiment: str
    compared_with: int | None
    changed: str
    """The settings that differ from that screening's."""
    cases: int
    accuracy: float
    fixed: int
    broke: int


def rule_step(study: NarrativeStudy) -> Step:
    """Writes the rule down."""
    return Step(
        "campaign_rule",
        "model",
        "The campaign's target and stopping rule, entered in the ledger before the first experiment.",
        partial(_rule, rule=study.campaign.model_dump()),
        watches=lambda ledger: ledger.head("campaign"),
        appends=True,
    )


def campaign_step(study: NarrativeStudy, models: Mapping[str, Step]) -> Step:
    """Logs each experiment that has changed since it was last screened."""
    shared = study.model_dump(mode="json", include={"glossary", "configurations", "seed"})
    settings = {name: one.terms() | shared for name, one in study.experiments.items()}
    return Step(
        "campaign",
        "publishing",
        "One row per screening of an experiment on the tuning cases, with the cases that it fixed "
        "and broke, the recurring confusions, and each confirm on the holdout.",
        partial(_campaign, settings=settings, weight=study.weight),
        {f"{name}/model": model for name, model in models.items()},
        watches=lambda ledger: ledger.head("screened", "scored"),
        appends=True,
        claims={"campaign_stopped": "tuning_and_holdout_agree"},
    )


def _rule(work: Work, rule: dict[str, Any]) -> None:
    campaign.declare(work.ledger, rule)
    work.write("campaign_rule", pa.Table.from_pylist([rule]))


def _campaign(work: Work, settings: dict[str, dict[str, Any]], weight: str | None) -> None:
    ledger, confusions = work.ledger, []
    columns = "record_id, label, prediction, needs_review" + ", weight" * bool(weight)
    for name, own in settings.items():
        source = f"{identifier(f'{name}/model')}.kept.predictions"
        calls = work.read(f"SELECT {columns} FROM {source}")
        campaign.screen(ledger, name, own, calls)
        found = table_of(Confusion, recurring_confusions(calls))
        confusions.append(with_constants(found, experiment=name, **Scope.sample(weight).columns))

    entries, log, flipped, weighted = ledger.entries("screened"), [], [], []
    for at, entry in enumerate(entries):
        name, calls = entry.facts["experiment"], campaign.screened_calls(ledger, entry)
        # An experiment is set against its own last screening; a new one against the first one's.
        wanted = (
            name
            if any(e.facts["experiment"] == name for e in entries[:at])
            else entries[0].facts["experiment"]
        )
        base = max((i for i in range(at) if entries[i].facts["experiment"] == wanted), default=at)
        changes = list(flips(campaign.screened_calls(ledger, entries[base]), calls))
        flipped.append(with_constants(table_of(Flip, changes), screening=at + 1))
        weighted.append("weight" in calls.column_names)
        agrees = pa.compute.equal(calls["label"], calls["prediction"]).to_numpy()
        right = float(np.average(agrees, weights=calls["weight"] if weighted[-1] else None))
        tally = Counter(change.outcome for change in changes)
        changed = (
            _changed(entries[base].facts["settings"], entry.facts["settings"])
            if at
            else "nothing yet"
        )
        against = base + 1 if at else None
        log.append(
            _Screening(
                at + 1, name, against, changed, len(calls), right, tally["fixed"], tally["broke"]
            )
        )
    screenings = table_of(_Screening, log)
    if weight or any(weighted):  # the log may reach back to before the weight was declared
        screenings = screenings.append_column("weighted", pa.array(weighted))
    work.write("screenings", screenings)
    work.write("screening_flips", pa.concat_tables(flipped))
    work.con.execute(
        """CREATE TABLE screening_classes AS SELECT screening, label,
            count(*) FILTER (outcome = 'fixed') AS fixed, count(*) FILTER (outcome = 'broke') AS broke
        FROM screening_flips GROUP BY ALL ORDER BY ALL"""
    )
    work.write("recurring_confusions", pa.concat_tables(confusions))
    confirms = campaign.confirms(ledger)
    work.write("confirms", table_of(Confirm, confirms))
    work.report(
        Finding(
            "campaign_stopped",
            "warning",
            "campaign",
            f"The stopping rule tripped at confirm {last.opening}: tuning accuracy was "
            f"{last.tuning:.3f}, and holdout accuracy {last.holdout:.3f}.",
            "Stop tuning, and quote the holdout figure, not the tuning one.",
        )
        for last in confirms[-1:]
        if last.stopped
    )


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    shown = (
        f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in after.items() if before.get(k) != v
    )
    return (
        "; ".join(text if len(text) <= 80 else text.partition(":")[0] for text in shown)
        or "the data or the code"
    )
