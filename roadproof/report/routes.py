"""The site of a routes study."""

from dataclasses import replace

from roadproof.evaluation.wording import family_name, metric_name
from roadproof.report.answers import Answer, best_part, model_answer, seal_answer
from roadproof.report.frame import site_files
from roadproof.report.results import Results, Row
from roadproof.study.routes import RouteStudy
from roadproof.words import counted, listed, opening_line, percent

_RULES = {"majority": "the majority rule", "persistence": "the persistence rule"}
_QUOTED_RECALL = 0.8


def route_site(study: RouteStudy, results: Results) -> dict[str, bytes]:
    """Every file of the site, by path."""
    return site_files(
        "routes/report.html",
        results,
        study=study,
        uses=_uses(study, results),
        causal=causal_answer(study, results),
        models={name: forecast_answer(results, name) for name in study.experiments},
        footage=_footage_answer(study, results),
        seal=seal_answer(results),
        losses=losses,
        enough_routes=enough_routes,
    )


def _uses(study: RouteStudy, results: Results) -> dict[str, str]:
    apart = "its newest routes" if study.date else "some routes, drawn at random,"
    jobs = (
        "calibrate"
        if results.count("split_summary", part="validation")
        else "calibrate and validate"
    )
    return {
        "train": f"Fitting and place history; {apart} {jobs}",
        "validation": "Stopping the fits and choosing the model; place history for the holdout",
        "later": "Forecasts only",
        "excluded": "Outside the population: not used",
        "withheld": "Sealed by another study or an earlier split, or a duplicate of a sealed route: not used",
    }


def causal_answer(study: RouteStudy, results: Results) -> Answer:
    """What the causal audit found."""
    question = "Do the inputs ignore the future?"
    if "causal_audit" not in results.steps:
        return Answer(question, "plain", "Not audited yet", ["The audit has not been run."])
    if found := results.findings("causal_audit"):
        return Answer(question, "bad", "No: training is blocked", [one.message for one in found])
    told = (
        "For each, the rest of the drive was cut off or replaced, and the model's inputs were "
        "computed again. None changed, so only the label looks ahead."
    )
    told += " No frame was taken after the moment that it is used for." * bool(study.frames)
    beyond = "Place history is outside this audit. By rule, it recalls only what came before."
    return Answer(question, "good", "Yes, in every record that was audited", [told, beyond])


def forecast_answer(results: Results, experiment: str) -> Answer:
    """The shipped model beside guessing, and beside its rivals."""
    answer = model_answer(results, experiment)
    if not results.count("comparisons", experiment=experiment, valid=True):
        return answer
    rivals: dict[str, list[str]] = {}
    for rival, rows in losses(results, experiment).items():
        metrics = listed(metric_name(row["metric"]) for row in rows)
        rivals.setdefault(metrics, []).append(_RULES.get(rival) or family_name(rival))
    told = [f"On {metrics}, it loses to {listed(names)}." for metrics, names in rivals.items()]
    return replace(answer, evidence=[*answer.evidence, " ".join(told) or "It loses on no metric."])


def losses(results: Results, experiment: str) -> dict[str, list[Row]]:
    """By rival, the valid comparisons in which the rival's score is the better one."""
    lost: dict[str, list[Row]] = {}
    where = {"experiment": experiment, "part": best_part(results, experiment)}
    for row in results.rows("comparisons", **where):
        if row["loses"] and row["valid"]:
            lost.setdefault(row["rival"], []).append(row)
    return lost


def enough_routes(results: Results, experiment: str) -> bool:
    """Whether the shipped model is scored on enough routes for any figure to be quoted."""
    where = {"experiment": experiment, "part": best_part(results, experiment)}
    return bool(results.count("scores", model="selected", valid=True, **where))


def _footage_answer(study: RouteStudy, results: Results) -> Answer:
    experiment = next(iter(study.experiments))
    question, part = "How much footage must be watched?", best_part(results, experiment)
    where = {"experiment": experiment, "part": part, "sought": "turns", "recall": _QUOTED_RECALL}
    if not (row := results.one("retrieval", **where)):
        return Answer(question, "plain", "Not measured", ["No turn has been scored."])
    if not enough_routes(results, experiment):
        told = f"There are too few {part} routes to rely on."
        return Answer(question, "caution", "Too little evidence to say", [told])
    told = (
        f"{opening_line(part)} routes have {counted(row['events'], 'turn')}. Watching the likeliest "
        f"clips first finds {_QUOTED_RECALL:.0%} of them in {percent(row['share'])} of the footage. "
        f"Watching it in order would take about {_QUOTED_RECALL:.0%}."
    )
    told += " The study has no frames, so this counts time driven." * (not study.frames)
    headline = f"{row['share']:.0%} of it, for {_QUOTED_RECALL:.0%} of turns"
    return Answer(question, "plain" if row["share"] < _QUOTED_RECALL else "bad", headline, [told])
