"""The export bundle: a model with all that a sceptic needs to check its scores."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
import pyarrow as pa

from roadproof import digests
from roadproof.evaluation.contract import Contract
from roadproof.evaluation.wording import figure, inert_markdown
from roadproof.spreadsheet import write_table

FORMAT = 1
MANIFEST = "manifest.json"
CONTRACT = "contract.json"
FIGURES = ("value", "low", "high", "baseline", "rows", "clusters")
SCORE_COLUMNS = ["part", "metric", *FIGURES, "valid", "optimistic"]
WEIGHTED_COLUMNS = ["weighted", "effective_rows"]


@dataclass(frozen=True)
class Shipment:
    """One experiment's share of the bundle."""

    experiment: str
    description: str | None
    model: Mapping[str, bytes]
    about: Mapping[str, Any]
    """Its row of the table `models`."""
    scores: pa.Table
    """Of the shipped model, on validation and, once opened, on the holdout."""
    predictions: Mapping[str, pa.Table]
    """By part. The holdout's are there only after release."""
    contract: Contract
    """The one that it was opened under or, before that, the one that would be frozen."""
    opening: int | None
    seen: bool
    findings: list[dict[str, Any]]

    @property
    def weighted(self) -> bool:
        """Whether its scores apply sampling weights."""
        return any(row.get("weighted") for row in self.scores.to_pylist())


def predictions_name(part: str) -> str:
    """The file that holds a part's predictions."""
    return f"{part}_predictions.csv"


def bundle_files(
    shipments: list[Shipment], about: str | None, licence: str | None
) -> dict[str, bytes]:
    """Every file by its path. The manifest lists the hashes of all the others."""
    licence = licence or "The study states no licence. Ask the data's owner before you share this."
    files = {"LICENCE.txt": f"{licence}\n".encode()}
    for one in shipments:
        own = {f"model/{name}": content for name, content in one.model.items()}
        own[CONTRACT] = one.contract.model_dump_json(indent=1).encode()
        own["scores.csv"] = _csv(one.scores.select(SCORE_COLUMNS + WEIGHTED_COLUMNS * one.weighted))
        own["model_card.md"] = _card(one, about, licence).encode()
        for part, table in one.predictions.items():
            own[predictions_name(part)] = _csv(_anonymous(table, one))
        files |= {f"{one.experiment}/{name}": content for name, content in own.items()}
    manifest = {
        "format": FORMAT,
        "openings": {one.experiment: one.opening for one in shipments},
        "sha256": {name: digests.of_bytes(content) for name, content in sorted(files.items())},
    }
    return files | {MANIFEST: json.dumps(manifest, indent=1).encode()}


def _anonymous(predictions: pa.Table, one: Shipment) -> pa.Table:
    """Without ids, and in an order that says nothing of them."""
    classes = one.contract.models[one.experiment].classes
    columns = ["group", *(f"p_{name}" for name in classes), "label", "prediction"]
    columns += ["weight"] * one.weighted
    return predictions.select(columns).sort_by([(name, "ascending") for name in columns])


def _csv(table: pa.Table) -> bytes:
    stream = io.StringIO()
    write_table(stream, table)
    return stream.getvalue().encode()


def _card(one: Shipment, about: str | None, licence: str) -> str:
    """A model may bring its own wording, as Markdown, in `card.json`: `model` (lines about what it
    is), `validation` (a line on its validation figures) and `limits` (lines)."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"text": inert_markdown, "figure": figure}
    scores: dict[str, dict[str, Any]] = {}
    for row in one.scores.to_pylist():
        scores.setdefault(row["metric"], {})[row["part"]] = row
    return templates.get_template("model_card.md.jinja").render(
        one=one,
        model=one.contract.models[one.experiment],
        fields=json.loads(one.model.get("model.json", "{}")).get("fields"),
        own=json.loads(one.model.get("card.json", "null")),
        places=bool(json.loads(one.model.get("features.json", "{}")).get("lookups")),
        scores=scores,
        about=about,
        licence=licence,
    )
