"""`roadproof evaluate` and `verify`: scores recomputed from files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import to_json

from orchestration.commands.terminal import console, grid, plain
from roadproof.errors import RoadproofError
from roadproof.evaluation import verification
from roadproof.evaluation.bundle import CONTRACT
from roadproof.evaluation.contract import Contract
from roadproof.evaluation.predictions_file import read_predictions
from roadproof.evaluation.wording import figure
from roadproof.metrics.classes import class_scores
from warehouse import openings, rounds
from warehouse.home import Home
from warehouse.ledger import Ledger


def evaluate(
    file: Path,
    group: str | None,
    focus: str | None,
    seed: int,
    resamples: int,
    as_json: bool,
    weight: str | None = None,
) -> None:
    """Print every score of a predictions file."""
    read = read_predictions(file, group, focus, weight)
    judged = replace(read.judged, resamples=resamples)
    scores = judged.scores(seed)
    classes = class_scores(judged.y, judged.predicted, judged.classes, judged.weight)
    focus = judged.classes[judged.focus]
    if as_json:
        found: dict[str, object] = {"focus": focus, "group": read.group, "weight": read.weight}
        found |= {"scores": scores, "classes": classes}
        print(to_json(found, indent=1, inf_nan_mode="null").decode())
        return
    out = console()
    units = f"{scores[0].clusters:,} groups of {read.group}" if read.group else "single rows"
    out.print(
        plain(f"{len(judged.y):,} rows. The focus class is {focus}. Intervals resample {units}.")
    )
    if read.weight:
        worth = f"the rows are worth {scores[0].effective_rows:,.0f} of equal weight"
        out.print(plain(f"All but support is weighted by {read.weight}: {worth}."))
    out.print(
        grid(["metric", "value (95% interval)"], ([s.metric, figure(vars(s))] for s in scores))
    )
    out.print()
    rows = (
        [c.label, *(f"{x:.3f}" for x in (c.precision, c.recall, c.f1)), c.support] for c in classes
    )
    out.print(grid(["class", "precision", "recall", "f1", "support"], rows))


def verify(home: Home, name: str) -> None:
    """Check a study's bundle against its ledger, or a bundle's folder by itself."""
    folder, frozen, latest = Path(name), None, None
    if name in home.study_files() or not folder.is_dir():
        home.study_file(name)
        folder, ledger = home.results(name) / "bundle", Ledger(home, name)
        if not folder.exists():
            raise RoadproofError(f"{name} has no bundle yet. Run `roadproof build {name}`.")
        latest, number = rounds.current(ledger).number, _round_of(folder)
        frozen = {
            (experiment, one.number): verification.Ledgered(
                one.contract,
                [row for row in tables["scores"].to_pylist() if row["model"] == "selected"],
            )
            for one in openings.every_opening(ledger)
            if one.contract.round == number
            for experiment in one.contract.models
            if (tables := one.tables(ledger, experiment))
        }
    out = console()
    for checked in verification.verify(folder, frozen):
        out.print(plain(checked))
    number = _round_of(folder)
    of = f" The study is now in round {latest}." * (latest not in (None, number))
    out.print(plain(f"The bundle is from round {number}.{of}"))
    out.print(plain("Verified." if frozen is not None else "Verified, without a ledger.", "bold"))


def _round_of(bundle: Path) -> int:
    """The round that it claims. Verification names a contract that is missing or wrong."""
    for path in sorted(bundle.glob(f"*/{CONTRACT}")):
        with suppress(ValidationError):
            return Contract.model_validate_json(path.read_bytes()).round
    return 1
