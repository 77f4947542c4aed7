"""Scoring the records that no model has learnt from: later, provisional and unlabelled ones."""

from functools import partial

import pyarrow as pa

from assets.review import doubt_abstentions
from roadproof.records.labels import DEVELOPMENT
from roadproof.records.population import Population
from roadproof.sql import count, identifier, literal
from roadproof.study.table import TableStudy
from roadproof.tables import table_of
from warehouse import promotions
from warehouse.steps import Step
from warehouse.work import Work

# Enough development records to know each field's distribution to half a percent.
_COMPARED = 50_000
_UNLEARNT = f"(part IN ('later', 'provisional') OR {DEVELOPMENT} AND label IS NULL)"


def later_step(study: TableStudy, name: str, records: Step, model: Step, in_use: Step) -> Step:
    """It needs no label, so it scores records as they come."""
    return Step(
        f"{name}/later_predictions",
        "exports",
        "One row per later, provisional or unlabelled record, scored by the promoted model or else "
        "the current one, with a check that new records resemble those it was trained on.",
        partial(_later, experiment=name, population=Population.of(study, name)),
        {"records": records, "model": model, "in_use": in_use},
        modules=model.modules,
        claims={"later_drift": "later_records_resemble_training"},
        lineage={"record_id": {"records": ["record_id"]}},
    )


def _later(work: Work, experiment: str, population: Population) -> None:
    from roadproof.evaluation import scoring
    from roadproof.models.model import Model

    files, promoted = work.files("model"), _promoted(work, experiment)
    current = not promoted or promoted.files() == files
    model = Model.from_files(promoted.files() if promoted else files)
    # A promoted model that no longer fits the study predicts nothing, and `in_use` says why.
    stored = promoted and any(t.name == "predictions" for t in work.parents["in_use"].tables)
    population = promoted.usage().population if promoted and stored else population
    chosen = f"""SELECT record_id, {", ".join(map(identifier, population.fields))}
        FROM records.records WHERE {population.condition()}"""
    if stored:
        scored = work.read("FROM in_use.kept.predictions")
        new = "record_id IN (SELECT record_id FROM in_use.kept.predictions)"
    else:
        model = Model.from_files(files) if promoted else model
        rows = work.read(f"{chosen} AND {_UNLEARNT} AND {not promoted} ORDER BY ALL")
        scored = scoring.predictions(model, rows["record_id"], rows)
        new = f"part = 'later' AND {not promoted}"
    for column, value in (("model", "promoted" if promoted else "current"), ("current", current)):
        scored = scored.append_column(column, pa.repeat(value, len(scored)))
    work.write("later_predictions", scored, experiment=experiment)
    work.notes["model"] = f"Scored by {promoted.name if promoted else 'the current model'}."
    found = []
    if len(later := work.read(f"{chosen} AND {new} AND part <> 'provisional' ORDER BY ALL")):
        known = work.read(
            f"""{chosen} AND {DEVELOPMENT} AND NOT ({new})
            ORDER BY md5(record_id), COLUMNS(*) LIMIT {_COMPARED}"""
        )
        compared = (
            rows.drop_columns("record_id").append_column(
                scoring.PREDICTION, pa.array(model.predict(rows).proba[:, model.focus])
            )
            for rows in (known, later)
        )
        found = list(scoring.departures(*compared)) if len(known) else []
    work.write("later_drift", table_of(scoring.Departure, found), experiment=experiment)
    work.report(scoring.drift_findings(found), experiment=experiment)
    doubt_abstentions(work, "later_predictions")


def _promoted(work: Work, experiment: str) -> promotions.Promotion | None:
    """The promotion that the parent `in_use` found in force, if it is this experiment's."""
    ours = f"in_use.promotions WHERE in_use AND experiment = {literal(experiment)}"
    if "promotions" not in work.published("in_use") or not count(work.con, ours):
        return None
    [(number,)] = work.con.execute(f"SELECT promotion FROM {ours}").fetchall()
    return promotions.promotions(work.ledger)[number - 1]
