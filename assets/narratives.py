"""The steps of a narratives study, and how they connect."""

from functools import partial

from assets import records
from assets.campaign import campaign_step, rule_step
from assets.cases import cases_step, sheet_of
from assets.checks import checks_step, model_step
from assets.corrected import corrected_scores_step
from assets.database import database_step
from assets.diagrams import diagrams_step
from assets.holdout import also_scoring
from assets.readings import readings_step
from assets.review import decisions_step, review_step
from assets.sealing import Sealing
from assets.site import keep_site, results_of, site_step
from roadproof.study.narratives import NarrativeStudy
from warehouse.evidence import NARRATIVE
from warehouse.steps import Step
from warehouse.work import Work


def narrative_steps(study: NarrativeStudy) -> list[Step]:
    """Every step, each after its parents. A study without labels has nothing to score."""
    steps = records.record_steps(study)
    unsealed, rule = steps[-1], rule_step(study)
    steps += [rule] * study.labelled
    checks, models = [], {}
    for name in study.experiments:
        read = readings_step(study, name, unsealed)
        checks.append(checks_step(study, name, read))
        steps += [read, checks[-1]]
        if study.labelled:
            examples = records.examples_step(study, name, unsealed)
            models[name] = model_step(study, name, examples, checks[-1], rule)
            steps += [examples, models[name]]
    steps += [campaign_step(study, models)] if study.labelled else []
    sealing = Sealing.of(study, unsealed, models, steps)
    steps += also_scoring(sealing.steps, sheet_of(study)) if study.sheet else sealing.steps
    seal, split = sealing.seal, unsealed.parents["split"]
    cases = cases_step(study, checks[0], seal)
    steps += [cases, decisions := decisions_step(NARRATIVE, cases)]
    if sealing.final_scores:
        steps.append(corrected_scores_step(study, models, sealing.final_scores, decisions))
    queue = review_step([cases], decisions)
    steps += [queue, diagrams_step(study, split, cases, queue, decisions)]
    steps.append(site_step(partial(_site, study=study), steps))
    return [*steps, database_step(steps)]


def _site(work: Work, study: NarrativeStudy, planned: list[str]) -> None:
    from roadproof.report.narratives import narrative_site

    keep_site(work, narrative_site(study, results_of(work, planned)))
