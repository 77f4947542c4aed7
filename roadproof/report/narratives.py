"""The site of a narratives study."""

from roadproof.evaluation.wording import figure
from roadproof.report.answers import Answer, best_part, model_answer, part_name, seal_answer
from roadproof.report.frame import site_files
from roadproof.report.results import Results
from roadproof.study.narratives import NarrativeStudy
from roadproof.words import counted, percent

_OTHER_DISPUTES = ("conflicting_entries", "sheet_disputed")
_READ = "Reading, review and diagrams"


def narrative_site(study: NarrativeStudy, results: Results) -> dict[str, bytes]:
    """Every file of the site, by path."""
    first = next(iter(study.experiments))
    return site_files(
        "narratives/report.html",
        results,
        study=study,
        first=first,
        uses={
            "train": _READ + ", and teaching the reader" * study.labelled,
            "validation": "Screening experiments, and then as the training part",
            "earlier": _READ,
            "later": _READ,
            "excluded": "Outside the population: not read",
        },
        drawn=_drawn_answer(results),
        sheet=sheet_answer(study, results),
        reader=_reader_answer(study, results, first),
        seal=seal_answer(results),
    )


def _drawn_answer(results: Results) -> Answer:
    question, tally = "Are the diagrams complete?", results.one("diagram_tally")
    if not tally:
        return Answer(question, "plain", "Not drawn yet", ["The narratives have not been read."])
    told = [
        f"Of {counted(tally['crashes'], 'crash', 'crashes')}, {tally['drawn']:,} are drawn, "
        f"{tally['pending']:,} wait for review, {tally['unplaceable']:,} cannot be placed and "
        f"{tally['sealed']:,} are sealed."
    ]
    left_out = {
        "outside the population or the split's periods": (
            results.one("split_summary", part="excluded") or {"rows": 0}
        )["rows"],
        "that could not be read": results.count("rejects"),
    }
    told += [f"That leaves out {counted(n, 'row')} {why}." for why, n in left_out.items() if n]
    if not tally["drawn"]:
        told.append(f"{tally['why_none']} This report summarises the configurations instead.")
        return Answer(question, "caution", "There are none", told)
    if tally["pending"] or tally["sealed"]:
        told.append("A diagram that may lack a pending or sealed crash is marked as a draft.")
        return Answer(question, "caution", "Not yet: they are drafts", told)
    return Answer(question, "good", "Yes, for every crash that can be placed", told)


def sheet_answer(study: NarrativeStudy, results: Results) -> Answer:
    """Whether the reader disputes the sheet, and whether a person has settled that."""
    question = "Is the label sheet sound?"
    if not study.labelled:
        told = ["The study has no labels, so every configuration is the reader's or a reviewer's."]
        told += [one.message for one in results.findings("cases")]
        return Answer(question, "plain", "There are no labels", told)
    if not (audit := results.one("sheet_audit", call="configuration")):
        return Answer(question, "plain", "Not audited yet", ["The narratives have not been read."])
    share = percent(audit["disputed"] / max(audit["compared"], 1))
    pending = results.count("review_queue", reason="likely_label_error", status="pending")
    told = [
        f"The reader disputes {audit['disputed']:,} of {counted(audit['compared'], 'label')}. A "
        f"dispute can be either's mistake, so a person decides. Still to be decided: {pending:,}."
    ]
    told += [
        one.message
        for one in results.findings("cases")
        if one.code == "conflicting_labels"
        or (one.code == "sheet_disputed" and one.subject != "configuration")
    ]
    if study.weight:
        told[0] += " These figures describe the sample."
    if pending:
        return Answer(question, "caution", f"{share} of labels are disputed", told)
    if any(results.count("review_queue", reason=one, status="pending") for one in _OTHER_DISPUTES):
        return Answer(question, "caution", "Some entries are still disputed", told)
    if not audit["compared"]:
        return Answer(question, "caution", "No label could be checked", told)
    if not audit["disputed"]:
        return Answer(question, "good", "The reader disputes no label", told)
    return Answer(question, "good", "Every dispute has been decided", told)


def _reader_answer(study: NarrativeStudy, results: Results, experiment: str) -> Answer:
    question = "How good is the reader?"
    if not study.labelled:
        told = [
            "Without labels its accuracy cannot be measured. Check a sample on the review page."
        ]
        return Answer(question, "caution", "Not measured", told)
    general, part = model_answer(results, experiment), best_part(results, experiment)
    where = {"experiment": experiment, "part": part, "metric": "accuracy"}
    score, model = (
        results.one("scores", model="selected", **where),
        results.one("models", experiment=experiment),
    )
    if not (score and model and score["valid"]):
        return Answer(question, general.tone, general.headline, general.evidence)
    told = [
        f"That is against the sheet as it was given, and could be from {percent(score['low'])} to "
        f"{percent(score['high'])}{' by weight' * bool(score.get('weighted'))}. Always giving the "
        f"commonest answer scores {percent(score['baseline'])}.",
        f"It was scored on {counted(score['rows'], 'case')}: {part_name(score, model)}.",
    ]
    if (corrected := results.one("corrected_scores", **where)) and corrected["corrected"]:
        told.append(
            f"With {counted(corrected['corrected'], 'label')} corrected, its accuracy is "
            f"{figure(corrected)}. "
            "That flatters it, as mostly the labels that it disputes get a second look."
        )
    told += [f"{general.headline}."] * (general.tone == "bad")
    told += _flag_sentence(results, experiment, part)
    told += [one.message for one in results.findings("campaign")]
    return Answer(question, general.tone, f"{percent(score['value'])} agree with the sheet", told)


def _flag_sentence(results: Results, experiment: str, part: str) -> list[str]:
    given, corrected = (
        results.one(table, experiment=experiment, part=part)
        for table in ("review_flag", "corrected_review_flag")
    )
    if not (given and given["errors"]):
        return []
    told = (
        f"The review flag marks {given['flagged']:,} of these cases, and catches {given['caught']:,} "
        f"of its {counted(given['errors'], 'error')} against the sheet as given"
    )
    if corrected and corrected["corrected"]:
        told += (
            f" ({corrected['caught']:,} of {corrected['errors']:,} against the corrected labels)"
        )
    return [f"{told}."]
