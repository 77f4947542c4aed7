"""From files to the unsealed records, and to each experiment's examples."""

import json
from dataclasses import asdict
from functools import partial

from assets.raw import raw_step
from assets.split import placed_rows, split_step
from roadproof.errors import RoadproofError
from roadproof.examples import Examples
from roadproof.findings import Finding
from roadproof.records import coordinates, labels, quality
from roadproof.records.derivation import Derivation, explaining
from roadproof.records.population import Population, to_examples
from roadproof.sql import identifier, literal
from roadproof.study.ancestry import ancestry
from roadproof.study.expressions import enclosed, references
from roadproof.study.place import Place
from roadproof.study.schema import Study, Target
from roadproof.tables import table_of
from warehouse.membership import VISIBLE
from warehouse.steps import Step
from warehouse.store import Store
from warehouse.work import Work

_REGION = "region.json"


def record_steps(study: Study, raw: Step | None = None) -> list[Step]:
    """From the files, or from another step that gives their tables, to `records`, which is last."""
    raw = raw or raw_step(study.source, study.own_columns())
    if not (study.source.deliveries or study.related):
        split = split_step(study, raw)
        return [raw, split, records_step(study, raw, split)]
    from assets.assembly import assembly_steps, unsealed_steps  # it imports the readers of files

    *read, assembled = assembly_steps(study, raw)
    split = split_step(study, assembled)
    shown = unsealed_steps(study, assembled, split)
    return [*read, assembled, split, *shown, records_step(study, assembled, split)]


def records_step(study: Study, raw: Step, split: Step) -> Step:
    """Copies the unsealed rows out of the vault."""
    read = [name for name, column in study.columns.items() if not column.sql]
    sources = {name: [name] for name in study.columns}
    sources |= {"record_id": study.id, "label": study.target_columns()}
    lineage = {
        name: {"raw": [one for one in ancestry(names, study.columns) if one in read]}
        for name, names in sources.items()
    }
    return Step(
        "records",
        "records",
        "One row per unsealed record, under its own column names, with its id, label and part.",
        partial(
            _records, derivation=Derivation.of(study), target=study.target, labelled=study.labelled
        ),
        {"raw": raw, "split": split},
        access="reads_sealed",
        claims={
            "unreadable_values": "every_value_fits_its_type",
            "unlabelled_records": "every_record_has_a_class",
        }
        | ({"wrong_coordinates": "every_point_is_in_its_region"} if study.place else {}),
        lineage=lineage | {"part": {"split": ["part"]}},
    )


def examples_step(study: Study, name: str, records: Step) -> Step:
    """Narrows the development records to one experiment's."""
    experiment = study.experiments[name]
    population = Population.of(study, name)
    filtered = sorted(references(experiment.filter or "true") & set(map(str.lower, study.columns)))
    lineage = {column: {"records": [column]} for column in ("record_id", "part", "label")}
    return Step(
        f"{name}/examples",
        "records",
        f"One row per labelled development record of the experiment. {experiment.description or ''}",
        partial(_examples, experiment=name, population=population),
        {"records": records},
        lineage=lineage
        | {"fields": {"records": ancestry([*population.fields, *filtered], study.columns)}},
    )


def load_examples(work: Work) -> Examples:
    """The examples of the parent named `examples`."""
    classes = work.rows(labels.Class, "examples.kept.classes")
    return to_examples(work.read("FROM examples.kept.examples"), classes)


def stored_region(store: Store, study: Study) -> coordinates.Region | None:
    """What the last build judged coordinates by, if the study declares a place without bounds."""
    if not study.place or study.place.bounds:
        return None
    records = record_steps(study)[-1]
    if store.outdated(records):
        raise RoadproofError(f"records is out of date. Run `roadproof build {store.study}`.")
    stored = json.loads(store.files(records)[_REGION])
    return stored and coordinates.Region(**stored)


def _records(work: Work, derivation: Derivation, target: Target, labelled: bool) -> None:
    con = work.con
    unsealed = f"WHERE {VISIBLE}"
    with derivation.view(con, "raw.extracted", {"target.sql": target.sql}) as derived:
        classes = labels.settle_classes(con, placed_rows(work, derived, "NULL"), target, labelled)
        rows = f"(FROM {placed_rows(work, derived, labels.label_sql(target, classes))} {unsealed})"
        con.execute(
            f"""CREATE TABLE records AS SELECT * EXCLUDE (unreadable) FROM {rows}
            ORDER BY source_file, source_line"""
        )
        findings: list[Finding] = quality.unreadable_values(con, rows)
        if derivation.place:
            findings += _place_faults(work, derivation.place)
    work.write("classes", table_of(labels.Class, classes))
    work.report(findings + (labels.unlabelled(con, "records", target) if labelled else []))


def _place_faults(work: Work, place: Place) -> list[Finding]:
    x, y = map(identifier, place.axes)
    work.con.execute(
        f"""CREATE TABLE place_faults AS SELECT record_id, fault, y AS {y}, x AS {x}, source_file, source_line
        FROM misplaced JOIN (SELECT record_id, source_file, source_line FROM records)
            USING (source_file, source_line)
        ORDER BY source_file, source_line"""
    )
    if not place.bounds:
        region = coordinates.region_of(work.con, place, "located")
        work.keep_files({_REGION: json.dumps(region and asdict(region)).encode()})
    return coordinates.wrong_coordinates(work.con, place, "place_faults")


def _examples(work: Work, experiment: str, population: Population) -> None:
    development = f"(FROM records.records WHERE {labels.DEVELOPMENT})"
    narrowing = f"experiments.{experiment}.filter", enclosed(population.filter or "true")
    with explaining(work.con, [(*narrowing, development)]):
        work.con.execute(f"CREATE TABLE kept.examples AS {population.query(development)}")
    work.con.execute(
        f"""CREATE TABLE kept.classes AS FROM records.classes;
        CREATE TABLE class_counts AS
            SELECT {literal(experiment)} AS experiment, part, label, count(*) AS rows
            FROM kept.examples GROUP BY ALL ORDER BY ALL"""
    )
    if not work.con.execute("FROM class_counts").fetchall():
        raise RoadproofError(
            f"experiments.{experiment}: no labelled development record passes its `filter` and "
            "`max_blanks`. Loosen them."
        )
