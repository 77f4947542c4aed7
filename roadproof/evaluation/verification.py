"""Checking a bundle: every hash, and every score that its predictions can reproduce."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.evaluation.bundle import CONTRACT, FIGURES, FORMAT, MANIFEST, predictions_name
from roadproof.evaluation.contract import Contract
from roadproof.evaluation.predictions_file import read_predictions

TOLERANCE = 1e-9


class _Manifest(BaseModel):
    format: int
    openings: dict[str, int | None]
    sha256: dict[str, str]


@dataclass(frozen=True)
class Ledgered:
    """What a study's ledger holds about one experiment at one opening."""

    contract: Contract
    scores: Sequence[Mapping[str, Any]]


def verify(folder: Path, ledger: Mapping[tuple[str, int], Ledgered] | None = None) -> Iterator[str]:
    """Yield what has been checked, and raise at the first file that is wrong.

    Whoever edits a file can edit the manifest too. With the `ledger`, by experiment and opening,
    the contract and the holdout scores are held to what was frozen.
    """
    manifest = _manifest(folder)
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    for name, digest in manifest.sha256.items():
        if name not in present:
            raise _wrong(name, "is missing")
        if digests.of_bytes((folder / name).read_bytes()) != digest:
            raise _wrong(name, f"does not have the hash that {MANIFEST} lists")
    for name in sorted(present - {MANIFEST, *manifest.sha256}):
        if not Path(name).name.startswith("."):
            raise _wrong(name, f"is not in {MANIFEST}")
    yield f"{len(manifest.sha256)} files have the hashes that {MANIFEST} lists."
    experiments = {name.partition("/")[0] for name in manifest.sha256 if "/" in name}
    if not experiments or experiments != set(manifest.openings):
        raise _wrong(MANIFEST, "does not list the bundle's experiments")
    for experiment, opening in manifest.openings.items():
        frozen = None
        if ledger is not None and opening and not (frozen := ledger.get((experiment, opening))):
            raise _wrong(MANIFEST, f"claims opening {opening}, which the ledger does not have")
        yield from _verify_experiment(folder, experiment, opening, frozen, manifest.sha256)


def _verify_experiment(
    folder: Path, name: str, opening: int | None, frozen: Ledgered | None, hashes: Mapping[str, str]
) -> Iterator[str]:
    try:
        contract = Contract.model_validate_json((folder / name / CONTRACT).read_bytes())
        model = contract.models[name]
    except (ValidationError, KeyError):
        raise _wrong(f"{name}/{CONTRACT}", f"is not a contract for {name}") from None
    if frozen and contract != frozen.contract:
        raise _wrong(f"{name}/{CONTRACT}", f"is not the contract of opening {opening}")
    for file, digest in model.files.items():
        if hashes.get(f"{name}/model/{file}") != digest:
            raise _wrong(f"{name}/model/{file}", "is not the file that the contract names")
    yield f"{name}: the model is the contract's" + ", as the ledger has it" * bool(frozen) + "."

    with (folder / name / "scores.csv").open(encoding="utf-8", newline="") as stream:
        published = list(csv.DictReader(stream))
    for part in dict.fromkeys(row["part"] for row in published):
        rows, file = [row for row in published if row["part"] == part], predictions_name(part)
        if part == "holdout" and not opening:
            raise _wrong(f"{name}/scores.csv", "has holdout scores, though nothing was opened")
        if part == "holdout" and frozen:
            _compare(rows, frozen.scores, f"{name}/scores.csv", f"opening {opening} in the ledger")
            yield f"{name}: {len(rows)} holdout scores are those of opening {opening} in the ledger."
        if f"{name}/{file}" in hashes:
            judged = read_predictions(folder / name / file, focus=model.focus).judged
            again = [
                vars(score)
                for score in replace(judged, resamples=contract.resamples).scores(contract.seed)
            ]
            _compare(rows, again, f"{name}/{file}", f"{name}/scores.csv")
            yield f"{name}: {len(rows)} {part} scores and intervals follow from {file}."
        elif part == "holdout":
            yield f"{name}: holdout scores were NOT recomputed, as their predictions are not released."
        else:
            raise _wrong(f"{name}/{file}", "is missing")


def _compare(
    published: Sequence[Mapping[str, str]], others: Sequence[Mapping[str, Any]], file: str, to: str
) -> None:
    by_metric = {row["metric"]: row for row in others}
    for row in published:
        for key in (*FIGURES, "effective_rows"):
            ours = by_metric.get(row["metric"], {}).get(key)
            a, b = float(row.get(key) or "nan"), math.nan if ours is None else ours
            close = math.isclose(a, b, rel_tol=1e-12, abs_tol=TOLERANCE)
            if not (close or (math.isnan(a) and math.isnan(b))):
                raise _wrong(file, f"disagrees with {to} on the {key} of {row['metric']}: {a}, {b}")
        for key in ("valid", "weighted"):
            if row.get(key, "false") != str(by_metric[row["metric"]].get(key, False)).lower():
                raise _wrong(file, f"disagrees with {to} on whether {row['metric']} is {key}")


def _manifest(folder: Path) -> _Manifest:
    try:
        manifest = _Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        raise RoadproofError(f"{folder} is not a bundle: it has no {MANIFEST}.") from None
    except ValidationError:
        raise _wrong(MANIFEST, "cannot be read") from None
    if manifest.format != FORMAT:
        raise _wrong(MANIFEST, f"has format {manifest.format}, and this Roadproof reads {FORMAT}")
    return manifest


def _wrong(file: str, cause: str) -> RoadproofError:
    return RoadproofError(f"The bundle fails verification: {file} {cause}.")
