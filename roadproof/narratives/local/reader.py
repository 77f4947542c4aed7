"""The local reader: fitting it to a study's labels, reading with it, and storing it."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from roadproof.errors import RoadproofError
from roadproof.models.calibration import Calibration
from roadproof.models.folds import deal
from roadproof.narratives.configurations import Configuration
from roadproof.narratives.local.features import features
from roadproof.narratives.local.glossary import Glossary
from roadproof.narratives.local.model import Features, Floats, Indices, LabelModel, Vocabulary
from roadproof.narratives.local.prior import rule_scores
from roadproof.narratives.local.rules import parse
from roadproof.narratives.reading import Reading, Stated
from roadproof.narratives.suspects import require_a_label_each
from roadproof.seeds import derive_seed

FORMAT = 1
FOLDS = 5
# With fewer labels than this, confidence still comes mostly from the rules' fixed weights.
FEWEST_TO_TRUST = 100
_FILE = "reader.json"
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


@dataclass(frozen=True, eq=False)
class LocalReader:
    configurations: dict[str, Configuration]
    glossary: dict[str, str]
    vocabulary: Vocabulary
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
        rows = [at for at, label in enumerate(labels) if label is not None and texts[at].strip()]
        y = np.array([names.index(str(labels[at])) for at in rows], dtype=np.int64)
        progress(f"Reading {len(texts):,} narratives with the rules")
        given = _prepare(texts, Glossary(glossary), configurations)
        vocabulary = Vocabulary.of([given.features[at] for at in rows])
        x, prior = vocabulary.matrix(given.features), given.prior
        progress(f"Training on {len(rows):,} labels")
        model = LabelModel.fit(x[rows], prior[rows], y)
        proba = model.probabilities(x, prior)
        clusters = _clusters(texts, groups)
        if rows:
            labelled = np.array(rows)
            hand = deal(y, clusters[rows], FOLDS, derive_seed(seed, "narrative folds"))
            for fold in np.unique(hand):
                progress(f"Reading fold {fold + 1} of {hand.max() + 1} without its labels")
                train = labelled[hand != fold]
                held = np.flatnonzero(np.isin(clusters, clusters[labelled[hand == fold]]))
                blind = LabelModel.fit(x[train], prior[train], y[hand != fold])
                proba[held] = blind.probabilities(x[held], prior[held])
            model = model.calibrated_on(proba[rows], y)
        reader = cls(dict(configurations), dict(glossary), vocabulary, model, len(rows))
        return Fitted(reader, reader._finish(given.readings, model.calibrate(proba)))

    def read(self, texts: Sequence[str]) -> list[Reading]:
        glossary, readings = Glossary(self.glossary), []
        for start in range(0, len(texts), _BATCH):
            given = _prepare(texts[start : start + _BATCH], glossary, self.configurations)
            proba = self.model.probabilities(self.vocabulary.matrix(given.features), given.prior)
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
        """Plain JSON. It holds words and pairs of words that two or more narratives share."""
        state = {
            "format": FORMAT,
            "configurations": {name: one.model_dump() for name, one in self.configurations.items()},
            "glossary": self.glossary,
            "labels": self.labels,
            "features": self.vocabulary.names,
            **asdict(self.model),
            "weights": self.model.weights.tolist(),
        }
        return {_FILE: json.dumps(state, separators=(",", ":")).encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        try:
            state = json.loads(files[_FILE])
            if state["format"] != FORMAT:
                raise ValueError(
                    f"it has format {state['format']}, and this version reads {FORMAT}"
                )
            names, seen, calibration = state["features"], state["seen"], state["calibration"]
            weights = np.array(state["weights"], dtype=float).reshape(len(names), len(seen))
            return cls(
                {name: Configuration(**one) for name, one in state["configurations"].items()},
                state["glossary"],
                Vocabulary(names),
                LabelModel(seen, weights, calibration and Calibration(**calibration)),
                state["labels"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise RoadproofError(
                f"{_FILE} is not a local reader that can be used ({error}): build the study again."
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
