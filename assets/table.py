"""The steps of a table study, and how they connect."""

from functools import partial

from assets import audits, models, records
from assets.bounds import bounds_step
from assets.database import database_step
from assets.explanations import browser_model_step, explanations_step
from assets.in_use import in_use_step
from assets.later import later_step
from assets.pages import pages_step
from assets.review import decisions_step, review_step
from assets.sealing import Sealing
from assets.selection_rule import selection_rule_step
from assets.site import keep_site, results_of, site_step
from roadproof.records.labels import DEVELOPMENT
from roadproof.sql import identifier
from roadproof.study.table import TableStudy
from warehouse.evidence import RECORD
from warehouse.steps import Step
from warehouse.work import Work


def table_steps(study: TableStudy) -> list[Step]:
    """Every step, each after its parents."""
    steps = records.record_steps(study)
    unsealed = steps[-1]
    audited = audits.audit_steps(study, unsealed)
    steps += audited.values()
    shipped, trees = {}, {}
    for name, experiment in study.experiments.items():
        examples = records.examples_step(study, name, unsealed)
        clearance = audits.clearance_step(study, name, audited["leaks"])
        searches = models.search_steps(study, name, examples, clearance)
        shipped[name] = models.model_step(study, name, examples, searches)
        steps.append(examples)
        if study.date:
            steps.append(audits.optimism_step(study, name, examples))
        steps += [
            bounds_step(study, name, examples),
            clearance,
            selection_rule_step(name, clearance),
        ]
        steps += [*searches.values(), shipped[name]]
        if experiment.models.ablation:
            steps.append(models.ablation_step(study, name, examples, searches))
    steps.append(in_use := in_use_step(study, unsealed, shipped))
    for name, model in shipped.items():
        steps.append(later := later_step(study, name, unsealed, model, in_use))
        trees[name] = browser_model = browser_model_step(study, name, model)
        if browser_model:
            steps += [browser_model, explanations_step(study, name, browser_model, later)]
    sealing = Sealing.of(study, unsealed, shipped, steps)
    steps += sealing.steps
    decisions = decisions_step(RECORD, unsealed, sealing.seal)
    doubters = [step for step in steps if step.name.endswith(("/model", "/later_predictions"))]
    steps += [decisions, review_step([*doubters, *sealing.doubters], decisions)]
    steps += [
        pages_step(study, name, unsealed, model, sealing.seal) for name, model in trees.items()
    ]
    steps.append(site_step(partial(_site, study=study), steps))
    return [*steps, database_step(steps)]


def _site(work: Work, study: TableStudy, planned: list[str]) -> None:
    from roadproof.report.label import Span
    from roadproof.report.table import table_site

    spans = []
    if "records" in work.parents:
        feed, date = (identifier(name) if name else "NULL" for name in (study.feed, study.date))
        spans = work.rows(
            Span,
            f"""(SELECT {feed}::VARCHAR AS feed, min({date})::DATE AS first_day,
                max({date})::DATE AS last_day
            FROM records.records WHERE {DEVELOPMENT} GROUP BY 1 ORDER BY 1)""",
        )
    keep_site(work, table_site(study, results_of(work, planned), spans))
