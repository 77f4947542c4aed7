"""The one step that scores sealed rows, or acts on the holdout at a person's request."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from assets.contract import load_contract, models_of
from assets.split import placed_rows, round_of
from roadproof import digests
from roadproof.evaluation.usage import Usage
from roadproof.records.derivation import Derivation
from roadproof.records.labels import DEVELOPMENT, Class, label_sql
from roadproof.records.population import to_examples
from roadproof.records.weights import weights_of
from roadproof.study.schema import Study, Target
from roadproof.study.splits import Split
from roadproof.tables import with_constants
from warehouse import campaign, openings, promotions, turning
from warehouse.openings import Refused, Request
from warehouse.parquet import to_parquet
from warehouse.steps import Loader, Step
from warehouse.work import Work

if TYPE_CHECKING:
    from roadproof.evaluation.holdout import OtherLabels

HOLDOUT = "holdout_scores"


@dataclass(frozen=True)
class _Scoring:
    """How sealed rows become each experiment's examples, and how its model is loaded."""

    derivation: Derivation
    target: Target
    usages: dict[str, Usage]
    loaders: dict[str, Loader]
    split: Split
    dated: bool
    others: "OtherLabels | None" = None


def holdout_step(study: Study, records: Step, contract: Step) -> Step:
    """The vault adds the person's `request` to its settings. Without one it cannot run."""
    usages = {name: Usage.of(study, name) for name in study.experiments}
    loaders = {
        role.removesuffix("/model"): one.load
        for role, one in models_of(contract).items()
        if one.load
    }
    scoring = _Scoring(
        Derivation.of(study), study.target, usages, loaders, study.split, bool(study.date)
    )
    return Step(
        HOLDOUT,
        "holdout",
        "Scores of the frozen models on the sealed records. It is skipped unless a person launches "
        "it with `resources: {vault: {config: {open_holdout: <study>}}}`.",
        partial(_holdout, scoring=scoring),
        {**records.parents, "records": records, "contract": contract, **models_of(contract)},
        access="reads_sealed",
    )


def also_scoring(steps: Iterable[Step], others: "OtherLabels") -> list[Step]:
    """These steps, where an opening scores each model on the other labels too."""

    def amended(step: Step) -> Step:
        scoring = replace(step.run.keywords["scoring"], others=others)
        return replace(step, run=partial(step.run, scoring=scoring))

    return [amended(step) if step.name == HOLDOUT else step for step in steps]


def _holdout(work: Work, scoring: _Scoring, request: Request) -> None:
    from roadproof.evaluation.validation import plots_of

    ledger = work.ledger
    if request.new_round:
        started = turning.start_round(ledger, request)
        seals = started.seals(scoring.split, scoring.dated)
        work.notes["seal"] = f"Round {started.number} has started. {seals}"
        return
    if request.promote:
        work.notes["seal"] = f"scoring will use {promotions.promote(ledger, request).name}"
        return
    openings.require_round(ledger, round_of(work))
    opening = (_release if request.release else _open)(work, scoring, request)
    scores = []
    for name, model in opening.contract.models.items():
        if tables := opening.tables(work.ledger, name):
            scores.append(with_constants(tables["scores"], opening=opening.number, experiment=name))
            for title, figure in plots_of(tables, model.primary_metric, model.focus).items():
                work.plot(f"{name} {title}", figure)
    work.write("scores", pa.concat_tables(scores))
    work.notes["seal"] = f"{openings.state(work.ledger)}; opening {opening.number}"


def _release(work: Work, scoring: _Scoring, request: Request) -> openings.Opening:
    with scoring.derivation.view(work.con, "raw.extracted") as derived:
        rows = placed_rows(work, derived, "NULL")
        # A revised date, or a longer estimate of the delay, can unsettle a record that was scored.
        waiting = f"""SELECT DISTINCT record_id FROM {rows}
            ANTI JOIN {openings.spent_ids(work.ledger)} USING (record_id)
            WHERE part = 'withheld' ORDER BY 1"""
        return openings.release(work.ledger, request, work.read(waiting))


def _open(work: Work, scoring: _Scoring, request: Request) -> openings.Opening:
    from roadproof.evaluation.holdout import judge_holdout

    con, classes = work.con, work.rows(Class, "records.classes")
    target, populations = scoring.target, {k: one.population for k, one in scoring.usages.items()}
    filters = {f"experiments.{name}.filter": one.filter for name, one in populations.items()}
    expressions = {"target.sql": target.sql, **filters}
    with scoring.derivation.view(con, "raw.extracted", expressions) as derived:
        rows = placed_rows(work, derived, label_sql(target, classes))
        sealed = f"(FROM {rows} WHERE part = 'holdout')"
        held = {name: work.read(one.query(sealed)) for name, one in populations.items()}
        hashes = [digests.of_rows(con, one.query(sealed)) for one in populations.values()]
        wider = {}
        if others := scoring.others:
            # They are hashed too, so that other columns or values are never scored as the same look.
            hashes.append(digests.of_data(others))
            for name, one in populations.items():
                fields = [*dict.fromkeys(one.fields + others.fields)]
                query = replace(one, fields=fields).query(sealed)
                wider[name] = work.read(query)
                hashes.append(digests.of_rows(con, query))
        for_later_use = _for_later_use(work, scoring, classes, rows)
    if not any(len(table) for table in held.values()):
        raise Refused(
            f"The holdout of {work.ledger.study} has no labelled record to score. Records join it "
            "as they arrive and, where reports come late, as their months settle."
        )
    for table in held.values():
        weights_of(table)  # a bad weight must not use up an opening
    contract = load_contract(work).model_copy(update={"sealed_rows": digests.of_data(hashes)})
    files = {name: work.files(f"{name}/model") for name in populations}
    frozen = {f"{name}/{file}": data for name in files for file, data in files[name].items()}
    frozen |= for_later_use
    with work.ledger.locked():
        opening = openings.begin(work.ledger, contract, frozen, request, campaign.refuse_if_stopped)
    if opening.scored:
        work.progress(f"Opening {opening.number} has this contract: showing its stored result")
        return opening
    results = {}
    for name, table in held.items():
        if len(table):
            work.progress(f"Opening {opening.number}: scoring {name}")
            model = scoring.loaders[name](files[name], work.ledger.home, work.progress)
            examples = to_examples(table, classes)
            tables, results[f"{name}/predictions"] = judge_holdout(model, examples, contract.seed)
            if others:
                tables |= others.judge(model, to_examples(wider[name], classes), contract.seed)
            results |= {f"{name}/aggregates/{k}": v for k, v in tables.items()}
    return openings.finish(work.ledger, opening, results)


def _for_later_use(
    work: Work, scoring: _Scoring, classes: list[Class], rows: str
) -> dict[str, bytes]:
    """What a promotion of one of these models will need, whatever becomes of the study."""
    unlearnt = f"""SELECT record_id FROM {rows} WHERE part NOT IN ('excluded', 'earlier') GROUP BY 1
        HAVING NOT bool_or(({DEVELOPMENT} OR part = 'holdout') AND label IS NOT NULL) ORDER BY 1"""
    return {promotions.UNLEARNT: to_parquet(work.read(unlearnt))} | {
        promotions.usage_name(name): usage.model_copy(update={"classes": classes})
        .model_dump_json()
        .encode()
        for name, usage in scoring.usages.items()
    }
