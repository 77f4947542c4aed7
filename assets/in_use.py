"""The promoted model at work: its predictions, stored once, and their scores as labels arrive."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from assets.split import members_of
from roadproof.evaluation.usage import definitions, outcome_of
from roadproof.findings import Finding
from roadproof.records.labels import Class
from roadproof.records.population import to_examples
from roadproof.scope import Scope
from roadproof.sql import identifier, literal
from roadproof.study.schema import Study
from roadproof.study.splits import group_of
from roadproof.tables import rows_of, table_of, with_constants
from warehouse import promotions
from warehouse.promotions import Promotion
from warehouse.steps import Loader, Step
from warehouse.work import Work

IN_USE = "in_use"
SETTLED = "part IN ('train', 'validation', 'later')"


@dataclass(frozen=True)
class _Today:
    """The study as it stands."""

    definitions: dict[str, str]
    outcome: str
    grouped: bool
    loaders: dict[str, Loader]
    whole: str | None
    """The column whose groups are new only as a whole, as a route is with its copies."""


@dataclass(frozen=True)
class _Promoted:
    promotion: int
    in_use: bool
    experiment: str
    round: int
    opening: int
    at: datetime.datetime
    by: str
    reason: str


def in_use_step(study: Study, records: Step, models: Mapping[str, Step]) -> Step:
    """No model is among its parents, so retraining changes nothing here."""
    loaders = {name: model.load for name, model in models.items() if model.load}
    whole = study.copies()
    today = _Today(
        definitions(study), outcome_of(study), bool(group_of(study.split)), loaders, whole
    )
    return Step(
        IN_USE,
        "exports",
        "One row per promotion. The promoted model's prediction for each new record, kept as it was "
        "first made, and its score by month. It is empty until a person promotes a model.",
        partial(_in_use, today=today),
        {"records": records, "split": records.parents["split"]},
        watches=lambda ledger: ledger.head(*promotions.EVENTS),
        claims={
            "model_degraded": "promoted_model_holds_up",
            "promoted_model_unusable": "promoted_model_fits_the_study",
        },
    )


def _in_use(work: Work, today: _Today) -> None:
    every, promoted = promotions.promotions(work.ledger), promotions.in_use(work.ledger)
    work.notes["model"] = f"Scoring uses {promoted.name if promoted else 'the current model'}."
    if every:
        listed = (_Promoted(n, one == promoted, **one.facts()) for n, one in enumerate(every, 1))
        work.write("promotions", table_of(_Promoted, listed))
    work.report(_watch(work, promoted, today) if promoted else ())
    # Sealing a record again, or withdrawing it, hides its prediction too.
    stored = {one.stored(): n for n, one in enumerate(every, 1)}
    if queries := [f"SELECT {n} AS promotion, * FROM {rows}" for rows, n in stored.items() if rows]:
        work.con.execute(
            f"""CREATE TABLE promoted_predictions AS FROM ({" UNION ALL BY NAME ".join(queries)})
            SEMI JOIN records.records USING (record_id) ORDER BY promotion, record_id"""
        )


def _watch(work: Work, promoted: Promotion, today: _Today) -> Iterator[Finding]:
    usage, classes = promoted.usage(), work.rows(Class, "records.classes")
    cause, task = usage.cannot_predict(today.definitions), "predict"
    if not cause:
        familiar = promoted.familiar(members_of(work), by_unit=not today.grouped)
        if today.whole:
            familiar = f"""(SELECT record_id FROM records.records WHERE {today.whole} IN (
                SELECT {today.whole} FROM records.records SEMI JOIN {familiar} USING (record_id)))"""
        work.con.execute(
            f"""CREATE TEMP TABLE fresh AS FROM records.records ANTI JOIN {familiar} USING (record_id)
            WHERE ({SETTLED} OR part = 'provisional') AND {usage.population.condition()}"""
        )
        _predict(work, promoted, today)
        cause, task = usage.cannot_score(today.definitions, today.outcome, classes), "be scored"
    if cause:
        yield Finding(
            "promoted_model_unusable",
            "warning",
            promoted.experiment,
            f"As the study stands, {promoted.name} cannot {task}: {cause}.",
            "Put that back in the study file, promote another model, or go back to the current one "
            "with `roadproof promote NAME --retire`.",
        )
    elif stored := promoted.stored():
        yield from _score(work, promoted, stored)


def _predict(work: Work, promoted: Promotion, today: _Today) -> None:
    """Store a prediction for each record of `fresh` that has none, and keep those that it has."""
    fields = ", ".join(map(identifier, promoted.usage().population.fields))
    stored = promoted.stored()
    done = f"ANTI JOIN {stored} USING (record_id)" if stored else ""
    rows = work.read(
        f"""SELECT record_id, label, {fields} FROM fresh {done} QUALIFY row_number()
            OVER (PARTITION BY record_id ORDER BY source_file DESC, source_line DESC) = 1
        ORDER BY record_id"""
    )
    if len(rows):
        from roadproof.evaluation.scoring import predictions

        work.progress(f"Predicting {len(rows):,} new records")
        made = predictions(promoted.load(today.loaders, work.progress), rows["record_id"], rows)
        made = made.append_column("had_label", rows["label"].is_valid())
        day = pa.repeat(datetime.datetime.now(datetime.UTC).date(), len(made))
        promoted.store(made.append_column("predicted_on", day))
    if stored := promoted.stored():
        work.con.execute(
            f"""CREATE TABLE kept.predictions AS SELECT * EXCLUDE (had_label, predicted_on)
            FROM {stored} SEMI JOIN fresh USING (record_id) ORDER BY record_id"""
        )


def _score(work: Work, promoted: Promotion, stored: str) -> Iterator[Finding]:
    from roadproof.evaluation import monitoring
    from roadproof.evaluation.judging import Judged
    from roadproof.metrics.scores import Score

    usage, contract = promoted.usage(), promoted.opening.contract
    model = contract.models[promoted.experiment]
    known = f"(FROM fresh WHERE {SETTLED} AND label IN ({', '.join(map(literal, model.classes))}))"
    rows = work.read(
        f"""SELECT *, strftime(coalesce(time, predicted_on), '%Y-%m') AS month
        FROM ({usage.population.query(known)}) JOIN {stored} USING (record_id)
        WHERE time IS NOT NULL OR {not usage.population.date} ORDER BY ALL"""
    )
    if not len(rows):
        return
    groups = pa.array(to_examples(rows, usage.classes).cluster)
    judged = Judged.from_table(rows.append_column("group", groups), model.classes, model.focus)
    scores = promoted.opening.tables(work.ledger, promoted.experiment)["scores"]
    shipped = rows_of(Score, scores.filter(pa.compute.field("model") == "selected"))
    holdout = next(one for one in shipped if one.metric == model.primary_metric)
    months = rows["month"].to_numpy().astype(str)
    found = monitoring.checkups(judged, months, holdout, contract.seed)
    table = table_of(Score, [one.score for one in found])
    for name, kind in (("degraded", pa.bool_()), ("pooled", pa.bool_()), ("period", pa.string())):
        table = table.add_column(0, name, pa.array([getattr(one, name) for one in found], kind))
    work.write("promoted_scores", with_constants(table, holdout=holdout.value))
    scope = Scope.population(judged.weight)
    work.plot("scores by month", scope.plot(monitoring.plot_checkups(found, holdout)))
    yield from scope.findings(monitoring.alarms(found, holdout))
