"""The steps of a table study, and how they connect."""

from assets import audits, models, records
from assets.bounds import bounds_step
from assets.bundle import bundle_step
from assets.database import database_step
from assets.explanations import browser_model_step, explanations_step
from assets.holdout import contract_step, holdout_step
from assets.later import later_step
from assets.pages import pages_step
from assets.review import decisions_step, review_step
from assets.seal import final_scores_step, seal_step
from assets.site import table_site_step
from roadproof.study.splits import NoSplit, needs_dates
from roadproof.study.table import TableStudy
from warehouse.steps import Step


def table_steps(study: TableStudy) -> list[Step]:
    """Every step, each after its parents."""
    raw = records.raw_step(study)
    split = records.split_step(study, raw)
    unsealed = records.records_step(study, raw, split)
    audited = audits.audit_steps(study, unsealed)
    steps, shipped, trees = [raw, split, unsealed, *audited.values()], {}, {}
    for name, experiment in study.experiments.items():
        examples = records.examples_step(study, name, unsealed)
        clearance = audits.clearance_step(study, name, audited["leaks"])
        searches = models.search_steps(study, name, examples, clearance)
        shipped[name] = models.model_step(study, name, examples, searches)
        steps.append(examples)
        if study.date:
            steps.append(audits.optimism_step(study, name, examples))
        steps += [bounds_step(study, name, examples), clearance, *searches.values(), shipped[name]]
        if experiment.models.ablation:
            steps.append(models.ablation_step(study, name, examples, searches))
        later = None
        if needs_dates(study.split):
            steps.append(later := later_step(study, name, unsealed, shipped[name]))
        trees[name] = browser_model = browser_model_step(study, name, shipped[name])
        if browser_model:
            steps += [browser_model, explanations_step(study, name, browser_model, later)]
    contract, seal = contract_step(study, split, shipped), seal_step(study, unsealed)
    steps.append(contract)
    if not isinstance(study.split, NoSplit):
        steps.append(holdout_step(study, unsealed, contract))
    final_scores = final_scores_step(contract, seal)
    finders = [step for step in steps if step.claims]
    steps += [seal, final_scores, bundle_step(study, final_scores, finders)]
    decisions = decisions_step()
    doubters = [step for step in steps if step.name.endswith(("/model", "/later_predictions"))]
    steps += [decisions, review_step([*doubters, final_scores], decisions)]
    steps += [pages_step(study, name, unsealed, model, seal) for name, model in trees.items()]
    steps.append(table_site_step(study, steps))
    return [*steps, database_step(steps)]
