"""The verdict on a table study's label, and on the columns that give it away."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from roadproof.findings import Finding
from roadproof.report.answers import Answer
from roadproof.report.results import Results
from roadproof.study.table import TableStudy
from roadproof.words import listed

_QUESTION = "Is the label sound?"
_AUDITS = ("leaks", "reporter", "missingness", "duplicates", "drift")
_FAULTS = {
    "label_tracks_feed": "it depends on who reported the crash",
    "label_scale_change": "its scale changes over time",
    "conflicting_labels": "some records appear twice with different labels",
    "label_drift": "the classes' shares shift over time",
    "blank_tracks_label": "it is tied to which fields were left blank",
}
_GRAVE = {"label_tracks_feed", "label_scale_change"}


@dataclass(frozen=True)
class Span:
    """The days that one feed's development records cover."""

    feed: str | None
    first_day: datetime.date | None
    last_day: datetime.date | None


def leaks(results: Results) -> list[Finding]:
    """The leaks that bar a column from being a feature."""
    return [one for one in results.findings("leaks") if one.severity == "blocking"]


def blockers(study: TableStudy, results: Results, experiment: str) -> list[Finding]:
    """The leaks that stop this experiment's training."""
    barred = set(study.experiments[experiment].fields()) - set(study.accepted_leaks)
    return [one for one in leaks(results) if one.subject in barred]


def label_answer(study: TableStudy, results: Results, spans: Sequence[Span]) -> Answer:
    """The reporter audit reads excluded records too, so a fault that it finds may lie outside the
    records that models learn from."""
    if not all(name in results.steps for name in _AUDITS):
        return Answer(_QUESTION, "plain", "Not audited yet", ["The audits have not all been run."])
    codes = {one.code for one in results.findings(*_AUDITS) if one.severity != "note"}
    avoided = codes & _avoided(results, spans)
    live = [code for code in _FAULTS if code in codes - avoided]
    told = []
    if live:
        told.append(f"The audits found that {listed(_FAULTS[code] for code in live)}.")
    if avoided:
        told.append(
            f"In the whole file {listed(_FAULTS[code] for code in _FAULTS if code in avoided)}. "
            "The records that this study learns from avoid that."
        )
    if not told:
        told.append("The audits found no fault in how the label was recorded.")
    gaps = uncompared(study, results)
    told += [f"{why}, so {what} were not compared." for what, why in gaps.items()]
    told = [" ".join(told), *_about_leaks(study, results)]
    if _GRAVE & set(live):
        return Answer(_QUESTION, "bad", "No, it is not recorded consistently", told)
    if live:
        return Answer(_QUESTION, "caution", "With reservations", told)
    return Answer(
        _QUESTION, "good", "In the records used, yes" if avoided else "No fault found", told
    )


def uncompared(study: TableStudy, results: Results) -> dict[str, str]:
    """Of `agencies` and `periods`, those that the reporter audit could not compare, with why."""
    feeds = {row["feed"] for row in results.rows("label_by_feed")}
    windows = results.rows("feed_windows")
    months = {f"{row[end]:%Y-%m}" for row in windows for end in ("first_day", "last_day")}
    why = {}
    if not study.feed:
        why["agencies"] = "The study has no column for who reported each crash"
    elif len(feeds) == 1:
        why["agencies"] = f"Every unsealed record has the same {study.feed}"
    if not study.date:
        why["periods"] = "The study names no date"
    elif len(months) == 1:
        why["periods"] = "The unsealed records all fall in one month"
    return why


def _avoided(results: Results, spans: Sequence[Span]) -> set[str]:
    changes = [row for row in results.rows("feed_windows") if row["change"]]
    straddles = any(
        span.first_day < row["first_day"] <= span.last_day
        for row in changes
        for span in spans
        if span.first_day and span.last_day and span.feed in (None, row["feed"])
    )
    avoided = {
        "label_tracks_feed": len(spans) == 1,
        "label_scale_change": changes and not straddles,
    }
    return {code for code, is_avoided in avoided.items() if is_avoided}


def _about_leaks(study: TableStudy, results: Results) -> list[str]:
    found = results.findings("leaks")
    leaking = list(dict.fromkeys(one.subject for one in found if one.code.endswith("_leak")))
    if not leaking:
        return []
    features = {name for one in study.experiments.values() for name in one.fields()}
    used = [name for name in leaking if name in features]
    use = f"The study lists {listed(used)} among its features." if used else "No model uses them."
    return [f"Columns that give the label away: {listed(leaking)}. {use}"]
