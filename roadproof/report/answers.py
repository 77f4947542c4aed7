"""The verdict's answers that every kind of study gives: on its model, and on its holdout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from roadproof.evaluation.wording import family_name, figure, metric_meaning, metric_name
from roadproof.findings import Finding
from roadproof.metrics.names import LOWER_IS_BETTER
from roadproof.report.results import Results, Row
from roadproof.words import counted, opening_line, percent

Tone = Literal["good", "caution", "bad", "plain"]
MODEL_QUESTION = "How good is this model?"


@dataclass(frozen=True)
class Answer:
    """A question of the verdict, answered in a few words and then with the evidence."""

    question: str
    tone: Tone
    headline: str
    evidence: Sequence[str]


def holdout_name(score: Row) -> str:
    """Which look at which holdout a score is from."""
    during = f"round {score['round']}, " if (score.get("round") or 1) > 1 else ""
    return f"holdout, {during}opening {score['opening']}" + ", seen" * bool(score["seen"])


def part_name(score: Row, model: Row) -> str:
    """Which records a score is from, and why it may flatter."""
    if score["part"] == "holdout":
        return holdout_name(score)
    name = model["validated_by"] if score["part"] == "validation" else score["part"]
    name = name.removesuffix(" records")
    return name + " (optimistic)" * bool(score["optimistic"])


def best_part(results: Results, experiment: str) -> str:
    """The holdout, if this very model has been scored on it."""
    scored = results.count("scores", experiment=experiment, part="holdout")
    return "holdout" if scored else "validation"


def model_answer(results: Results, experiment: str) -> Answer:
    """The shipped model beside guessing, on the holdout if it has been scored there."""
    model = results.one("models", experiment=experiment)
    if not model:
        return Answer(MODEL_QUESTION, "plain", "No model yet", ["Training has not been run."])
    part, metric = best_part(results, experiment), model["primary_metric"]
    scores, guess = (
        results.by("metric", "scores", experiment=experiment, part=part, model=name)
        for name in ("selected", "majority")
    )
    main, ranking = scores[metric], scores["average_precision"]
    found = results.findings(f"{experiment}/model", f"{experiment}/clearance")
    codes = {one.code for one in found}
    told = [
        " ".join(_score_sentences(results, scores, guess, metric)),
        f"{opening_line(metric_name(metric))} is {metric_meaning(metric, results.focus())}. "
        f"The model is {family_name(model['family'])}, scored on {counted(main['rows'], 'record')}"
        f": {part_name(main, model)}.",
    ]
    told += [one.message for one in found if one.code == "accepted_leak"]
    if not main["valid"]:
        return Answer(MODEL_QUESTION, "caution", "Too little evidence to say", told)
    if part == "holdout":
        skilled = _clears(main, guess[metric]) or _clears(ranking, guess["average_precision"])
    else:
        skilled = "no_skill" not in codes
    if not skilled:
        return Answer(MODEL_QUESTION, "bad", "Not shown to beat guessing", told)
    if not _clears(main, guess[metric]):  # the headline must not seem to contradict the figures
        how = (
            f"The verdict rests on how it ranks “{results.focus()}” records."
            if part == "holdout"
            else "Compared record by record, its probabilities beat guessing by more than chance."
        )
        told.insert(
            1, f"Its {metric_name(metric)} alone does not show that it beats guessing. {how}"
        )
    if "accepted_leak" in codes:
        return Answer(MODEL_QUESTION, "caution", "Better than guessing, with a known leak", told)
    if part != "holdout":
        return Answer(MODEL_QUESTION, "caution", "Better than guessing, not yet confirmed", told)
    if main["opening"] > 1 or main["seen"] or breaches(results):
        return Answer(MODEL_QUESTION, "caution", "Better than guessing, on a used holdout", told)
    return Answer(MODEL_QUESTION, "good", "Better than guessing, on unseen records", told)


def seal_answer(results: Results) -> Answer:
    """The ledger's state, with every reason to trust the holdout less."""
    question, seal = "Has the holdout been opened?", results.one("seal")
    if not seal:
        return Answer(question, "plain", "Not known", ["This build did not read the ledger."])
    doubts = [one.message for one in breaches(results)]
    if seal["state"] == "none":
        told = "The study seals no records, so it claims no score on unseen ones."
        return Answer(question, "caution", "There is no holdout", [told, *doubts])
    number, records = seal["round"], counted(seal["holdout_rows"], "record")
    openings = results.rows("openings", round=number)
    question = question if number == 1 else f"Has the holdout of round {number} been opened?"
    if seal["state"] == "sealed":
        told = (
            f"The holdout has {records}, set aside for one final test. No model in this report has "
            "seen them, and every score here is provisional until they are opened."
        )
        if seal["seals"] and not seal["holdout_rows"]:
            told = f"The holdout has no settled record yet. {seal['seals']}"
        return Answer(
            question, "caution" if doubts else "good", "No, it is sealed", [told, *doubts]
        )
    last = openings[-1]
    told = f"Its {records} were {'last ' * (len(openings) > 1)}opened on {last['at']:%Y-%m-%d}. "
    if seal["state"] == "released":
        told += "They have been released, so any later score on them is marked as seen."
    else:
        told += "Only totals have been shown, never a record."
    if len(openings) > 1:
        doubts.append(
            f"Each look after the first makes its score less trustworthy. The reason for opening "
            f"{last['opening']}: {last['reason']}"
        )
    if not last["finished"]:
        doubts.append(f"Opening {last['opening']} stopped before it stored any score.")
    doubts += [
        f"The model of {row['experiment']} is not one that was opened, so it has no holdout score."
        for row in results.rows("models")
        if last["finished"] and best_part(results, row["experiment"]) != "holdout"
    ]
    headline = "Yes, once" if len(openings) == 1 else f"Yes, {len(openings)} times"
    headline += ", and released" * (seal["state"] == "released")
    return Answer(question, "caution" if doubts else "good", headline, [told, *doubts])


def breaches(results: Results) -> list[Finding]:
    """The findings that sealed records have been seen."""
    return [one for one in results.findings("split") if one.code in ("seal_broken", "holdout_seen")]


def _clears(score: Row, guess: Row) -> bool:
    """Whether the whole of the score's interval is better than the guess's score."""
    if not (score["valid"] and guess["valid"]):
        return False
    if score["metric"] in LOWER_IS_BETTER:
        return score["high"] < guess["value"]
    return score["low"] > guess["value"]


def _score_sentences(
    results: Results, scores: dict[str, Row], guess: dict[str, Row], metric: str
) -> list[str]:
    main, ranking, accuracy = scores[metric], scores["average_precision"], scores["accuracy"]
    told = f"Its {metric_name(metric)} is {figure(main)}"
    if main["valid"] and main["baseline"] is None and guess[metric]["valid"]:
        told += f", where guessing scores {guess[metric]['value']:.3f}"
        told += " (lower is better)" * (metric in LOWER_IS_BETTER)
    sentences = [f"{told}."]
    focus = results.focus()
    if focus and _clears(ranking, guess["average_precision"]):
        sentences.append(
            f"On average, the records that it ranks highest are “{focus}” "
            f"{ranking['value'] / ranking['baseline']:.1f} times as often as records at large."
        )
    if accuracy["valid"] and metric != "accuracy":
        sentences.append(
            f"Its accuracy is {percent(accuracy['value'])}, against "
            f"{percent(accuracy['baseline'])} for always giving the commonest answer."
        )
    where = {key: main[key] for key in ("experiment", "model", "part")}
    if focus and results.count("class_scores", label=focus, recall=0, **where):
        sentences.append(f"Asked for a single answer, it finds no “{focus}” record.")
    return sentences
