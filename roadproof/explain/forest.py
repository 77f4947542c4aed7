"""A LightGBM model as flat arrays."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadproof.errors import RoadproofError

# LightGBM reads any value this close to zero as zero.
ZERO = float(np.float32(1e-35))
MISSING_NONE, MISSING_ZERO, MISSING_NAN = range(3)


@dataclass(frozen=True)
class Forest:
    """The trees that `predict` uses. Tree t adds to output `t % outputs`.

    Tree t owns splits `split_start[t]:split_start[t + 1]`, root first, and leaves
    `leaf_start[t]:leaf_start[t + 1]`; it may have one leaf and no split. Within a tree a child
    c >= 0 is its split c, which comes after its parent, and c < 0 is its leaf ~c.

    A value within `ZERO` of zero is 0. At a numeric split NaN is 0 too, unless `missing` is
    `MISSING_NAN`; the value that `missing` names follows `default_left`, and any other goes left
    if it is at most `threshold`. Split s is categorical if it owns any of `category_words`, from
    `category_start[s]` to `category_start[s + 1]`. A value, cut to a whole number v, then goes left
    if bit `v % 32` of word `v // 32` is set; all else goes right, NaN and negatives included.
    """

    features: int
    outputs: int
    split_start: NDArray[np.int64]
    leaf_start: NDArray[np.int64]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    missing: NDArray[np.int64]
    default_left: NDArray[np.bool_]
    category_start: NDArray[np.int64]
    category_words: NDArray[np.uint32]
    left: NDArray[np.int64]
    right: NDArray[np.int64]
    left_share: NDArray[np.float64]  # of the split's training rows
    leaf_value: NDArray[np.float64]
    expected: NDArray[np.float64]  # each output's mean over the training rows


def flatten(model_text: str) -> Forest:
    """Read the result of `Booster.model_to_string()`, which stops at the best iteration."""
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.splitlines())
        for block in model_text.partition("\nend of trees")[0].split("\nTree=")
    )
    if not trees:
        raise RoadproofError("The model has no trees: train it for at least one round.")
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise RoadproofError(
            "The model has linear trees, whose leaves TreeSHAP cannot explain: "
            "train it without linear_tree."
        )

    def joined(key: str, kind: type[np.generic] = np.int64) -> NDArray[Any]:
        return np.array(" ".join(tree.get(key, "") for tree in trees).split(), dtype=kind)

    leaves, decision = joined("num_leaves"), joined("decision_type")
    split_start, leaf_start = _starts(leaves - 1), _starts(leaves)
    left, right, leaf_value = (
        joined("left_child"),
        joined("right_child"),
        joined("leaf_value", np.float64),
    )

    # One array of row counts: the splits' first, then the leaves'.
    split_rows, leaf_rows = joined("internal_count"), joined("leaf_count")
    rows, tree_of = np.r_[split_rows, leaf_rows], np.repeat(np.arange(len(trees)), leaves - 1)
    left_rows, right_rows = (
        rows[
            np.where(
                child < 0, len(left) + leaf_start[tree_of] + ~child, split_start[tree_of] + child
            )
        ]
        for child in (left, right)
    )
    if not np.array_equal(left_rows + right_rows, split_rows):
        raise RoadproofError(
            "The model's row counts do not add up from leaves to root, so its branches cannot be "
            "weighted: train it again on one machine, and leave its text unedited."
        )

    outputs = int(header["num_tree_per_iteration"])
    means = [
        np.average(leaf_value[start:end], weights=leaf_rows[start:end] if end - start > 1 else None)
        for start, end in pairwise(leaf_start)
    ]
    words = np.zeros(len(left), np.int64)
    words[decision & 1 == 1] = [
        int(end) - int(start)
        for tree in trees
        for start, end in pairwise(tree.get("cat_boundaries", "").split())
    ]
    return Forest(
        features=int(header["max_feature_idx"]) + 1,
        outputs=outputs,
        split_start=split_start,
        leaf_start=leaf_start,
        feature=joined("split_feature"),
        threshold=joined("threshold", np.float64),
        missing=decision >> 2 & 3,
        default_left=decision & 2 == 2,
        category_start=_starts(words),
        category_words=joined("cat_threshold", np.uint32),
        left=left,
        right=right,
        left_share=left_rows / split_rows,
        leaf_value=leaf_value,
        expected=np.reshape(means, (-1, outputs)).sum(axis=0),
    )


def _starts(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.r_[0, sizes].cumsum()
