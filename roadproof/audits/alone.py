"""What one column predicts on its own, out of fold, on the seeded sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadproof.audits.readings import Reading
from roadproof.audits.rows import Rows, seeded_hash
from roadproof.metrics.names import Metric
from roadproof.sql import identifier

_FOLDS = 4
_PROSE_RECORDS = 20_000
_PROSE_CHARACTERS = 2_000
# A value's rate is shrunk toward the overall rate as if by this many more records.
_PRIOR_RECORDS = 5


@dataclass(frozen=True)
class Prediction:
    """Out-of-fold chances of one yes-or-no outcome."""

    outcome: NDArray[np.bool_]
    score: NDArray[np.float64]
    words: tuple[str, ...] = ()
    """For free text, the words that say most for the outcome."""

    def scored(self, metric: Metric) -> float:
        """A ranking metric of the scores."""
        from roadproof.metrics.scores import point_score

        chances = np.column_stack([1 - self.score, self.score])
        return point_score(metric, self.outcome.astype(np.int64), chances, 1)


def folds(rows: Rows) -> NDArray[np.int64]:
    """Each sampled record's fold. Days stay whole, so a crash reported twice cannot see itself."""
    audited, unit = rows.audited, "record_id"
    if audited.date is not None:
        day = f"{identifier(audited.date)}::DATE"
        if len(rows.drawn(day).unique()) >= 10 * _FOLDS:
            unit = f"coalesce({day}::VARCHAR, record_id)"
    return rows.drawn(f"({seeded_hash(audited, unit, 'folds')} % {_FOLDS})::BIGINT").to_numpy()


def predict(
    rows: Rows,
    reading: Reading,
    outcomes: Sequence[NDArray[np.bool_]],
    fold: NDArray[np.int64],
) -> list[Prediction]:
    """Each outcome from its rate by value or, for free text, by logistic regression on words."""
    if reading.kind == "prose":
        return _from_words(rows, reading, outcomes, fold)
    values = rows.drawn(f"({reading.key})::VARCHAR").combine_chunks()
    codes = values.dictionary_encode(null_encoding="encode").indices.to_numpy()
    return [Prediction(outcome, _rate_elsewhere(codes, outcome, fold)) for outcome in outcomes]


def _rate_elsewhere(
    codes: NDArray[np.integer], outcome: NDArray[np.bool_], fold: NDArray[np.int64]
) -> NDArray[np.float64]:
    cell = codes * _FOLDS + fold
    seen = np.bincount(codes)[codes] - np.bincount(cell)[cell]
    hits = np.bincount(codes, outcome)[codes] - np.bincount(cell, outcome)[cell]
    return (hits + _PRIOR_RECORDS * outcome.mean()) / (seen + _PRIOR_RECORDS)


def _from_words(
    rows: Rows, reading: Reading, outcomes: Sequence[NDArray[np.bool_]], fold: NDArray[np.int64]
) -> list[Prediction]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    # Numbers become one token, and every text gets another, so the vocabulary is never empty.
    text = f"regexp_replace(left({reading.key}, {_PROSE_CHARACTERS}), '\\d+', '00', 'g')"
    texts = rows.drawn(f"concat('00 ', {text})", _PROSE_RECORDS).to_pylist()
    vectorizer = TfidfVectorizer(binary=True, min_df=2)
    matrix = vectorizer.fit_transform(texts)
    vocabulary = vectorizer.get_feature_names_out()
    fold = fold[: len(texts)]

    predictions = []
    for whole in outcomes:
        outcome = whole[: len(texts)]
        score = np.full(len(texts), outcome.mean())
        weights = np.zeros(len(vocabulary))
        for held in (fold == one for one in np.unique(fold)):
            if len(np.unique(outcome[~held])) == 2:
                model = LogisticRegression(C=3, solver="liblinear", random_state=0, tol=1e-3)
                model.fit(matrix[~held], outcome[~held])
                score[held] = model.predict_proba(matrix[held])[:, 1]
                weights += model.coef_[0]
        says = weights * np.asarray(matrix[outcome].sum(axis=0)).ravel()
        says[vocabulary == "00"] = 0
        best = [one for one in np.argsort(-says, kind="stable")[:4] if says[one] > 0]
        predictions.append(Prediction(outcome, score, tuple(vocabulary[best])))
    return predictions
