"""The names of the metrics, as study files and the `scores` table spell them."""

from typing import Literal, get_args

Metric = Literal[
    "mcc",
    "balanced_accuracy",
    "macro_f1",
    "weighted_f1",
    "accuracy",
    "log_loss",
    "brier",
    "ece",
    "ece_equal_mass",
    "roc_auc",
    "average_precision",
]

METRICS: tuple[Metric, ...] = get_args(Metric)
RANKING: frozenset[Metric] = frozenset({"roc_auc", "average_precision"})
CALIBRATION: frozenset[Metric] = frozenset({"ece", "ece_equal_mass"})
LOWER_IS_BETTER: frozenset[Metric] = frozenset({"log_loss", "brier", *CALIBRATION})
