"""The LightGBM model that can be explained exactly, and its explanations."""

from functools import partial

import pyarrow as pa

from assets.models import family_modules, load_search
from assets.records import load_examples
from roadproof.explain.place import place_fields
from roadproof.models.settings import Modelling
from roadproof.scope import Scope
from roadproof.seeds import derive_seed
from roadproof.sql import identifier
from roadproof.study.columns import Column
from roadproof.study.table import TableExperiment, TableStudy
from roadproof.tables import table_of, with_constants
from warehouse.steps import Step
from warehouse.work import Work

_SAMPLE = 5000


def browser_model_step(study: TableStudy, name: str, model: Step) -> Step | None:
    """None where the experiment does not try LightGBM."""
    if "lightgbm" not in model.parents:
        return None
    return Step(
        f"{name}/browser_model",
        "exports",
        "The model behind the reasons and the what-if page: the shipped one if it is LightGBM, and "
        "otherwise the best LightGBM. One row, with the difference in score.",
        partial(
            _browser_model,
            experiment=name,
            modelling=study.experiments[name].models,
            seed=study.seed,
        ),
        {"model": model} | {role: model.parents[role] for role in ("examples", "lightgbm")},
        modules=family_modules(["lightgbm"]),
        kinds=("lightgbm",),
    )


def explanations_step(
    study: TableStudy, name: str, browser_model: Step, later: Step | None
) -> Step:
    """`later` scores the records after the holdout period, where a study has such."""
    experiment = study.experiments[name]
    parents = {role: browser_model.parents[role] for role in ("examples", "model")}
    if later:
        parents |= {"later": later, "records": later.parents["records"]}
    return Step(
        f"{name}/explanations",
        "exports",
        "One row per field and block, with its mean absolute SHAP value, and the top reasons for "
        "each queued, later or sampled record. Values are uncalibrated log-odds of the focus class.",
        partial(
            _explanations,
            name=name,
            experiment=experiment,
            columns={field: study.columns[field] for field in experiment.fields()},
            seed=study.seed,
        ),
        parents | {"browser_model": browser_model},
        kinds=("lightgbm",),
    )


def _browser_model(work: Work, experiment: str, modelling: Modelling, seed: int) -> None:
    from roadproof.explain.stand_in import StandIn, stand_in

    [(family, metric)] = work.con.execute(
        "SELECT family, primary_metric FROM model.models"
    ).fetchall()
    if family == "lightgbm":
        files, about = work.files("model"), StandIn(family, family, metric, 0, 0, 0, None)
    else:
        shipped = work.read("FROM model.kept.predictions")
        search = load_search(work, "lightgbm")
        model, about = stand_in(load_examples(work), search, family, shipped, modelling, seed)
        files = model.to_files()
    work.write("browser_model", table_of(StandIn, [about]), experiment=experiment)
    work.keep_files(files)
    work.notes["model"] = about.in_words()


def _explanations(
    work: Work, name: str, experiment: TableExperiment, columns: dict[str, Column], seed: int
) -> None:
    from roadproof.explain import reasons
    from roadproof.explain.development import development_contributions
    from roadproof.explain.plots import plot_importances
    from roadproof.models.folds import partition, sample
    from roadproof.models.model import Model

    model, examples = Model.from_files(work.files("browser_model")), load_examples(work)
    parts = partition(examples, experiment.models, seed)
    queued = work.read("SELECT record_id FROM model.doubts")["record_id"]
    chosen = {
        "sample": sample(parts.calibration, _SAMPLE, derive_seed(seed, "explained")),
        "review_queue": pa.compute.index_in(queued, examples.record_id).to_numpy(),
    }
    explained = {
        source: (
            examples.fields.take(rows).append_column("record_id", examples.record_id.take(rows)),
            development_contributions(model, examples, rows, parts, experiment.models, seed),
        )
        for source, rows in chosen.items()
    }
    if "later" in work.parents:
        later = work.read(
            f"""SELECT DISTINCT record_id, {", ".join(map(identifier, model.fields))}
            FROM records.records
            SEMI JOIN (FROM later.later_predictions WHERE "current") USING (record_id) ORDER BY ALL"""
        )
        explained["later"] = later, reasons.contributions(model, later)
    ranked = reasons.importances(
        model.fields, explained["sample"][1], experiment.features, place_fields(experiment)
    )
    scope = Scope.sample(examples.weight)
    work.write(
        "importances", table_of(reasons.Importance, ranked), experiment=name, **scope.columns
    )
    stack = [
        with_constants(reasons.by_record(model.fields, values, rows, columns), source=source)
        for source, (rows, values) in explained.items()
    ]
    work.write("reasons", pa.concat_tables(stack), experiment=name)
    work.plot("importances", scope.plot(plot_importances(ranked, model.classes[model.focus])))
