"""The site of a routes study."""

from dataclasses import replace

from roadproof.evaluation.wording import family_name, metric_name
from roadproof.report.answers import Answer, best_part, model_answer, seal_answer
from roadproof.report.frame import site_files
from roadproof.report.results import Results, Row
from roadproof.study.routes import RouteStudy
from roadproof.words import counted, listed, opening_line, percent

_USES = {
    "train": "Fitting and place history; its newest routes calibrate",
    "validation": "Stopping the fits and choosing the model",
    "holdout": "The final test",
    "later": "Forecasts only",
    "excluded": "Outside the population: not used",
    "withheld": "Sealed by another study or an earlier split, or a duplicate of a sealed route: not used",
}
_QUOTED_RECALL = 0.8


def route_site(study: RouteStudy, results: Results) -> dict[str, bytes]:
    """Every file of the site, by path."""
    return site_files(
        "routes/report.html",
        results,
        study=study,
        uses=_USES,
        causal=causal_answer(results),
        models={name: forecast_answer(results, name) for name in study.experiments},
        footage=_footage_answer(results, next(iter(study.experiments))),
        seal=seal_answer(results),
        losses=losses,
    )


def causal_answer(results: Results) -> Answer:
    """What the causal audit found."""
    question = "Do the inputs ignore the future?"
    if "causal_audit" not in results.steps:
        return Answer(question, "plain", "Not audited yet", ["The audit has not been run."])
    if found := results.findings("causal_audit"):
        return Answer(question, "bad", "No: training is blocked", [one.message for one in found])
    told = (
        "What follows an anchor was changed, and its inputs were computed again. None moved, and no "
        "frame was taken after its anchor. Only the label looks ahead."
    )
    return Answer(question, "good", "Yes, in every row that was audited", [told])


def forecast_answer(results: Results, experiment: str) -> Answer:
    """The shipped model beside guessing, and beside its rivals."""
    answer = model_answer(results, experiment)
    if not results.count("comparisons", experiment=experiment, valid=True):
        return answer
    lost = losses(results, experiment)
    told = [
        f"It loses to {family_name(rival)} on {listed(metric_name(row['metric']) for row in rows)}."
        for rival, rows in lost.items()
    ]
    return replace(answer, evidence=[*answer.evidence, " ".join(told) or "It loses on no metric."])


def losses(results: Results, experiment: str) -> dict[str, list[Row]]:
    """By rival, the valid comparisons in which the rival's score is the better one."""
    lost: dict[str, list[Row]] = {}
    where = {"experiment": experiment, "part": best_part(results, experiment)}
    for row in results.rows("comparisons", **where):
        if row["loses"] and row["valid"]:
            lost.setdefault(row["rival"], []).append(row)
    return lost


def _footage_answer(results: Results, experiment: str) -> Answer:
    question, part = "How much footage must be watched?", best_part(results, experiment)
    where = {"experiment": experiment, "part": part, "sought": "turns", "recall": _QUOTED_RECALL}
    if not (row := results.one("retrieval", **where)):
        return Answer(question, "plain", "Not measured", ["No turn has been scored."])
    told = (
        f"{opening_line(part)} routes have {counted(row['events'], 'turn')}. Watching the likeliest "
        f"clips first finds {_QUOTED_RECALL:.0%} of them in {percent(row['share'])} of the footage. "
        f"Watching it in order would take about {_QUOTED_RECALL:.0%}."
    )
    headline = f"{row['share']:.0%} of it, for {_QUOTED_RECALL:.0%} of turns"
    return Answer(question, "plain" if row["share"] < _QUOTED_RECALL else "bad", headline, [told])
