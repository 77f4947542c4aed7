"""The steps of a routes study, and how they connect."""

from functools import partial

from assets.database import database_step
from assets.forecasts import forecasts_step, model_step
from assets.gold import gold_step
from assets.manoeuvres import index_step
from assets.records import examples_step
from assets.review import decisions_step, review_step
from assets.sealing import Sealing
from assets.site import keep_site, results_of, site_step
from assets.tracks import track_steps
from roadproof.study.routes import RouteStudy
from warehouse.evidence import ANCHOR
from warehouse.steps import Step
from warehouse.work import Work


def route_steps(study: RouteStudy) -> list[Step]:
    """Every step, each after its parents."""
    steps = track_steps(study)
    unsealed, clearance = next(step for step in steps if step.name == "records"), steps[-1]
    models, forecasts = {}, {}
    for name in study.experiments:
        examples = examples_step(study, name, unsealed)
        models[name] = model_step(study, name, examples, clearance)
        forecasts[name] = forecasts_step(study, name, unsealed, models[name])
        steps += [examples, models[name], forecasts[name]]
    sealing = Sealing.of(study, unsealed, models, steps)
    decisions = decisions_step(ANCHOR, unsealed, sealing.seal)
    [final_scores] = sealing.doubters
    gold = gold_step(study, models, final_scores, decisions)
    queue = review_step([*forecasts.values(), gold, final_scores], decisions)
    steps += [*sealing.steps, decisions, gold, queue]
    steps += [index_step(study, name, one, sealing.seal) for name, one in forecasts.items()]
    steps.append(site_step(partial(_site, study=study), steps))
    return [*steps, database_step(steps)]


def _site(work: Work, study: RouteStudy, planned: list[str]) -> None:
    from roadproof.report.routes import route_site

    keep_site(work, route_site(study, results_of(work, planned)))
