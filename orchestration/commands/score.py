"""`roadproof score`: new records through a study's model."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from assets.given import Given
from assets.source_files import source_files
from assets.studies import Plan, plan
from orchestration.commands.new_rows import unsealed_rows
from orchestration.commands.terminal import console, plain
from roadproof.errors import RoadproofError
from roadproof.evaluation.predictor import Predictor
from roadproof.evaluation.scoring import predictions
from roadproof.evaluation.usage import definitions
from roadproof.explain.reasons import reasons_in_words
from roadproof.models.model import Model
from roadproof.records.new_records import files_by_table
from roadproof.records.population import Population
from roadproof.spreadsheet import write_table
from roadproof.study.schema import Study
from warehouse import atomic, promotions
from warehouse.home import Home
from warehouse.ledger import Ledger
from warehouse.store import Store


@dataclass(frozen=True)
class _Chosen:
    name: str
    experiment: str
    model: Predictor
    population: Population
    current: bool
    """Whether it is the model that the study has built now."""


def score(
    home: Home,
    name: str,
    file: Path,
    out: Path | None,
    experiment: str | None,
    current: bool,
    related: Sequence[str],
    frames: Sequence[Path],
) -> None:
    """Write a prediction for each row, bar those that are sealed."""
    one, store, notes = plan(home, name), Store(home, name), console(stderr=True)
    if out and out.exists():
        _refuse_to_overwrite(out, home, one.study, Given(file, related, frames))
    chosen = _choose(
        store, one, experiment, current, lambda message: notes.print(plain(message, "dim"))
    )
    model = chosen.model
    rows, remarks = unsealed_rows(home, one, chosen.population, Given(file, related, frames))
    scored = predictions(model, rows["record_id"], rows, described=True)
    # The model says nothing reliable about a record unlike those that it was trained on.
    outside = pa.compute.invert(rows["part"])
    flagged = pa.compute.or_(scored["needs_review"], outside)
    for field, unseen in _unfamiliar(model, rows) if isinstance(model, Model) else ():
        flagged = pa.compute.or_(flagged, pa.array(unseen))
        example = rows[field][int(unseen.argmax())].as_py()
        remarks.append(
            f"{unseen.sum():,} have a value of {field} that the model never saw, such as "
            f"{'blank' if example is None else repr(example)}, and are flagged for review."
        )
    scored = scored.set_column(scored.column_names.index("needs_review"), "needs_review", flagged)
    if strays := pa.compute.sum(outside).as_py():
        remarks.append(
            f"{strays:,} are outside the experiment's population, and are flagged for review."
        )
    if isinstance(model, Model):
        scored = scored.append_column("reasons", _reasons(store, one, chosen, model, rows, remarks))
    if out:
        with (
            atomic.replacing(out) as partial,
            partial.open("w", encoding="utf-8", newline="") as stream,
        ):
            write_table(stream, scored)
    else:
        write_table(sys.stdout, scored)
    told = f"Scored {len(scored):,} records with {chosen.name}."
    notes.print(plain("\n".join([told, *remarks])))


def _refuse_to_overwrite(out: Path, home: Home, study: Study, given: Given) -> None:
    inputs = [given.file, *given.frames, *chain(*files_by_table(study, given.related).values())]
    with suppress(RoadproofError):  # scoring needs none of the study's own files
        inputs += source_files(study, home.root)
    if any(path.exists() and out.samefile(path) for path in inputs):
        raise RoadproofError(f"--out would overwrite {out}, which is an input. Name another file.")


def _choose(
    store: Store, one: Plan, experiment: str | None, current: bool, progress: Callable[[str], None]
) -> _Chosen:
    """The promoted model, unless another experiment's or the current one is asked for."""
    steps = {step.name.partition("/")[0]: step for step in one.steps if step.load}
    loaders = {name: step.load for name, step in steps.items() if step.load}
    promoted = None if current else promotions.in_use(Ledger(store.home, one.name))
    if promoted and experiment in (None, promoted.experiment):
        usage, step = promoted.usage(), steps.get(promoted.experiment)
        if cause := usage.cannot_predict(definitions(one.study)):
            raise RoadproofError(
                f"As the study stands, {promoted.name} cannot predict: {cause}. Put that back in "
                "the study file, promote another model, or add --current."
            )
        same = bool(step and not store.outdated(step) and store.files(step) == promoted.files())
        model = promoted.load(loaders, progress)
        return _Chosen(promoted.name, promoted.experiment, model, usage.population, same)
    experiment = experiment or next(iter(one.study.experiments))
    if experiment not in steps:
        raise RoadproofError(f"{one.name} has these experiments: {', '.join(steps)}.")
    if store.outdated(step := steps[experiment]):
        raise RoadproofError(
            f"{step.name} is missing or out of date. Run `roadproof build {one.name}`."
        )
    model = loaders[experiment](store.files(step), store.home, progress)
    name = f"the current model of {experiment}"
    return _Chosen(name, experiment, model, Population.of(one.study, experiment), True)


def _unfamiliar(model: Model, rows: pa.Table) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each field of few values, with the rows that have another. A new town or street is usual."""
    matrix = model.features.matrix(rows)
    for at, one in enumerate(model.features.inputs):
        if one.kind == "category" and (unseen := np.isnan(matrix[:, at])).any():
            yield one.fields[0], unseen


def _reasons(
    store: Store, one: Plan, chosen: _Chosen, model: Model, rows: pa.Table, remarks: list[str]
) -> pa.Array:
    """Blank where no LightGBM model is at hand. `remarks` is told whose reasons they are."""
    if model.family != "lightgbm":
        if not chosen.current:
            remarks.append(
                "There are no reasons: it is not LightGBM, and has been retrained since."
            )
            return pa.nulls(len(rows), pa.string())
        step = next((s for s in one.steps if s.name == f"{chosen.experiment}/browser_model"), None)
        if not step or store.outdated(step):
            remarks.append("Reasons need a whole build, with lightgbm among the families.")
            return pa.nulls(len(rows), pa.string())
        model = Model.from_files(store.files(step))
        remarks.append(
            "The reasons are the best LightGBM's. The report says how its score differs."
        )
    remarks.append(f"Reasons are in uncalibrated log-odds of {model.classes[model.focus]}.")
    return reasons_in_words(model, rows, one.study.columns)
