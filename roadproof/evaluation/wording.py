"""How scores, and users' text, are put into words wherever they are shown."""

import re
from collections.abc import Mapping
from typing import Any

_BASELINES = {"accuracy": "majority rule", "average_precision": "base rate"}
_METRICS = {
    "mcc": "Matthews correlation",
    "macro_f1": "macro F1",
    "weighted_f1": "weighted F1",
    "brier": "Brier score",
    "ece": "calibration error",
    "ece_equal_mass": "calibration error in equal groups",
    "roc_auc": "ROC-AUC",
}
_MEANINGS = {
    "accuracy": "the share of records answered rightly",
    "balanced_accuracy": "the share of each outcome's records that are found, averaged over outcomes",
    "macro_f1": "how fully and how rightly each outcome is named, with rare ones counting equally",
    "weighted_f1": "how fully and how rightly each outcome is named, with common ones counting more",
    "mcc": "the agreement of answers with outcomes, where 0 is chance and 1 is perfect",
    "log_loss": "the error of the probabilities",
    "brier": "the squared error of the probabilities",
    "ece": "the mean gap between predicted chances and observed rates",
    "ece_equal_mass": "the mean gap between predicted chances and observed rates, in groups of one size",
    "roc_auc": "how often a record that is “{focus}” ranks above one that is not, where 0.5 is chance",
    "average_precision": "the share of flagged records that are “{focus}”, averaged over cut-offs",
}
_FAMILIES = {"prior": "class shares", "logistic": "logistic regression"}
_FAMILIES |= {name.lower(): name for name in ("LightGBM", "XGBoost", "CatBoost", "MLP", "TabM")}


def metric_name(metric: str) -> str:
    """A metric as a sentence names it."""
    return _METRICS.get(metric, metric.replace("_", " "))


def metric_meaning(metric: str, focus: str) -> str:
    """What a metric measures, for a reader who has not met it."""
    return _MEANINGS[metric].format(focus=focus)


def family_name(family: str) -> str:
    """A model family as a sentence names it."""
    return _FAMILIES.get(family, family.replace("_", " "))


def figure(score: Mapping[str, Any]) -> str:
    """A row of `scores` with its interval and baseline. An invalid one gives its reason instead."""
    if not score["valid"]:
        return f"not quoted: {score['reason']}"
    against = _BASELINES.get(score["metric"])
    baseline = f"; {against} {score['baseline']:.3f}" if against else ""
    weighted = "; weighted" if score.get("weighted") else ""
    return f"{score['value']:.3f} ({score['low']:.3f} to {score['high']:.3f}){baseline}{weighted}"


def inert_markdown(text: str) -> str:
    """One line that Markdown shows as it is written."""
    return re.sub(r"([\\`*\[\]<>|~!&#$]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
