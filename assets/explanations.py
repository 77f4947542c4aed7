"""The LightGBM model that can be explained exactly, and its explanations."""

from functools import partial

from assets.models import family_modules, load_search
from assets.records import load_examples
from roadproof.models.settings import Modelling
from roadproof.study.schema import Study
from roadproof.tables import table_of
from warehouse.steps import Step
from warehouse.work import Work


def browser_model_step(study: Study, name: str, model: Step) -> Step | None:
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
