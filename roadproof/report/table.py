"""The site of a table study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from roadproof.explain.stand_in import StandIn
from roadproof.report.ablation import Change, Worth, block_worths, learning_curve
from roadproof.report.answers import MODEL_QUESTION, Answer, Tone, model_answer, seal_answer
from roadproof.report.frame import site_files
from roadproof.report.label import Span, blockers, label_answer, uncompared
from roadproof.report.results import Results, Row
from roadproof.study.splits import CountSplit, NoSplit, ShareSplit
from roadproof.study.table import TableExperiment, TableStudy
from roadproof.words import listed, percent

_BOUNDS_QUESTION = "How good could any model be?"
_DOMINANT = 1 / 3


@dataclass(frozen=True)
class Chapter:
    """What the report concludes about one experiment."""

    name: str
    experiment: TableExperiment
    bounds: Answer
    model: Answer
    catches: Sequence[Row]
    """The reference model's frontier, where it first catches a quarter, half and three quarters."""
    blocks: Sequence[Worth]
    curve: Sequence[Change]
    stand_in: StandIn | None
    place_share: float | None
    """The share of the fields' importance that place has, where it dominates."""


def table_site(study: TableStudy, results: Results, spans: Sequence[Span]) -> dict[str, bytes]:
    """Every file of the site, by path."""
    chapters = [_chapter(study, results, name) for name in study.experiments]
    return site_files(
        "table/report.html",
        results,
        study=study,
        chapters=chapters,
        label=label_answer(study, results, spans),
        uncompared=uncompared(study, results),
        seal=seal_answer(results),
    )


def _chapter(study: TableStudy, results: Results, name: str) -> Chapter:
    model = model_answer(results, name)
    if leaks := blockers(study, results, name):
        told = (
            f"Training was stopped by {listed(one.subject for one in leaks)}. A model with a "
            "feature that gives the label away would score well and predict nothing."
        )
        model = Answer(MODEL_QUESTION, "bad", "No model: a feature leaks", [told])
    flattered = results.one("findings", experiment=name, code="split_optimism")
    at_random = isinstance(study.split, ShareSplit | CountSplit | NoSplit)
    if flattered and at_random and results.count("models", experiment=name):
        told = "The study splits at random, and an audit found that later records are harder."
        tone = "caution" if model.tone == "good" else model.tone
        model = replace(model, tone=tone, evidence=[*model.evidence, told])
    about = results.one("browser_model", experiment=name)
    return Chapter(
        name,
        study.experiments[name],
        _bounds_answer(results, name),
        model,
        _catches(results.rows("frontier", experiment=name, curve="reference", valid=True)),
        block_worths(results, name),
        learning_curve(results, name),
        StandIn(**{k: v for k, v in about.items() if k != "experiment"}) if about else None,
        _place_share(results.rows("importances", experiment=name, level="field")),
    )


def _catches(curve: Sequence[Row]) -> list[Row]:
    reaching = ([row for row in curve if row["recall"] >= share] for share in (0.25, 0.5, 0.75))
    return list({rows[0]["flagged"]: rows[0] for rows in reaching if rows}.values())


def _place_share(fields: Sequence[Row]) -> float | None:
    """Place dominates if it has the leading field, or a third of the total."""
    share = sum(row["share"] for row in fields if row["place"])
    return share if share and (share >= _DOMINANT or fields[0]["place"]) else None


def _bounds_answer(results: Results, name: str) -> Answer:
    bounds = results.by("quantity", "bounds", experiment=name)
    if not bounds:
        return Answer(
            _BOUNDS_QUESTION, "plain", "Not measured yet", ["The bounds have not been run."]
        )
    low, high = bounds["best_accuracy_low"], bounds["best_accuracy_high"]
    if reason := low["reason"] or high["reason"]:
        told = [f"The bounds are not quoted: {reason}."]
        return Answer(_BOUNDS_QUESTION, "caution", "Too little evidence to say", told)
    codes = {one.code for one in results.findings(f"{name}/bounds")}
    banded, majority = ", with numbers grouped into bands,", bounds["majority_accuracy"]["value"]
    told = [
        f"The best possible accuracy from these features{banded * ('binned_features' in codes)} "
        "lies in that range, with 95% confidence. Always giving the commonest answer scores "
        f"{percent(majority)} on these records."
    ]
    if "sparse_cells" in codes:
        told.append(
            f"The upper end says little: {percent(bounds['lone_share']['value'])} of records are "
            "unlike any other, so the data cannot show how often like crashes end differently."
        )
    if "no_signal_found" in codes:
        told.append("An untuned reference model found no signal in the features.")
    tone: Tone = "caution" if told[1:] else "plain"
    headline = f"At best, {percent(low['value'])} to {percent(high['value'])} accurate"
    if low.get("describes"):
        headline += " on the sample"
        told.append("The bounds are not weighted, so do not set them against the model's scores.")
    return Answer(_BOUNDS_QUESTION, tone, headline, told)
