"""The export bundle."""

from collections.abc import Iterable
from functools import partial

import pyarrow as pa

from assets.contract import load_contract, models_of
from roadproof import digests
from roadproof.sql import identifier, literal
from roadproof.study.schema import Study
from warehouse import delivery, openings
from warehouse.steps import Step
from warehouse.work import Work


def bundle_step(study: Study, final_scores: Step, finders: Iterable[Step]) -> Step:
    """`finders` are the steps whose findings the model cards list as limits."""
    return Step(
        "bundle",
        "publishing",
        "One row per file in `results/<study>/bundle`: each model with its card, contract, scores "
        "and anonymous predictions, which `roadproof verify` checks.",
        partial(
            _bundle,
            about=study.description,
            licence=study.licence,
            experiments={name: one.description for name, one in study.experiments.items()},
        ),
        {step.name: step for step in (*finders, *final_scores.parents.values(), final_scores)}
        | models_of(final_scores.parents["contract"]),
        deliver=delivery.as_folder,
        kinds=("csv",),
    )


def _bundle(
    work: Work, about: str | None, licence: str | None, experiments: dict[str, str | None]
) -> None:
    from roadproof.evaluation.bundle import Shipment, bundle_files

    draft = load_contract(work)
    # A leak matters to a model only as a feature, and `accepted_leak` reports that.
    limits = work.gathered("findings").filter(pa.compute.field("severity") == "warning").to_pylist()
    shipments = []
    for name, description in experiments.items():
        model, ours = identifier(f"{name}/model"), f"experiment = {literal(name)}"
        scores = f"FROM {model}.scores WHERE model = 'selected' AND part = 'validation'"
        predictions = {"validation": work.read(f"FROM {model}.kept.predictions")}
        opening = openings.opening_of(work.ledger, name, draft)
        if opening:
            scores += (
                f" UNION ALL BY NAME FROM final_scores.scores WHERE model = 'selected' AND {ours}"
            )
        if opening and "holdout_predictions" in work.published("seal"):
            query = f"FROM seal.holdout_predictions WHERE {ours} AND opening = {opening.number}"
            predictions |= {"holdout": rows} if len(rows := work.read(query)) else {}
        shipments.append(
            Shipment(
                name,
                description,
                work.files(f"{name}/model"),
                work.read(f"FROM {model}.models").to_pylist()[0],
                work.read(scores),
                predictions,
                opening.contract if opening else draft,
                opening.number if opening else None,
                bool(opening and opening.seen),
                [one for one in limits if one.get("experiment") in (None, name)],
            )
        )
    if draft.round > 1:
        told = (
            f"This is round {draft.round}: earlier rounds' holdouts are among the training records."
        )
        about = f"{about.rstrip('.')}. {told}" if about else told
    files = bundle_files(shipments, about, licence)
    listing = {"file": list(files), "bytes": [len(content) for content in files.values()]}
    work.write(
        "bundle", pa.table(listing | {"sha256": list(map(digests.of_bytes, files.values()))})
    )
    work.keep_files(files)
