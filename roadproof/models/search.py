"""One family's search for its parameters: the same budget, records and folds for every family."""

import io
import json
import math
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from roadproof.examples import Examples
from roadproof.metrics.names import LOWER_IS_BETTER, Metric
from roadproof.metrics.scores import point_score
from roadproof.models.family import Parameters, family_named, json_bytes
from roadproof.models.features import Matrix, fold_designs, require_variation
from roadproof.models.fitting import Trainer, log_loss
from roadproof.models.folds import Rows, partition
from roadproof.models.proposals import propose
from roadproof.models.settings import SearchSettings, primary_metric
from roadproof.models.thinning import Thinning
from roadproof.seeds import derive_seed

Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The default `progress`."""


@dataclass(frozen=True)
class Trial:
    """One set of parameters. A pruned trial fell behind the best and skipped the other folds."""

    family: str
    number: int
    state: Literal["complete", "pruned"]
    metric: Metric
    value: float
    """For a pruned trial: the best value so far, plus the difference on the folds that it ran."""
    folds: int
    rounds: int
    """Boosting rounds or epochs, averaged over the folds; 0 where the family has neither."""
    parameters: str
    """A JSON object, which is empty for the library's defaults."""
    seconds: float

    @property
    def merit(self) -> float:
        return merit(self.metric, self.value)


@dataclass(frozen=True)
class Search:
    """The trials so far, and the best one's probabilities for the selection records."""

    trials: tuple[Trial, ...]
    rows: Rows
    """Positions of the selection records among the examples."""
    predictions: Matrix

    @property
    def family(self) -> str:
        return self.trials[0].family

    @property
    def metric(self) -> Metric:
        return self.trials[0].metric

    @property
    def best(self) -> Trial:
        return self._best_first[0]

    @property
    def ranked(self) -> list[Parameters]:
        """Each trial's parameters and `rounds`, best first."""
        return [
            json.loads(trial.parameters) | ({"rounds": trial.rounds} if trial.rounds else {})
            for trial in self._best_first
        ]

    @property
    def parameters(self) -> Parameters:
        return self.ranked[0]

    @property
    def _best_first(self) -> list[Trial]:
        # The sort is stable, so a pruned trial never comes before the one that it fell behind.
        return sorted(self.trials, key=lambda trial: -trial.merit)

    def to_files(self) -> dict[str, bytes]:
        """Only `seconds.json` differs from one run to the next."""
        trials = [asdict(trial) for trial in self.trials]
        files = {"seconds.json": json_bytes([trial.pop("seconds") for trial in trials])}
        for name, array in (("rows", self.rows), ("predictions", self.predictions)):
            buffer = io.BytesIO()
            np.save(buffer, array)
            files[f"{name}.npy"] = buffer.getvalue()
        return files | {"trials.json": json_bytes(trials)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        timed = zip(
            *(json.loads(files[f"{one}.json"]) for one in ("trials", "seconds")), strict=True
        )
        return cls(
            tuple(Trial(**trial, seconds=seconds) for trial, seconds in timed),
            np.load(io.BytesIO(files["rows.npy"])),
            np.load(io.BytesIO(files["predictions.npy"])),
        )


def merit(metric: Metric, value: float) -> float:
    """The value, signed so that more is better."""
    return -value if metric in LOWER_IS_BETTER else value


def search_family(
    examples: Examples,
    family: str,
    modelling: SearchSettings,
    seed: int,
    *,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> Search:
    """Run the trials, saving after each one in the folder `checkpoint`, and resuming from it.

    A trial depends only on the seed and the trials before it, so resuming changes no result.
    """
    parts = partition(examples, modelling, seed)
    require_variation(examples.fields)
    kind = family_named(family)
    folds = [
        Trainer(
            family,
            *fold_designs(examples, fold.train, fold.scored, modelling.derived, seed),
            Thinning.of(examples.y[fold.train]),
            seed,
        )
        for fold in parts.folds
    ]
    race = _Race(examples, parts.selection, family, folds, modelling, progress)
    budget = modelling.trials if kind.space else 1
    search = _restore(checkpoint)
    if search:
        progress(f"{family}: resuming after trial {len(search.trials)} of {budget}")
    while search is None or not _spent(search, budget, modelling.time_budget):
        start, past = time.perf_counter(), search.trials if search else ()
        history = [(json.loads(trial.parameters), trial.merit) for trial in past]
        parameters = propose(kind, history, derive_seed(seed, family, "proposal", len(past)))
        trial, proba = race.run(parameters, search, derive_seed(seed, family, "fit"))
        trial = replace(trial, seconds=time.perf_counter() - start)
        if search and trial.merit <= search.best.merit:
            proba = search.predictions
        search = Search((*past, trial), race.rows, proba)
        if checkpoint:
            _save(search, checkpoint)
        progress(
            f"{family}: trial {trial.number} of {budget}, {trial.state} in {trial.seconds:.1f} s; "
            f"best {trial.metric} {search.best.value:.4f}"
        )
    return search


class _Race:
    """Runs a trial fold by fold, for as long as it keeps up with the best one."""

    def __init__(
        self,
        examples: Examples,
        rows: Rows,
        name: str,
        folds: Sequence[Trainer],
        settings: SearchSettings,
        progress: Progress,
    ) -> None:
        self.rows, self.name, self.folds = rows, name, folds
        self.y, self.focus = examples.y[rows], examples.focus
        self.weight = examples.weight_of(rows)
        self.metric = primary_metric(settings, len(examples.classes))
        even = np.full((len(rows), len(examples.classes)), 1 / len(examples.classes))
        if math.isnan(self._score(even)):
            progress(
                f"{name}: {self.metric} is undefined, as no selection record or every one has the "
                f"class {examples.classes[self.focus]!r}; trials are compared on log_loss"
            )
            self.metric = "log_loss"

    def run(self, parameters: Parameters, search: Search | None, seed: int) -> tuple[Trial, Matrix]:
        pieces: list[Matrix] = []
        rounds, end = [], 0
        state: Literal["complete", "pruned"] = "complete"
        for fold in self.folds:
            start, end = end, end + fold.size
            rival = search.predictions[start:end] if search else None
            outcome = fold.attempt(parameters, seed, rival)
            pieces.append(outcome.proba)
            rounds.append(outcome.rounds)
            proba = np.vstack(pieces)
            value = self._score(proba)
            if search and end < len(self.y):
                best = search.predictions[:end]
                gap = value - self._score(best)
                # The primary metric can be noisy on one fold, so log loss has to agree.
                worse = self._loss(proba) >= self._loss(best)
                if worse and merit(self.metric, gap) <= 0:
                    state, value = "pruned", search.best.value + gap
                    break
        trial = Trial(
            family=self.name,
            number=len(search.trials) + 1 if search else 1,
            state=state,
            metric=self.metric,
            value=value,
            folds=len(pieces),
            rounds=math.ceil(np.mean(rounds)),
            parameters=json.dumps(parameters),
            seconds=0.0,
        )
        return trial, proba

    def _score(self, proba: Matrix) -> float:
        y, weights = self._truth(slice(len(proba)))
        return point_score(self.metric, y, proba, self.focus, weights=weights)

    def _loss(self, proba: Matrix) -> float:
        y, weights = self._truth(slice(len(proba)))
        return log_loss(y, proba, weights)

    def _truth(self, span: slice) -> tuple[Rows, Matrix | None]:
        return self.y[span], None if self.weight is None else self.weight[span]


def _spent(search: Search, trials: int, seconds: float | None) -> bool:
    used = sum(trial.seconds for trial in search.trials)
    return len(search.trials) >= trials or (seconds is not None and used >= seconds)


def _save(search: Search, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / "search.partial", "w") as archive:
        for name, content in search.to_files().items():
            archive.writestr(name, content)
    (folder / "search.partial").replace(folder / "search.zip")


def _restore(folder: Path | None) -> Search | None:
    if folder is None or not (folder / "search.zip").exists():
        return None
    with zipfile.ZipFile(folder / "search.zip") as archive:
        return Search.from_files({name: archive.read(name) for name in archive.namelist()})
