"""A narratives study's scores against the labels as reviewers have corrected them."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from assets.rescoring import prediction_queries, rescoring_parents
from roadproof.narratives.calls import CONFIGURATION
from roadproof.narratives.screening import Confusion, recurring_confusions
from roadproof.records.labels import Class, focus_of
from roadproof.scope import Scope
from roadproof.sql import literal
from roadproof.study.narratives import NarrativeStudy
from roadproof.tables import table_of, with_constants
from warehouse.steps import Step
from warehouse.work import Work

_RESCORED = ("scores", "class_scores", "confusion", "review_flag", "recurring_confusions")


def corrected_scores_step(
    study: NarrativeStudy, models: Mapping[str, Step], final_scores: Step, decisions: Step
) -> Step:
    """Correcting only what a model disputes flatters it, so both figures always stand together."""
    return Step(
        "corrected_scores",
        "publishing",
        "One row per score against the labels as reviewers corrected them. Each of its tables is to "
        "be read beside the one of the same name without `corrected_`.",
        partial(_corrected, experiments=list(models), seed=study.seed),
        rescoring_parents(models, final_scores, decisions),
    )


def _corrected(work: Work, experiments: list[str], seed: int) -> None:
    from roadproof.evaluation.judging import Judged

    classes = work.rows(Class, "records.classes")
    names = [one.label for one in classes]
    query = f"""SELECT record_id, value FROM decisions.decisions
        WHERE call = {literal(CONFIGURATION)} AND value IN ({", ".join(map(literal, names))})"""
    decided = dict(work.con.execute(query).fetchall())
    stacks: dict[str, list[pa.Table]] = {kind: [] for kind in _RESCORED}
    for name in experiments:
        for part, query in prediction_queries(work, name).items():
            if not len(made := work.read(query)):
                continue
            given = made["label"].to_pylist()
            labels = list(map(decided.get, made["record_id"].to_pylist(), given))
            made = made.drop_columns("label").append_column("label", pa.array(labels))
            judged = Judged.from_table(made, names, focus_of(classes))
            tables = judged.tables(seed, detailed=True)
            tables["recurring_confusions"] = with_constants(
                table_of(Confusion, recurring_confusions(made)),
                **Scope.sample(judged.weight).columns,
            )
            about = {"experiment": name, "part": part, "opening": made["opening"][0]}
            about["corrected"] = sum(was != now for was, now in zip(given, labels, strict=True))
            for kind, stack in stacks.items():
                stack.append(with_constants(tables[kind], **about))
    work.write_all({f"corrected_{k}": pa.concat_tables(stack) for k, stack in stacks.items()})
