"""The LightGBM search against a plain 25-trial Optuna loop, on the same inputs and folds.

Needs ROADPROOF_REAL_DATA. No record of the PRF or US Accidents holdout periods is used.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import lightgbm as lgb
import numpy as np
import optuna
import pyarrow as pa

from benchmarks.timing import Comparison, timed
from roadproof.examples import Examples
from roadproof.extracts.load import load
from roadproof.extracts.locate import locate
from roadproof.metrics.scores import point_score
from roadproof.models.family import both_classes, family_named
from roadproof.models.features import fold_designs
from roadproof.models.folds import partition
from roadproof.models.search import merit, search_family
from roadproof.models.settings import Modelling, primary_metric
from roadproof.sql import connect, identifier
from roadproof.study.loading import parse_study

SEED = 0


@dataclass(frozen=True)
class Task:
    """A preset's first experiment. The rest are SQL; the highest `label` is the focus class."""

    preset: str
    files: str
    label: str
    where: str = "true"
    time: str | None = None
    validation: str = "false"


TASKS = (
    Task(
        "prf",
        "prf/*.zip",
        "mortos > 0",
        "data_inversa < '2021-07-01'",
        "data_inversa",
        "data_inversa >= '2021-04-01'",
    ),
    Task(
        "us-accidents",
        "us_accidents/sample_2023_edition.csv",
        "Severity = '4'",
        "Source = 'Source1' AND Start_Time >= '2021-01-01' AND Start_Time < '2022-10-01'",
        "Start_Time",
        "Start_Time >= '2022-04-01'",
    ),
    Task(
        "saaq",
        "saaq/*.csv",
        "CASE GRAVITE WHEN 'Léger' THEN 1 WHEN 'Mortel ou grave' THEN 2 ELSE 0 END",
    ),
)


def examples_of(task: Task, folder: Path) -> tuple[Examples, Modelling]:
    """The task's records under the preset's columns, features and model settings."""
    study = parse_study(f"preset: {task.preset}\nsource: {{files: ['{task.files}']}}")
    experiment = next(iter(study.experiments.values()))
    with connect() as con, tempfile.TemporaryDirectory() as scratch:
        files = locate(study.source, folder, Path(scratch))
        load(con, files, study.source, study.columns, scratch=Path(scratch))
        table = con.sql(
            f"""SELECT {", ".join(map(identifier, experiment.fields()))},
                ({task.label})::BIGINT AS label, ({task.time or "NULL"})::TIMESTAMP AS moment,
                {task.validation} AS validation
            FROM extracted WHERE {task.where} ORDER BY source_file, source_line"""
        ).to_arrow_table()
    y, moment, validation = (table[name].to_numpy() for name in ("label", "moment", "validation"))
    units = moment.astype("datetime64[D]") if task.time else np.arange(len(y))
    examples = Examples(
        record_id=pa.array(np.arange(len(y)).astype(str)),
        fields=table.select(experiment.fields()),
        y=y,
        classes=tuple(map(str, range(y.max() + 1))),
        focus=int(y.max()),
        cluster=np.unique(units, return_inverse=True)[1],
        validation=validation,
        time=moment if task.time else None,
    )
    return examples, experiment.models


def plain_loop(examples: Examples, modelling: Modelling) -> float:
    """The best merit of 25 TPE trials, each of which bins the data and runs every fold in full."""
    metric = primary_metric(modelling, len(examples.classes))
    folds = [
        fold_designs(examples, fold.train, fold.scored, modelling.derived, SEED)
        for fold in partition(examples, modelling, SEED).folds
    ]
    y = np.concatenate([scored.y for _, scored in folds])
    threads = family_named("lightgbm")(folds[0][0]).threads

    def objective(trial: optuna.Trial) -> float:
        model = lgb.LGBMClassifier(
            n_estimators=trial.suggest_int("n_estimators", 50, 400),
            learning_rate=trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            num_leaves=trial.suggest_int("num_leaves", 8, 128, log=True),
            min_child_samples=trial.suggest_int("min_child_samples", 5, 200, log=True),
            colsample_bytree=trial.suggest_float("colsample_bytree", 0.3, 1),
            reg_lambda=trial.suggest_float("reg_lambda", 0.01, 100, log=True),
            n_jobs=threads,
            verbose=-1,
        )
        pieces = [
            model.fit(train.x, train.y, categorical_feature=train.categorical).booster_.predict(
                scored.x
            )
            for train, scored in folds
        ]
        proba = both_classes(np.concatenate(pieces))
        return merit(metric, point_score(metric, y, proba, examples.focus))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=SEED))
    study.optimize(objective, n_trials=25)
    return study.best_value


def compare(task: Task, folder: Path) -> Iterator[Comparison | str]:
    examples, modelling = examples_of(task, folder)
    peer_seconds, target = timed(partial(plain_loop, examples, modelling))
    start, finished = time.perf_counter(), []
    searching = partial(search_family, examples, "lightgbm", modelling, SEED)
    took, search = timed(
        partial(searching, progress=lambda _: finished.append(time.perf_counter() - start))
    )
    peer = f"plain loop ({abs(target):.4f})"
    whole = f"{task.preset}, 25 trials ({search.metric} {search.best.value:.4f})"
    yield Comparison(whole, took, peer, peer_seconds)
    for trial, seconds in zip(search.trials, finished, strict=True):
        if trial.merit >= target:
            reached = f"{task.preset}, reaching the plain loop's score (trial {trial.number})"
            yield Comparison(reached, seconds, peer, peer_seconds)
            return
    yield f"{task.preset}: the search did not reach the plain loop's score"


def run() -> Iterator[Comparison | str]:
    folder = os.environ.get("ROADPROOF_REAL_DATA")
    if not folder:
        yield "skipped: set ROADPROOF_REAL_DATA to the folder of real extracts"
        return
    for task in TASKS:
        yield from compare(task, Path(folder))
