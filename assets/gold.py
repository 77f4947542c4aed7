"""The gold set of a routes study: anchors that a person has labelled on the review page."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.resources import files

import pyarrow as pa

from assets.rescoring import prediction_queries, rescoring_parents
from roadproof.records.labels import Class, focus_of
from roadproof.sql import literal
from roadproof.study.routes import RouteStudy
from roadproof.tables import table_of, with_constants
from warehouse.decisions import LABEL
from warehouse.steps import Step
from warehouse.work import Work

SAMPLE = "gold_sample"
SAMPLE_ROWS = 200


def gold_step(
    study: RouteStudy, models: Mapping[str, Step], final_scores: Step, decisions: Step
) -> Step:
    """No model follows it, so a person's label never trains one or changes the other scores."""
    return Step(
        "gold",
        "publishing",
        "One row per score against the labels that people entered, apart from the scores against "
        "GPS labels. It queues a random sample of anchors to be labelled.",
        partial(_gold, experiments=list(models), seed=study.seed, resamples=study.resamples),
        rescoring_parents(models, final_scores, decisions),
    )


def _gold(work: Work, experiments: list[str], seed: int, resamples: int) -> None:
    unfitted = [
        f"SELECT {literal(part)} AS part, * FROM ({made})"
        for name in experiments
        for part, made in prediction_queries(work, name).items()
    ]
    query = files(__package__).joinpath("gold.sql").read_text(encoding="utf-8")
    stacked = " UNION ALL BY NAME ".join(unfitted)
    work.con.execute(
        query.format(unfitted=stacked, reason=SAMPLE, seed=seed, rows=SAMPLE_ROWS, call=LABEL)
    )
    _score(work, seed, resamples)


def _score(work: Work, seed: int, resamples: int) -> None:
    from roadproof.evaluation.judging import Judged
    from roadproof.metrics.scores import Score

    classes, tables = work.rows(Class, "records.classes"), []
    sets = {"sample": "sampled", "all": "true"}
    for name, among in sets.items():
        chosen = f"FROM gold WHERE {among} AND (experiment, part) = ($experiment, $part)"
        for key in work.read(
            f"SELECT DISTINCT experiment, part FROM gold WHERE {among} ORDER BY ALL"
        ).to_pylist():
            rows = work.con.sql(f"SELECT *, gold AS label {chosen}", params=key).to_arrow_table()
            judged = Judged.from_table(rows, [one.label for one in classes], focus_of(classes))
            scores = table_of(Score, replace(judged, resamples=resamples).scores(seed))
            agreed = pa.compute.sum(pa.compute.equal(rows["gold"], rows["gps_label"])).as_py()
            tables.append(with_constants(scores, **key, gold_set=name, gps_agrees=agreed))
    if tables:
        work.write("gold_scores", pa.concat_tables(tables))
