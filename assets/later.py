"""Scoring the records that arrive after the holdout period."""

from functools import partial

from assets.review import doubt_abstentions
from roadproof.records.labels import DEVELOPMENT
from roadproof.records.population import Population
from roadproof.sql import identifier
from roadproof.study.table import TableStudy
from roadproof.tables import table_of
from warehouse.steps import Step
from warehouse.work import Work

# Enough development records to know each field's distribution to half a percent.
_COMPARED = 50_000


def later_step(study: TableStudy, name: str, records: Step, model: Step) -> Step:
    """It needs no label, so it scores records as they come."""
    return Step(
        f"{name}/later_predictions",
        "exports",
        "One row per record dated after the holdout period, scored by the current model, with a "
        "check that such records resemble those it was trained on.",
        partial(_later, experiment=name, population=Population.of(study, name)),
        {"records": records, "model": model},
        modules=model.modules,
        claims={"later_drift": "later_records_resemble_training"},
        lineage={"record_id": {"records": ["record_id"]}},
    )


def _later(work: Work, experiment: str, population: Population) -> None:
    from roadproof.evaluation import scoring
    from roadproof.models.model import Model

    model = Model.from_files(work.files("model"))
    chosen = f"""SELECT record_id, {", ".join(map(identifier, population.fields))}
        FROM records.records WHERE {population.condition()}"""
    later = work.read(f"{chosen} AND part = 'later' ORDER BY ALL")
    scored = scoring.predictions(model, later["record_id"], later)
    work.write("later_predictions", scored, experiment=experiment)
    found = []
    if len(later):
        sample = f"{chosen} AND {DEVELOPMENT} ORDER BY md5(record_id), COLUMNS(*) LIMIT {_COMPARED}"
        known, focus = work.read(sample), f"p_{model.classes[model.focus]}"
        usual = scoring.predictions(model, known["record_id"], known)
        compared = (
            rows.drop_columns("record_id").append_column(scoring.PREDICTION, made[focus])
            for rows, made in ((known, usual), (later, scored))
        )
        found = list(scoring.departures(*compared))
    work.write("later_drift", table_of(scoring.Departure, found), experiment=experiment)
    work.report(scoring.drift_findings(found), experiment=experiment)
    doubt_abstentions(work, "later_predictions")
