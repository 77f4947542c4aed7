"""What a step needs to score the current models again, against labels that reviewers gave."""

from collections.abc import Mapping

from roadproof.sql import identifier, literal
from warehouse.steps import Step
from warehouse.work import Work


def rescoring_parents(
    models: Mapping[str, Step], final_scores: Step, decisions: Step
) -> dict[str, Step]:
    """The parents that `prediction_queries` reads, with `records` and `decisions`."""
    seal = final_scores.parents["seal"]
    others = seal.parents["records"], seal, final_scores, decisions
    return {step.name: step for step in (*models.values(), *others)}


def prediction_queries(work: Work, experiment: str) -> dict[str, str]:
    """SQL by part for the current model's predictions, with their `experiment` and `opening`.

    The holdout has rows only if this very model was scored there, and they were then released.
    """
    name, model = literal(experiment), identifier(f"{experiment}/model")
    queries = {
        "validation": f"""SELECT {name} AS experiment, NULL::BIGINT AS opening, *
            FROM {model}.kept.predictions"""
    }
    if "holdout_predictions" in work.published("seal"):
        queries["holdout"] = f"""FROM seal.holdout_predictions
            SEMI JOIN final_scores.kept.scored_at USING (experiment, opening)
            WHERE experiment = {name} ORDER BY ALL"""
    return queries
