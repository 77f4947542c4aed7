"""What the ledger allows to be shown of the holdout. These steps need no flag."""

import datetime
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from assets.holdout import load_contract
from assets.review import doubt_abstentions
from assets.split import placed_rows
from roadproof.records.derivation import Derivation
from roadproof.records.labels import Class, label_sql
from roadproof.study.schema import Study, Target
from roadproof.study.splits import NoSplit
from roadproof.tables import table_of, with_constants
from warehouse import membership, openings
from warehouse.ledger import Ledger
from warehouse.steps import Step
from warehouse.work import Work


@dataclass(frozen=True)
class _Opening:
    opening: int
    at: datetime.datetime
    by: str
    reason: str | None
    contract: str
    seen: bool
    finished: bool


@dataclass(frozen=True)
class _Refusal:
    at: datetime.datetime
    run_id: str
    refused_by: str
    reason: str


def seal_step(study: Study, records: Step) -> Step:
    """It stays off the holdout's edge, so skipping the holdout never skips it."""
    return Step(
        "seal",
        "publishing",
        "The state of the holdout (sealed, opened or released), with every opening and refusal. "
        "After a release it carries the released records.",
        partial(
            _seal,
            derivation=Derivation.of(study),
            target=study.target,
            sealing=not isinstance(study.split, NoSplit),
        ),
        {**records.parents, "records": records},
        access="reads_sealed",
        watches=lambda ledger: ledger.head("split", "opened", "scored", "released", "refused"),
    )


def final_scores_step(contract: Step, seal: Step) -> Step:
    """Matches the current models with the ledger's openings."""
    return Step(
        "final_scores",
        "publishing",
        "One row per holdout score of the current models. A model that has changed since the last "
        "opening has none.",
        partial(_final_scores),
        {"contract": contract, "seal": seal},
    )


def _seal(work: Work, derivation: Derivation, target: Target, sealing: bool) -> None:
    ledger, con = work.ledger, work.con
    state, opened = openings.state(ledger), openings.openings(ledger)
    con.execute(
        """CREATE TABLE seal AS SELECT ? AS state, ? AS openings,
        (SELECT coalesce(sum(rows), 0)::BIGINT FROM split.split_summary WHERE part = 'holdout')
            AS holdout_rows""",
        [state if sealing else "none", len(opened)],
    )
    listed = [
        _Opening(
            one.number,
            one.entry.at,
            one.entry.by,
            one.entry.facts["reason"],
            one.contract.digest(),
            one.seen,
            one.scored is not None,
        )
        for one in opened
    ]
    work.write("openings", table_of(_Opening, listed))
    refusals = (_Refusal(entry.at, **entry.facts) for entry in ledger.entries("refused"))
    work.write("refusals", table_of(_Refusal, refusals))
    scores = [
        with_constants(tables["scores"], opening=one.number, experiment=name, seen=one.seen)
        for one in opened
        for name in one.contract.models
        if (tables := one.tables(ledger, name))
    ]
    if scores:
        work.write("opening_scores", pa.concat_tables(scores))
    if state == "released":
        _released(work, derivation, target)
    work.notes["state"] = _in_words(ledger, state, len(opened)) if sealing else "Nothing is sealed."


def _in_words(ledger: Ledger, state: openings.State, count: int) -> str:
    if state == "sealed":
        return (
            "Sealed. `holdout_scores` is skipped until a person launches it with "
            f"`resources: {{vault: {{config: {{open_holdout: {ledger.study}}}}}}}`."
        )
    visible = "its rows are visible" if state == "released" else "only aggregate scores are visible"
    return f"{state.capitalize()}, after {count} opening{'s' * (count > 1)}: {visible}."


def _released(work: Work, derivation: Derivation, target: Target) -> None:
    con, ledger = work.con, work.ledger
    con.execute(f"CREATE TEMP TABLE released AS FROM {membership.released_ids(ledger)}")
    label = label_sql(target, work.rows(Class, "records.classes"))
    with derivation.view(con, "raw.extracted", {"target.sql": target.sql}) as derived:
        con.execute(
            f"""CREATE TABLE records AS SELECT * EXCLUDE (unreadable)
            FROM {placed_rows(work, derived, label)} SEMI JOIN released USING (record_id)
            WHERE part = 'holdout' ORDER BY source_file, source_line"""
        )
    ids = work.read("FROM released")["record_id"]
    predictions = [
        with_constants(table, opening=one.number, experiment=name)
        for one in openings.openings(ledger)
        for name in one.contract.models
        if (table := one.predictions(ledger, name)) is not None
        # An opening after the release may have scored records that are still sealed.
        and pa.compute.all(pa.compute.is_in(table["record_id"], ids)).as_py()
    ]
    if predictions:
        work.write("holdout_predictions", pa.concat_tables(predictions, promote_options="default"))


def _final_scores(work: Work) -> None:
    stacks: dict[str, list[pa.Table]] = {}
    current = []
    for name, model in load_contract(work).models.items():
        opening = openings.opening_of(work.ledger, name, model)
        work.notes[name] = "This model has not been scored on the holdout."
        if opening and (tables := opening.tables(work.ledger, name)):
            work.notes[name] = f"Scored at opening {opening.number}."
            current.append((name, opening.number))
            constants = {"experiment": name, "opening": opening.number, "seen": opening.seen}
            for kind, table in tables.items():
                stacks.setdefault(kind, []).append(with_constants(table, **constants))
    work.write_all({kind: pa.concat_tables(stack) for kind, stack in stacks.items()})
    work.con.execute("CREATE TABLE kept.scored_at (experiment VARCHAR, opening INTEGER)")
    for row in current:
        work.con.execute("INSERT INTO kept.scored_at VALUES (?, ?)", row)
    if "holdout_predictions" in work.published("seal"):
        doubt_abstentions(
            work, "seal.holdout_predictions JOIN kept.scored_at USING (experiment, opening)"
        )
