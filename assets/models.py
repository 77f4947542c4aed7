"""Searching each family, shipping one, and measuring what its features and records are worth."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from assets.records import load_examples
from roadproof.findings import Finding
from roadproof.models.settings import Modelling, SearchSettings
from roadproof.scope import Scope
from roadproof.study.table import TableStudy
from roadproof.tables import table_of
from warehouse.steps import Step
from warehouse.work import Work

if TYPE_CHECKING:
    from roadproof.models.model import Model
    from roadproof.models.search import Search

_KINDS = {"xgboost": "xgboost", "catboost": "catboost", "lightgbm": "lightgbm"}
_KINDS |= {"mlp": "pytorch", "tabm": "pytorch", "logistic": "scikitlearn"}
_KINDS |= {"random_forest": "scikitlearn"}


def family_modules(families: Iterable[str]) -> tuple[str, ...]:
    """The modules that these families are imported from, by name, when a step runs."""
    return tuple(f"roadproof.models.families.{family}" for family in families)


def search_steps(study: TableStudy, name: str, examples: Step, clearance: Step) -> dict[str, Step]:
    """A step for each family, by family."""
    modelling = study.experiments[name].models
    settings = modelling.search_settings()
    return {
        family: Step(
            f"{name}/{family}",
            "model",
            f"One row per trial of the {family} family. Every family has the same budget, records "
            "and folds.",
            partial(_search, experiment=name, family=family, settings=settings, seed=study.seed),
            {"examples": examples, "clearance": clearance},
            modules=family_modules([family]),
            kinds=(_KINDS.get(family, "python"), "optuna"),
        )
        for family in modelling.families
    }


def model_step(study: TableStudy, name: str, examples: Step, searches: Mapping[str, Step]) -> Step:
    """Selects, fits, calibrates and scores the model that ships."""
    return Step(
        f"{name}/model",
        "model",
        "The shipped model, chosen by the study's rule and calibrated on its own records. One row "
        "per score, beside the other families and the trivial baselines.",
        partial(_model, experiment=name, modelling=study.experiments[name].models, seed=study.seed),
        {"examples": examples, **searches},
        modules=("roadproof.models.model", *family_modules(searches)),
        load=partial(_load),
        claims={
            "scarce_class": "every_class_can_be_learnt",
            "no_skill": "beats_the_baseline",
            "sampled_search": "the_search_used_every_record",
        },
        kinds=("python",),
    )


def ablation_step(
    study: TableStudy, name: str, examples: Step, searches: Mapping[str, Step]
) -> Step:
    """Refits one family many times, so it takes LightGBM, the quickest, where there is a choice."""
    experiment = study.experiments[name]
    learners = [name for name in searches if name != "prior"] or ["prior"]
    family = "lightgbm" if "lightgbm" in learners else learners[-1]
    return Step(
        f"{name}/ablation",
        "model",
        f"What each block of features is worth, and whether more records would help ({family}).",
        partial(
            _ablation,
            experiment=name,
            family=family,
            blocks=experiment.features,
            settings=experiment.models.search_settings(),
            seed=study.seed,
        ),
        {"examples": examples, family: searches[family]},
        modules=family_modules([family]),
        kinds=(_KINDS.get(family, "python"),),
    )


def load_search(work: Work, family: str) -> "Search":
    """The search of the parent named after this family."""
    from roadproof.models.search import Search

    seconds = f"SELECT encode(to_json(list(seconds ORDER BY number))) FROM {family}.trials"
    [(timings,)] = work.con.execute(seconds).fetchall()
    return Search.from_files(work.files(family) | {"seconds.json": timings})


def _load(files: Mapping[str, bytes], *_: object) -> "Model":
    from roadproof.models.model import Model

    return Model.from_files(files)


def _search(work: Work, experiment: str, family: str, settings: SearchSettings, seed: int) -> None:
    from roadproof.models.plots import plot_search
    from roadproof.models.search import Trial, search_family

    examples = load_examples(work)
    scope = Scope.population(examples.weight)
    search = search_family(
        examples,
        family,
        settings,
        seed,
        checkpoint=work.checkpoint,
        progress=work.progress,
    )
    work.write(
        "trials",
        table_of(Trial, search.trials),
        experiment=experiment,
        optimistic=True,
        **scope.columns,
    )
    # Timings stay out of the files, so an identical search changes nothing that follows.
    work.keep_files({k: v for k, v in search.to_files().items() if k != "seconds.json"})
    work.notes["best"] = (
        f"{search.metric} {search.best.value:.4f} (optimistic), trial {search.best.number}"
    )
    work.plot("trials", scope.plot(plot_search(search.trials)))


def _model(work: Work, experiment: str, modelling: Modelling, seed: int) -> None:
    from roadproof.evaluation.validation import Shipped, Validation
    from roadproof.models.final import finalise
    from roadproof.models.review import Doubt
    from roadproof.models.sampled import SearchSample
    from roadproof.models.selection import Standing, select

    examples = load_examples(work)
    searches = {family: load_search(work, family) for family in modelling.families}
    selection = select(examples, searches, modelling, seed)
    final = finalise(examples, searches[selection.family], modelling, seed, work.progress)
    work.progress("Scoring")
    validation = Validation.of(examples, final, searches, modelling, seed)
    work.write_all(validation.tables, experiment=experiment)
    leaderboard = table_of(Standing, selection.leaderboard)
    mark = Scope.population(examples.weight).columns
    work.write("leaderboard", leaderboard, experiment=experiment, optimistic=True, **mark)
    work.write("doubts", table_of(Doubt, final.review), experiment=experiment)
    work.write("kept.predictions", validation.predictions)
    work.keep_files(final.model.to_files())
    work.notes["selection"] = selection.reason
    by = "validation records" if examples.validation.any() else "cross-validation"
    about = Shipped(
        final.model.family, validation.metric, selection.reason, final.training_rows, by
    )
    work.write("models", table_of(Shipped, [about]), experiment=experiment)
    remedy = "Merge it with another class under `target.classes`, or add records."
    scarce = [Finding("scarce_class", "warning", "target", told, remedy) for told in final.warnings]
    sampled = SearchSample.of(examples, modelling, seed, final.training_rows)
    work.write("search_sample", table_of(SearchSample, [sampled]), experiment=experiment)
    work.report(scarce + validation.findings + sampled.findings(), experiment=experiment)
    for name, figure in validation.plots().items():
        work.plot(name, figure)


def _ablation(
    work: Work,
    experiment: str,
    family: str,
    blocks: dict[str, list[str]],
    settings: SearchSettings,
    seed: int,
) -> None:
    from roadproof.models.ablation import Ablation, ablate
    from roadproof.models.curve import CurvePoint, learning_curve
    from roadproof.models.plots import plot_ablation, plot_curve

    examples, search = load_examples(work), load_search(work, family)
    tests = ablate(examples, search, blocks, settings, seed, work.progress)
    curve = learning_curve(examples, search, settings, seed, work.progress)
    tables = {"ablation": table_of(Ablation, tests), "learning_curve": table_of(CurvePoint, curve)}
    scope = Scope.population(examples.weight)
    work.write_all(tables, experiment=experiment, family=family, optimistic=True, **scope.columns)
    work.plot("ablation", scope.plot(plot_ablation(tests)))
    work.plot("learning_curve", scope.plot(plot_curve(curve)))
