"""Exact path-dependent TreeSHAP by Gauss-Legendre quadrature.

Let each feature be known with chance t, and otherwise follow the training rows. A feature's
Shapley value is the integral over t of the slope of the tree's mean output in that feature's
chance. The slope is a polynomial of degree below the distinct features on a path, so half as many
points integrate it exactly.

At a split, let q be the product of the shares taken at earlier splits on the same feature. If the
row agrees with all of those, the feature is known with chance a = t / (t + (1 - t) q), and the
chance of going left is `share + a * pull`, where `pull` is 1 - share if the row goes left and
-share if it goes right. If it does not agree, `pull` is 0. One pass up the tree then gives each
node's mean output, one pass down gives the chance of reaching it, and the split adds
`reach * pull * (left mean - right mean) * da/dt` to the slope.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from roadproof.explain.forest import MISSING_NAN, MISSING_ZERO, ZERO, Forest
from roadproof.explain.lanes import LANES, load, store, where

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_SPLIT = np.dtype(
    [
        ("feature", np.uint32),
        ("left", np.uint32),  # within a tree, nodes are its splits and then its leaves
        ("right", np.uint32),
        ("first_word", np.uint32),
        ("words", np.uint32),
        ("gate", np.uint32),  # the branch taken at the nearest ancestor with this feature
        ("nan_left", np.bool_),
        ("zero_left", np.bool_),
        ("threshold", np.float64),
        ("share", np.float64),
        ("earlier_share", np.float64),
    ],
    align=True,
)


class Plan(NamedTuple):
    """A forest laid out for `explain_rows`. Tree t uses row `points[t]` of the two rule tables."""

    splits: NDArray[np.void]
    split_start: Integers
    leaf_value: Floats
    category_words: NDArray[np.uint32]
    expected: Floats
    points: Integers
    chances: Floats
    weights: Floats


def plan_of(forest: Forest) -> Plan:
    sizes = np.diff(forest.split_start)
    splits = np.zeros(len(forest.feature), _SPLIT)
    splits["feature"], splits["share"] = forest.feature, forest.left_share
    for side, child in (("left", forest.left), ("right", forest.right)):
        splits[side] = np.where(child < 0, np.repeat(sizes, sizes) + ~child, child)
    splits["first_word"], splits["words"] = (
        forest.category_start[:-1],
        np.diff(forest.category_start),
    )
    splits["threshold"] = forest.threshold
    zero_left = np.where(forest.missing == MISSING_ZERO, forest.default_left, forest.threshold >= 0)
    splits["zero_left"] = zero_left
    splits["nan_left"] = np.where(forest.missing == MISSING_NAN, forest.default_left, zero_left)
    points = (_trace_paths(splits, forest.split_start) + 1) // 2
    most = points.max(initial=0)
    chances, weights = np.zeros((2, most + 1, most))
    for count in np.unique(points[points > 0]):
        nodes, widths = np.polynomial.legendre.leggauss(count)
        chances[count, :count], weights[count, :count] = (nodes + 1) / 2, widths / 2
    return Plan(
        splits,
        forest.split_start,
        forest.leaf_value,
        forest.category_words,
        forest.expected,
        points,
        chances,
        weights,
    )


@njit(cache=True)
def _trace_paths(splits: NDArray[np.void], split_start: Integers) -> Integers:
    """Fill in `gate` and `earlier_share`; return each tree's most distinct features on a path.

    A gate is the node that the branch leads to, or the root if there is no such branch.
    """
    most = np.zeros(len(split_start) - 1, np.int64)
    for tree in range(len(most)):
        own = splits[split_start[tree] : split_start[tree + 1]]
        parent, distinct = np.zeros(2 * len(own) + 1, np.int64), np.zeros(len(own), np.int64)
        for node in range(len(own)):
            split, gate = own[node], node
            parent[split["left"]] = parent[split["right"]] = node
            while gate and own[parent[gate]]["feature"] != split["feature"]:
                gate = parent[gate]
            split["gate"], split["earlier_share"] = gate, 1.0
            if gate:
                earlier = own[parent[gate]]
                taken = earlier["share"] if earlier["left"] == gate else 1 - earlier["share"]
                split["earlier_share"] = earlier["earlier_share"] * taken
            distinct[node] = distinct[parent[node]] + (gate == 0)
            most[tree] = max(most[tree], distinct[node])
    return most


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def explain_rows(plan: Plan, rows: Floats, out: Floats) -> None:
    """Write to `out[row, output]` each feature's contribution, and last the expected value."""
    features, outputs = rows.shape[1], len(plan.expected)
    nodes = 2 * np.diff(plan.split_start).max() + 1
    values, totals = _scratch(features), _scratch(outputs * features)
    slots = nodes * max(plan.points.max(), 1)
    pull, mean, reach = _scratch(nodes), _scratch(slots), _scratch(slots)
    agrees = np.full(nodes, 2**LANES - 1, np.uint32)
    for first in range(0, len(rows), LANES):
        block = rows[first : first + LANES]
        for lane, row in enumerate(block):
            for feature, value in enumerate(row):
                values[feature, lane] = 0.0 if abs(value) <= ZERO else value
        totals[:] = 0.0
        for tree, points in enumerate(plan.points):
            start, end = plan.split_start[tree], plan.split_start[tree + 1]
            splits, total = plan.splits[start:end], totals[tree % outputs * features :]
            _route(splits, plan.category_words, values, agrees, pull)
            for leaf in range(len(splits) + 1):
                store(mean, len(splits) * points + leaf, plan.leaf_value[start + tree + leaf])
            chances, weights = plan.chances[points, :points], plan.weights[points, :points]
            _pass_up(splits, chances, pull, mean)
            _pass_down(splits, chances, weights, pull, mean, reach, total)
        for lane in range(len(block)):
            for output in range(outputs):
                for feature in range(features):
                    out[first + lane, output, feature] = totals[output * features + feature, lane]
                out[first + lane, output, features] = plan.expected[output]


@njit(inline="always")
def _scratch(rows: int) -> Floats:
    """Zeros whose rows start on a cache line: a vector that straddles two costs double."""
    spare = np.zeros(rows * LANES + 8)
    skipped = 8 - np.int64(spare.ctypes.data) // 8 % 8
    return spare[skipped : skipped + rows * LANES].reshape(rows, LANES)


@njit(inline="always")
def _route(
    splits: NDArray[np.void],
    category_words: NDArray[np.uint32],
    values: Floats,
    agrees: NDArray[np.uint32],
    pull: Floats,
) -> None:
    """Each split's `pull`, and the rows that agree with each branch and with its gate."""
    for node in range(len(splits)):
        split = splits[node]
        if split["words"]:
            left = np.int64(0)
            for lane in range(LANES):
                value = values[split["feature"], lane]
                listed = (value > -1) & (value < 32 * split["words"])
                code = int(value if listed else 0.0)
                word = np.int64(category_words[split["first_word"] + (code >> 5)])
                left |= (word >> (code & 31) & listed) << lane
        else:
            block = load(values, split["feature"])
            zero, blank = block == 0.0, ~(block == block)
            left = np.int64((block <= split["threshold"]) & ~zero)
            left |= np.int64(zero * split["zero_left"] | blank * split["nan_left"])
        so_far, share = agrees[split["gate"]], split["share"]
        agrees[split["left"]], agrees[split["right"]] = so_far & left, so_far & ~left
        store(pull, node, where(so_far, where(left, 1 - share, -share), 0.0))


@njit(inline="always")
def _slots(node: int, splits: int, points: int) -> tuple[int, int]:
    """A node's first slot and its step: a split has a slot for each point, and a leaf has one."""
    return min(node, splits) * points + max(node - splits, 0), int(node < splits)


@njit(inline="always")
def _pass_up(splits: NDArray[np.void], chances: Floats, pull: Floats, mean: Floats) -> None:
    """Each split's mean output at each point. Points are innermost, as none waits for another."""
    size, points = len(splits), len(chances)
    for node in range(size - 1, -1, -1):
        split, pulled = splits[node], load(pull, node)
        share, earlier_share = split["share"], split["earlier_share"]
        left, left_step = _slots(split["left"], size, points)
        right, right_step = _slots(split["right"], size, points)
        for point in range(points):
            known = chances[point] / (chances[point] + (1 - chances[point]) * earlier_share)
            base = load(mean, right + point * right_step)
            gap = load(mean, left + point * left_step) - base
            store(mean, node * points + point, base + (share + known * pulled) * gap)


@njit(inline="always")
def _pass_down(
    splits: NDArray[np.void],
    chances: Floats,
    weights: Floats,
    pull: Floats,
    mean: Floats,
    reach: Floats,
    total: Floats,
) -> None:
    """Add each split's integrated slope to its feature's total."""
    size, points = len(splits), len(chances)
    for point in range(points):
        store(reach, point, 1.0)
    for node in range(size):
        split, pulled = splits[node], load(pull, node)
        share, earlier_share = split["share"], split["earlier_share"]
        left, left_step = _slots(split["left"], size, points)
        right, right_step = _slots(split["right"], size, points)
        slope = 0.0 * pulled
        for point in range(points):
            scale = 1 / (chances[point] + (1 - chances[point]) * earlier_share)
            at_left, at_right = left + point * left_step, right + point * right_step
            here = load(reach, node * points + point)
            gap = load(mean, at_left) - load(mean, at_right)
            slope = slope + weights[point] * earlier_share * scale * scale * here * gap
            to_left = here * (share + chances[point] * scale * pulled)
            store(reach, at_left, to_left)
            store(reach, at_right, here - to_left)
        store(total, split["feature"], load(total, split["feature"]) + slope * pulled)
