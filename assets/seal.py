"""What the ledger allows to be shown of the holdout. These steps need no flag."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from assets.contract import load_contract
from assets.review import doubt_abstentions
from assets.split import placed_rows, round_of
from roadproof.records.derivation import Derivation
from roadproof.records.labels import Class, label_sql
from roadproof.study.schema import Study, Target
from roadproof.study.splits import NoSplit, Split
from roadproof.tables import table_of, with_constants
from roadproof.words import counted
from warehouse import membership, openings, rounds
from warehouse.ledger import Ledger
from warehouse.steps import Step
from warehouse.work import Work


@dataclass(frozen=True)
class _Round:
    round: int
    state: str
    at: datetime.datetime | None
    by: str | None
    reason: str | None


@dataclass(frozen=True)
class _Opening:
    round: int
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
            split=study.split,
            dated=bool(study.date),
        ),
        {**records.parents, "records": records},
        access="reads_sealed",
        watches=_last_event,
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


def _last_event(ledger: Ledger) -> str | None:
    ledger.check_files()  # every build passes here, and nothing else reads an old opening's model
    return ledger.head("split", "round", "opened", "scored", "released", "refused")


def _seal(work: Work, derivation: Derivation, target: Target, split: Split, dated: bool) -> None:
    ledger, con, sealing = work.ledger, work.con, not isinstance(split, NoSplit)
    # A round that has not been built yet has no results to describe.
    *earlier, now = rounds.rounds(ledger)[: round_of(work)]
    state, looks = openings.state(ledger, now), len(openings.openings(ledger, now))
    con.execute(
        """CREATE TABLE seal AS SELECT ? AS state, ? AS openings,
        (SELECT coalesce(sum(rows), 0)::BIGINT FROM split.split_summary WHERE part = 'holdout')
            AS holdout_rows, ? AS round, ?::VARCHAR AS seals""",
        [state if sealing else "none", looks, now.number, now.start and now.seals(split, dated)],
    )
    if earlier:
        work.write("rounds", table_of(_Round, (_round(ledger, one) for one in (*earlier, now))))
    opened = [one for during in (*earlier, now) for one in openings.openings(ledger, during)]
    listed = [
        _Opening(
            one.contract.round,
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
        with_constants(tables["scores"], **_whose(one, name), seen=one.seen)
        for one in opened
        for name in one.contract.models
        if (tables := one.tables(ledger, name))
    ]
    if scores:
        work.write("opening_scores", pa.concat_tables(scores))
    if state == "released":
        _released(work, derivation, target, now)
        _predictions(work, "holdout_predictions", [now])
    _predictions(work, "earlier_holdout_predictions", earlier)
    work.notes["round"] = str(now.number)
    work.notes["state"] = _in_words(ledger, now, state, looks) if sealing else "Nothing is sealed."


def _round(ledger: Ledger, one: rounds.Round) -> _Round:
    at, by = (one.start.at, one.start.by) if one.start else (None, None)
    return _Round(one.number, openings.state(ledger, one), at, by, one.reason)


def _whose(opening: openings.Opening, experiment: str) -> dict[str, object]:
    return {"round": opening.contract.round, "opening": opening.number, "experiment": experiment}


def _in_words(ledger: Ledger, now: rounds.Round, state: openings.State, count: int) -> str:
    if state == "sealed":
        flag = ledger.study + f", round: {now.number}" * bool(now.start)
        return (
            "Sealed. `holdout_scores` is skipped until a person launches it with "
            f"`resources: {{vault: {{config: {{open_holdout: {flag}}}}}}}`."
        )
    visible = "its rows are visible" if state == "released" else "only aggregate scores are visible"
    return f"{state.capitalize()}, after {counted(count, 'opening')}: {visible}."


def _released(work: Work, derivation: Derivation, target: Target, now: rounds.Round) -> None:
    released = membership.released_ids(work.ledger, now.entries("released")[-1])
    label = label_sql(target, work.rows(Class, "records.classes"))
    with derivation.view(work.con, "raw.extracted", {"target.sql": target.sql}) as derived:
        work.con.execute(
            f"""CREATE TABLE records AS SELECT * EXCLUDE (unreadable)
            FROM {placed_rows(work, derived, label)} SEMI JOIN {released} USING (record_id)
            WHERE part = 'holdout' ORDER BY source_file, source_line"""
        )


def _predictions(work: Work, table: str, released: Sequence[rounds.Round]) -> None:
    """Each opening's predictions beside the labels that it scored, whatever has been revised since."""
    ledger, shown = work.ledger, []
    for during in released:
        last = during.entries("released")[-1]
        ids = work.read(f"FROM {membership.released_ids(ledger, last)}")["record_id"]
        shown += [
            with_constants(rows, **_whose(one, name))
            for one in openings.openings(ledger, during)
            for name in one.contract.models
            if (rows := one.predictions(ledger, name)) is not None
            # An opening after the release may have scored records that are still sealed.
            and pa.compute.all(pa.compute.is_in(rows["record_id"], ids)).as_py()
        ]
    if shown:
        work.write(table, pa.concat_tables(shown, promote_options="default"))


def _final_scores(work: Work) -> None:
    stacks: dict[str, list[pa.Table]] = {}
    current = []
    draft = load_contract(work)
    for name in draft.models:
        opening = openings.opening_of(work.ledger, name, draft)
        work.notes[name] = "This model has not been scored on the holdout."
        if opening and (tables := opening.tables(work.ledger, name)):
            work.notes[name] = f"Scored at opening {opening.number}."
            current.append((name, opening.number))
            constants = {"experiment": name, "opening": opening.number, "seen": opening.seen}
            constants |= {"round": draft.round}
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
