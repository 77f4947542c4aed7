"""A narratives study's scores against the labels as reviewers have corrected them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pyarrow as pa

from roadproof.narratives.calls import CONFIGURATION
from roadproof.records.labels import Class, focus_of
from roadproof.sql import identifier, literal
from roadproof.study.narratives import NarrativeStudy
from roadproof.tables import table_of, with_constants
from warehouse.steps import Step
from warehouse.work import Work


def corrected_scores_step(
    study: NarrativeStudy, models: Mapping[str, Step], seal: Step, decisions: Step
) -> Step:
    """Correcting only what a model disputes flatters it, so both figures always stand together."""
    return Step(
        "corrected_scores",
        "publishing",
        "One row per score against the labels as reviewers corrected them, to read beside `scores`.",
        partial(_corrected, experiments=list(models), seed=study.seed),
        {f"{name}/model": model for name, model in models.items()}
        | {"records": seal.parents["records"], "seal": seal, "decisions": decisions},
    )


def _corrected(work: Work, experiments: list[str], seed: int) -> None:
    from roadproof.evaluation.judging import Judged
    from roadproof.metrics.scores import Score

    classes = work.rows(Class, "records.classes")
    names = [one.label for one in classes]
    query = (
        f"SELECT record_id, value FROM decisions.decisions WHERE call = {literal(CONFIGURATION)}"
    )
    decided = dict(work.con.execute(query).fetchall())
    tables = []
    for name in experiments:
        parts = {"validation": work.read(f"FROM {identifier(f'{name}/model')}.kept.predictions")}
        opening = {"validation": pa.scalar(None, pa.int64())}
        if "holdout_predictions" in work.published("seal"):
            last = f"""FROM seal.holdout_predictions WHERE experiment = {literal(name)}
                QUALIFY opening = max(opening) OVER () ORDER BY record_id"""
            if len(held := work.read(last)):
                parts["holdout"], opening["holdout"] = held, held["opening"][0]
        for part, made in parts.items():
            judged = Judged.from_table(made, names, focus_of(classes))
            y = judged.y.copy()
            for at, record in enumerate(made["record_id"].to_pylist()):
                y[at] = names.index(decided[record]) if decided.get(record) in names else y[at]
            scores = table_of(Score, replace(judged, y=y).scores(seed))
            about = {"opening": opening[part], "corrected": int((y != judged.y).sum())}
            tables.append(with_constants(scores, experiment=name, part=part, **about))
    work.write("corrected_scores", pa.concat_tables(tables))
