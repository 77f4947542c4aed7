"""The local reader: fitting it to a study's labels, reading with it, and storing it."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.models.calibration import Calibration
from roadproof.models.folds import deal
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.local.features import features
from roadproof.narratives.local.glossary import Glossary
from roadproof.narratives.local.model import Features, Floats, Indices, LabelModel
from roadproof.narratives.local.prior import rule_scores
from roadproof.narratives.local.rules import parse
from roadproof.narratives.reading import Reading, Stated
from roadproof.narratives.suspects import require_a_label_each
from roadproof.seeds import derive_seed

FORMAT = 1
FOLDS = 5
# With fewer labels than this, confidence still comes mostly from the rules' fixed weights.
FEWEST_TO_TRUST = 100
_STATE, _TREES = "reader.json", "trees.txt"
_BATCH = 2000


@dataclass(frozen=True)
class Fitted:
    """`readings` has one for each text. A labelled text is read by a model that never saw it."""

    reader: "LocalReader"
    readings: list[Reading]


@dataclass(frozen=True)
class _Prepared:
    """Narratives as the rules leave them."""

    readings: list[Reading]
    features: list[Features]
    prior: Floats

    def at(self, rows: Indices) -> tuple[list[Features], Floats]:
        return [self.features[row] for row in rows.tolist()], self.prior[rows]


@dataclass(frozen=True, eq=False)
class LocalReader:
    configurations: dict[str, Configuration]
    glossary: dict[str, str]
    model: LabelModel
    labels: int
    """How many it was trained on."""

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        labels: Sequence[str | None],
        configurations: Mapping[str, Configuration],
        *,
        glossary: Mapping[str, str] = {},
        seed: int,
        groups: Iterable[Hashable] | None = None,
        progress: Callable[[str], None] = lambda message: None,
    ) -> Fitted:
        """Train on the texts that have a label, which may be none of them.

        Equal `groups` share a fold, and so do texts that differ only in case and spacing. A group
        of None ties a text to no other.
        """
        _require_declared(texts, labels, configurations)
        names = list(configurations)
        pairs = zip(texts, labels, strict=True)
        rows = np.flatnonzero([label is not None and bool(text.strip()) for text, label in pairs])
        y = np.array([names.index(str(labels[at])) for at in rows.tolist()], dtype=np.int64)
        progress(f"Reading {len(texts):,} narratives with the rules")
        given = _prepare(texts, Glossary(glossary), configurations)
        clusters = _clusters(texts, groups)
        progress(f"Training on {len(rows):,} labels")
        model = LabelModel.fit(*given.at(rows), y, derive_seed(seed, "narrative trees"))
        proba = model.probabilities(given.features, given.prior)
        if len(rows):
            hand = deal(y, clusters[rows], FOLDS, derive_seed(seed, "narrative folds"))
            for fold in range(hand.max() + 1):
                progress(f"Reading fold {fold + 1} of {hand.max() + 1} without its labels")
                rest, fold_seed = hand != fold, derive_seed(seed, "narrative trees", fold)
                blind = LabelModel.fit(*given.at(rows[rest]), y[rest], fold_seed)
                held = np.flatnonzero(np.isin(clusters, clusters[rows[~rest]]))
                proba[held] = blind.probabilities(*given.at(held))
            model = model.calibrated_on(proba[rows], y)
        reader = cls(dict(configurations), dict(glossary), model, len(rows))
        return Fitted(reader, reader._finish(given.readings, model.calibrate(proba)))

    def read(self, texts: Sequence[str]) -> list[Reading]:
        glossary, readings = Glossary(self.glossary), []
        for start in range(0, len(texts), _BATCH):
            given = _prepare(texts[start : start + _BATCH], glossary, self.configurations)
            proba = self.model.probabilities(given.features, given.prior)
            readings += self._finish(given.readings, proba)
        return readings

    def _finish(self, readings: list[Reading], proba: Floats) -> list[Reading]:
        """A text with no words has nothing to quote, and so no configuration."""
        names, finished = list(self.configurations), []
        for reading, row in zip(readings, proba, strict=True):
            evidence = reading.configuration.evidence
            value = names[row.argmax()] if evidence else None
            answer = {
                "configuration": Stated[str](value=value, evidence=evidence),
                "probabilities": dict(zip(names, row.tolist(), strict=True)),
                "trained": self.labels >= FEWEST_TO_TRUST and row.argmax() in self.model.seen,
            }
            finished.append(reading.model_copy(update=answer))
        return finished

    def to_files(self) -> dict[str, bytes]:
        """JSON and LightGBM's text. They hold only words that eight or more narratives share."""
        model = asdict(self.model)
        trees = model.pop("trees") or ""
        state = {
            "format": FORMAT,
            "configurations": {name: one.model_dump() for name, one in self.configurations.items()},
            "glossary": self.glossary,
            "labels": self.labels,
            "trees_sha256": digests.of_bytes(trees.encode()),
            **model,
        }
        return {_STATE: json.dumps(state, indent=1).encode(), _TREES: trees.encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        try:
            state = json.loads(files[_STATE])
            if state["format"] != FORMAT:
                raise ValueError(
                    f"it has format {state['format']}, and this version reads {FORMAT}"
                )
            # Trees from another reader would be given the wrong columns, and say nothing of it.
            if digests.of_bytes(files[_TREES]) != state["trees_sha256"]:
                raise ValueError(f"{_TREES} has changed")
            calibration = state["calibration"] and Calibration(**state["calibration"])
            trees = files[_TREES].decode() or None
            return cls(
                {name: Configuration(**one) for name, one in state["configurations"].items()},
                state["glossary"],
                LabelModel(state["seen"], state["features"], trees, calibration),
                state["labels"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise RoadproofError(
                f"The stored reader, {_STATE}, cannot be used ({error}): build the study again."
            ) from error


def _prepare(
    texts: Sequence[str], glossary: Glossary, configurations: Mapping[str, Configuration]
) -> _Prepared:
    prepared = _Prepared([], [], np.empty((len(texts), len(configurations))))
    for row, text in enumerate(texts):
        parsed = parse(text, glossary)
        prepared.readings.append(parsed.reading)
        prepared.features.append(features(parsed))
        prepared.prior[row] = rule_scores(parsed, configurations)
    return prepared


def _clusters(texts: Sequence[str], groups: Iterable[Hashable] | None) -> Indices:
    """One number for the texts that are linked, through any chain, by wording or by group."""
    keys = [None] * len(texts) if groups is None else list(groups)
    if len(keys) != len(texts):
        raise RoadproofError(
            f"There are {len(texts):,} narratives and {len(keys):,} groups: give one for each."
        )
    first: dict[tuple[str, Hashable], int] = {}
    links = chain(
        ((at, ("text", "".join(text.casefold().split()))) for at, text in enumerate(texts)),
        ((at, ("group", key)) for at, key in enumerate(keys) if key is not None),
    )
    ends = np.array([(at, first.setdefault(key, at)) for at, key in links], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(texts),) * 2)
    return connected_components(graph, directed=False)[1]


def _require_declared(
    texts: Sequence[str], labels: Sequence[str | None], configurations: Mapping[str, Configuration]
) -> None:
    require_a_label_each(texts, labels)
    if not configurations:
        raise RoadproofError("The study has no configurations: declare some, or use the defaults.")
    for row, label in enumerate(labels, start=1):
        if label is not None and label not in configurations:
            raise RoadproofError(
                f"Narrative {row:,} has the label {label!r}, which is none of the configurations "
                f"({', '.join(configurations)}): declare it, or map it to one of them."
            )
