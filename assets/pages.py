"""The what-if page and the explorer of one experiment."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from roadproof.models.settings import SearchSettings
from roadproof.pages.codebook import Field, fields_of
from roadproof.pages.export import About, page_files
from roadproof.records.labels import DEVELOPMENT, Class
from roadproof.records.population import Population, to_examples
from roadproof.study.columns import Column
from roadproof.study.table import TableStudy
from roadproof.tables import with_constants
from warehouse.steps import Step
from warehouse.work import Work


def pages_step(
    study: TableStudy, name: str, records: Step, browser_model: Step | None, seal: Step
) -> Step:
    """Without `browser_model` there is only the explorer."""
    experiment = study.experiments[name]
    about = About(
        study.description, name, experiment.description, study.licence, weight=study.weight
    )
    parents = {"records": records, "seal": seal}
    if browser_model:
        parents |= {"model": browser_model, "examples": browser_model.parents["examples"]}
    return Step(
        f"{name}/pages",
        "publishing",
        "One row per file of the what-if page and the explorer. They hold the declared features "
        "and the label of development records, and of the holdout once it is released. Released "
        "records get their reasons here.",
        partial(
            _pages,
            about=about,
            fields=fields_of(study, name),
            columns={field: study.columns[field] for field in experiment.fields()},
            population=Population.of(study, name),
            settings=experiment.models.search_settings(),
            seed=study.seed,
        ),
        parents,
        modules=("roadproof.models.families.lightgbm",),
        kinds=("typescript",),
    )


def _pages(
    work: Work,
    about: About,
    fields: list[Field],
    columns: dict[str, Column],
    population: Population,
    settings: SearchSettings,
    seed: int,
) -> None:
    from roadproof.explain.reasons import by_record, contributions
    from roadproof.explain.stand_in import StandIn
    from roadproof.models.folds import partition
    from roadproof.models.model import Model
    from roadproof.pages.explorer import explorer_data
    from roadproof.pages.what_if import what_if_data

    visible = f"FROM records.records WHERE {DEVELOPMENT}"
    if "records" in work.published("seal"):
        visible += " UNION ALL BY NAME FROM seal.records"
    # Until a release they are the model's examples, which need not be sorted again.
    stored = "examples" in work.parents and "records" not in work.published("seal")
    rows = work.read("FROM examples.kept.examples" if stored else population.query(f"({visible})"))
    examples = to_examples(rows, work.rows(Class, "records.classes"))
    released = pc.equal(rows["part"], "holdout").to_numpy()
    model = Model.from_files(work.files("model")) if "model" in work.parents else None
    # Records from which no tree can be grown leave the prior in LightGBM's place.
    what_if = model is not None and model.family == "lightgbm"
    about = replace(about, what_if=what_if, records=len(examples), released=int(released.sum()))
    files = page_files("explorer", explorer_data(examples, fields), about)
    if model and what_if:
        unfitted = released if released.any() else partition(examples, settings, seed).calibration
        data = what_if_data(model, examples, examples.take(unfitted), fields, seed)
        [stand_in] = work.rows(StandIn, "model.browser_model")
        files |= page_files("what-if", data, about, difference=stand_in.in_words())
    kept = {f"{about.experiment}/{name}": content for name, content in files.items()}
    listing = pa.table({"file": list(kept), "bytes": list(map(len, kept.values()))})
    work.write("pages", listing, experiment=about.experiment)
    work.keep_files(kept)
    if model and released.any():
        held = examples.take(released)
        named = held.fields.append_column("record_id", held.record_id)
        reasons = by_record(model.fields, contributions(model, held.fields), named, columns)
        work.write(
            "reasons", with_constants(reasons, source="holdout"), experiment=about.experiment
        )
