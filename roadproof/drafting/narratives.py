"""Drafting a narratives study."""

import re

from roadproof.drafting.bench import Bench
from roadproof.drafting.draft import Draft
from roadproof.drafting.outcomes import class_sizes
from roadproof.drafting.survey import Survey
from roadproof.errors import RoadproofError
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from roadproof.narratives.spelling import spellings
from roadproof.sql import identifier
from roadproof.study.columns import Column
from roadproof.words import listed

_MOST_SEALED = 300
_SEALED_SHARE = 0.25
_SHORTEST_NARRATIVE = 30  # characters, on average
# Each of these keys is proposed for the first column whose name matches.
_NAMED = {
    "location": re.compile(r"location|intersection|address", re.IGNORECASE),
    "severity": re.compile(r"severity", re.IGNORECASE),
    "light": re.compile(r"^light(ing)?([ _]cond\w*)?$", re.IGNORECASE),
}
_CALL = re.compile(r"(iv|ov|cv|v\d)[ _](direction|movement|impact)", re.IGNORECASE)
_PERSON = re.compile(r"(?:bi)?(pedestrian|cyclist)([ _]involved)?", re.IGNORECASE)


def from_text(bench: Bench, text: str, target: str | None) -> Draft:
    """A study of the narratives in one column, with the sheet's labels in another, if it has any."""
    survey = Survey.of(bench)
    text, outcome = survey.find(text), target and survey.find(target)
    if text == outcome:
        raise RoadproofError(f"--text and --target both name {text}. Name two columns.")
    draft = Draft({"kind": "narratives", "source": bench.source_keys(), "text": text}, "narratives")
    if (length := survey.proposals[text].mean_length) < _SHORTEST_NARRATIVE:
        told = f"{text} is the narrative, though it has only {length:.0f} characters on average."
        draft.remark(("text",), told, confirm=True)
    columns = {text: Column()} | ({outcome: Column(type="category")} if outcome else {})
    survey.propose_keys(draft, list(columns))
    columns |= {n: survey.proposals[n].column for k in ("id", "date") if (n := draft.keys.get(k))}
    _propose_extras(survey, draft, columns)
    survey.declare(bench, draft, columns)
    draft.keys["split"] = {"strategy": "none"}
    if outcome:
        count = max(1, min(_MOST_SEALED, int(_SEALED_SHARE * survey.rows)))
        draft.keys |= {
            "target": {"column": outcome},
            "split": {"strategy": "count", "holdout": count},
        }
        draft.keys["campaign"] = {"target": 0.92, "max_gap": 0.05, "confirms": 2}
        told = (
            "`target` is the accuracy to aim for on the sealed cases. If their score and your tuning "
            "score are more than `max_gap` apart at `confirms` openings in a row, no further opening "
            "is allowed. The first build fixes all three."
        )
        draft.remark(("campaign",), told, confirm=True)
    draft.keys["experiments"] = {"main": {"reader": "local"}}
    told = "Nothing leaves this machine. `claude` sends masked narratives to Anthropic, at a cost."
    draft.remark(("experiments", "main", "reader"), told)
    bench.settle_split(draft)
    if outcome:
        _settle_classes(bench, draft, outcome)
    return draft


def _propose_extras(survey: Survey, draft: Draft, columns: dict[str, Column]) -> None:
    free = [name for name in survey.proposals if name not in columns]
    for key, pattern in _NAMED.items():
        if not (name := next(filter(pattern.search, free), None)):
            continue
        columns[name] = Column(type="text" if key == "location" else "category")
        if key == "light":
            sql = f"regexp_matches({identifier(name)}, 'dark|night', 'i')"
            key, name = "night", "in_the_dark"
            columns[name] = Column(type="boolean", sql=sql)
        draft.keys[key] = name
        draft.remark((key,), f"The diagrams take each crash's {key} from {name}.", confirm=True)
    for name in free:
        if found := _CALL.fullmatch(name):
            call = f"{found[1].upper()}.{found[2].lower()}"
        elif found := _PERSON.fullmatch(name):
            call = found[1].lower()
        else:
            continue
        columns[name] = Column(type="category")
        draft.keys.setdefault("sheet", {})[call] = name
    if "sheet" in draft.keys:
        told = "These columns are checked against what each narrative says."
        draft.remark(("sheet",), told, confirm=True, showing=draft.keys["sheet"].values())


def _settle_classes(bench: Bench, draft: Draft, outcome: str) -> None:
    usual = {word: name for name in DEFAULT_CONFIGURATIONS for word in spellings(name)}
    classes: dict[str, list[str]] = {}
    for label in class_sizes(bench, draft, outcome):
        classes.setdefault(usual.get(label.lower(), label), []).append(label)
    # With the usual classes alone, none is listed: a sealed case or a reviewer may need any of them.
    if own := [name for name in classes if name not in DEFAULT_CONFIGURATIONS]:
        draft.keys["target"]["classes"] = {
            name: [*dict.fromkeys([*written, *spellings(name)])] if name not in own else written
            for name, written in classes.items()
        }
        told = (
            f"No rule or symbol is known for {listed(map(repr, own), 'or', most=None)}, so the "
            "reader learns from your labels alone. If one is a usual class "
            f"({', '.join(DEFAULT_CONFIGURATIONS)}), give it that name; else describe it under "
            "`configurations`."
        )
        draft.remark(("target", "classes"), told, confirm=True)
