"""The contract, and the one step that scores sealed rows."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from assets.split import placed_rows, round_of
from roadproof import digests
from roadproof.evaluation.contract import Contract, FrozenModel
from roadproof.evaluation.usage import Usage
from roadproof.records.derivation import Derivation
from roadproof.records.labels import DEVELOPMENT, Class, focus_of, label_sql
from roadproof.records.population import Population, to_examples
from roadproof.records.weights import weights_of
from roadproof.sql import identifier
from roadproof.study.schema import Study, Target
from roadproof.study.splits import Split
from roadproof.tables import with_constants
from warehouse import campaign, code, openings, promotions, turning
from warehouse.openings import Refused, Request
from warehouse.parquet import to_parquet
from warehouse.steps import Loader, Step
from warehouse.work import Work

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


def contract_step(study: Study, split: Step, models: Mapping[str, Step]) -> Step:
    """Hashes all that an opening would freeze, bar the sealed rows."""
    terms = {
        name: {
            "population": digests.of_data([study.target, Population.of(study, name)]),
            "selection_rule": digests.of_data(experiment.terms()),
        }
        for name, experiment in study.experiments.items()
    }
    parents = {"split": split}
    for name, model in models.items():
        parents |= {f"{name}/model": model, f"{name}/examples": model.parents["examples"]}
    modules = ("roadproof.evaluation.holdout", *(m for one in models.values() for m in one.modules))
    return Step(
        "contract",
        "model",
        "One row per term that opening the holdout would freeze: the split, the training records, "
        "each model's files, the code, the seed and the primary metric.",
        partial(
            _contract, terms=terms, seed=study.seed, resamples=study.resamples, modules=modules
        ),
        parents,
        modules=modules,
    )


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


def models_of(contract: Step) -> dict[str, Step]:
    """The model steps that a contract covers, each as `<experiment>/model`."""
    return {role: step for role, step in contract.parents.items() if role.endswith("/model")}


def load_contract(work: Work) -> Contract:
    """The contract of the parent named `contract`."""
    return Contract.model_validate_json(work.files("contract")["contract.json"])


def _contract(
    work: Work,
    terms: dict[str, dict[str, str]],
    seed: int,
    resamples: int,
    modules: tuple[str, ...],
) -> None:
    models = {}
    for name, own in terms.items():
        model, examples = identifier(f"{name}/model"), identifier(f"{name}/examples")
        [(family, metric, score)] = work.con.execute(
            f"""SELECT family, metric, value FROM {model}.models JOIN {model}.scores
            ON metric = primary_metric AND (model, part) = ('selected', 'validation')"""
        ).fetchall()
        classes = work.rows(Class, f"{examples}.kept.classes")
        models[name] = FrozenModel(
            family=family,
            primary_metric=metric,
            validation_score=score,
            classes=[one.label for one in classes],
            focus=focus_of(classes),
            training_rows=digests.of_rows(work.con, f"FROM {examples}.kept.examples"),
            files={k: digests.of_bytes(v) for k, v in sorted(work.files(f"{name}/model").items())},
            **own,
        )
    [(split,)] = work.con.execute("FROM split.kept.digest").fetchall()
    contract = Contract(
        study=work.ledger.study,
        round=round_of(work),
        seed=seed,
        resamples=resamples,
        split=split,
        code=code.digest(code.closure(modules)),
        models=models,
    )
    work.keep_files({"contract.json": contract.model_dump_json().encode()})
    shared = [*["round"] * (contract.round > 1), "seed", "split", "code"]
    rows = [(None, term, str(getattr(contract, term))) for term in shared]
    for name, model_terms in contract.model_dump(mode="json")["models"].items():
        flat = model_terms | model_terms.pop("files")
        rows += [
            (name, term, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for term, value in flat.items()
            if term != "files"
        ]
    work.write("contract", pa.table(list(zip(*rows, strict=True)), ["experiment", "term", "value"]))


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
