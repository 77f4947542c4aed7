"""The contract: all that an opening would freeze, worked out without a sealed row."""

import json
from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from assets.split import round_of
from roadproof import digests
from roadproof.evaluation.contract import Contract, FrozenModel
from roadproof.records.labels import Class, focus_of
from roadproof.records.population import Population
from roadproof.sql import identifier
from roadproof.study.schema import Study
from warehouse import code
from warehouse.steps import Step
from warehouse.work import Work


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
