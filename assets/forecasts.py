"""Training a routes study's models, and forecasting every unsealed anchor."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from assets.records import load_examples
from assets.review import doubt_abstentions
from roadproof.routes.settings import GROUP, RouteModelling
from roadproof.sql import identifier
from roadproof.study.routes import ORIGINAL, RouteStudy
from roadproof.tables import table_of, with_constants
from warehouse.home import Home
from warehouse.steps import Step
from warehouse.work import Work

if TYPE_CHECKING:
    from roadproof.routes.forecaster import Forecaster
    from roadproof.routes.frames.embedding import Embedder

_MODULES = ("roadproof.routes.forecaster",)


def clip_s(study: RouteStudy) -> float:
    """From an anchor to the end of its horizon."""
    return study.labels.horizon_s + study.labels.window_s / 2


def model_step(study: RouteStudy, name: str, examples: Step, clearance: Step) -> Step:
    """`clearance` is the causal audit, without which nothing is trained."""
    modelling = study.experiments[name].models
    terms = {
        "attributes": study.attribute_names(),
        "clip_s": clip_s(study),
        "abstain_below": modelling.abstain_below,
        "resamples": study.resamples,
    }
    framed = bool(study.frames)
    return Step(
        f"{name}/model",
        "model",
        "The shipped forecaster, chosen on the validation routes and calibrated on routes of its "
        "own. One row per score, beside the baselines that are frozen with it.",
        partial(
            _model,
            experiment=name,
            modelling=modelling,
            terms=terms,
            framed=framed,
            seed=study.seed,
        ),
        {"examples": examples, "clearance": clearance},
        modules=_MODULES,
        load=partial(_load),
        claims={"no_skill": "beats_the_baseline"},
        kinds=("lightgbm", *["pytorch"] * framed),
    )


def forecasts_step(study: RouteStudy, name: str, records: Step, model: Step) -> Step:
    """It needs no label, so it covers the end of each route and routes that arrive later."""
    return Step(
        f"{name}/forecasts",
        "exports",
        "One row per unsealed anchor, with its forecast. `fitted` marks those of the routes that "
        "the model learnt from.",
        partial(_forecasts, experiment=name, narrowed=study.experiments[name].filter or ORIGINAL),
        {"records": records, "model": model},
        modules=_MODULES,
        lineage={"record_id": {"records": ["record_id"]}},
    )


def forecast(work: Work, records: str, narrowed: str) -> pa.Table:
    """The forecasts of the parent named `model` for those `records` that meet a condition."""
    from roadproof.evaluation.scoring import predictions

    made = _load(work.files("model"), work.ledger.home, work.progress)
    rows = work.read(
        f"""SELECT record_id, part, {", ".join(map(identifier, made.model.fields))} FROM {records}
        WHERE part <> 'excluded' AND ({narrowed}\n) ORDER BY record_id"""
    )
    return predictions(made, rows["record_id"], rows).add_column(1, "part", rows["part"])


def _embedder(home: Home, progress: Callable[[str], None], encoder: str) -> "Embedder":
    from roadproof.routes.frames.embedding import Embedder

    # An embedding of a sealed frame is sealed too. No study can have this name.
    return Embedder(encoder, home.root, home.vault(".embeddings"), progress)


def _load(files: Mapping[str, bytes], home: Home, progress: Callable[[str], None]) -> "Forecaster":
    from roadproof.routes.forecaster import Forecaster

    return Forecaster.from_files(files, partial(_embedder, home, progress))


def _model(
    work: Work,
    experiment: str,
    modelling: RouteModelling,
    terms: dict[str, object],
    framed: bool,
    seed: int,
) -> None:
    import numpy as np

    from roadproof.evaluation.validation import Shipped, plots_of, skill
    from roadproof.routes.forecaster import Forecaster
    from roadproof.routes.judging import PRIMARY, Terms
    from roadproof.routes.training import train

    examples, encoder = load_examples(work), modelling.fusion.encoder
    embedder = _embedder(work.ledger.home, work.progress, encoder) if framed else None
    trained = train(examples, modelling, seed, embedder, work.progress)
    work.progress("Scoring")
    made = Forecaster(trained.model, Terms.model_validate(terms))
    contest = made.contest(examples.take(trained.validation))
    tables = contest.tables("validation", seed, optimistic=True)
    work.write_all(tables, experiment=experiment)
    work.write("kept.predictions", contest.predictions())
    work.keep_files(made.to_files(encoder, embedder))

    role = np.select(
        [trained.fitted, trained.calibration], ["fitting", "calibration"], "validation"
    )
    roles = pa.table({GROUP: examples.fields[GROUP], "role": role}).group_by([GROUP, "role"])
    counted = roles.aggregate([([], "count_all")]).rename_columns({"count_all": "rows"})
    work.write("route_roles", counted.sort_by(GROUP), experiment=experiment)
    about = Shipped(
        trained.model.family,
        PRIMARY,
        trained.selection,
        trained.training_rows,
        "validation records",
    )
    encoded_by = embedder.description if embedder and trained.model.networks else ""
    work.write("models", table_of(Shipped, [about]), experiment=experiment, encoder=encoded_by)
    work.notes["selection"] = trained.selection
    work.report(skill(contest.shipped, contest.entrants["majority"], seed), experiment=experiment)
    for name, figure in plots_of(tables, PRIMARY, examples.classes[examples.focus]).items():
        work.plot(name, figure)


def _forecasts(work: Work, experiment: str, narrowed: str) -> None:
    made = with_constants(forecast(work, "records.records", narrowed), experiment=experiment)
    work.con.register("made", made)
    work.con.execute(
        f"""CREATE TABLE forecasts AS SELECT made.*, {GROUP} IN (
            SELECT {GROUP} FROM model.route_roles WHERE role = 'fitting'
        ) AS fitted FROM made JOIN records.records USING (record_id) ORDER BY record_id"""
    )
    doubt_abstentions(work, "(FROM forecasts WHERE NOT fitted)")
