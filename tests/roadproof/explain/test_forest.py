import re

import numpy as np
import pytest

from roadproof.errors import RoadproofError
from roadproof.explain.forest import MISSING_NAN, MISSING_ZERO, ZERO, flatten


def goes_left(forest, split, value):
    """The rule in the docstring of `Forest`."""
    words = forest.category_words[forest.category_start[split] : forest.category_start[split + 1]]
    if len(words):
        return -1 < value < 32 * len(words) and words[int(value) // 32] >> int(value) % 32 & 1
    if abs(value) <= ZERO or (np.isnan(value) and forest.missing[split] != MISSING_NAN):
        value = 0
    if np.isnan(value) or (value == 0 and forest.missing[split] == MISSING_ZERO):
        return forest.default_left[split]
    return value <= forest.threshold[split]


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_walking_the_arrays_as_documented_gives_the_raw_scores(crashes, train, zero_as_missing):
    booster = train(4, objective="multiclass", num_class=3, zero_as_missing=zero_as_missing)
    forest, rows = flatten(booster.model_to_string()), crashes[0][:60]
    scores = np.zeros((len(rows), forest.outputs))
    for row, score in zip(rows, scores, strict=True):
        for tree, first in enumerate(forest.split_start[:-1]):
            node = 0
            while node >= 0:
                left = goes_left(forest, first + node, row[forest.feature[first + node]])
                node = (forest.left if left else forest.right)[first + node]
            score[tree % forest.outputs] += forest.leaf_value[forest.leaf_start[tree] + ~node]
    np.testing.assert_allclose(scores, booster.predict(rows, raw_score=True))
    np.testing.assert_allclose(forest.expected, booster.predict(crashes[0], raw_score=True).mean(0))


def test_counts_that_do_not_add_up_are_refused(train):
    with pytest.raises(RoadproofError, match="row counts do not add up"):
        flatten(re.sub("leaf_count=", "leaf_count=9", train(1).model_to_string()))
