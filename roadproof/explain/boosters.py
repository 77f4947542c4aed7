"""Each booster's plan, kept until the booster changes.

Reading a model's text costs several times as much as explaining one row, and LightGBM does not say
when it has been trained further, rolled back, shuffled or edited. So its leaves are compared with
the plan's on every call. Only the C API can do that quickly enough.
"""

import ctypes
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from lightgbm import Booster
from lightgbm.libpath import _LIB
from numba import njit

from roadproof.explain.forest import flatten
from roadproof.explain.treeshap import Floats, Integers, Plan, plan_of

_GET_LEAF = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_void_p
)(("LGBM_BoosterGetLeafValue", _LIB))


@dataclass(frozen=True)
class _Kept:
    plan: Plan
    leaf_start: Integers
    # Loading another model into a booster gives it a new handle, which compares by identity.
    stamp: tuple[ctypes.c_void_p, int, int]


_kept: WeakKeyDictionary[Booster, _Kept] = WeakKeyDictionary()


def current_plan(booster: Booster) -> Plan:
    stamp = booster._handle, booster.num_trees(), booster.best_iteration
    kept = _kept.get(booster)
    if not (
        kept
        and kept.stamp == stamp
        and _same_leaves(_GET_LEAF, booster._handle.value, kept.leaf_start, kept.plan.leaf_value)
    ):
        forest = flatten(booster.model_to_string())
        kept = _kept[booster] = _Kept(plan_of(forest), forest.leaf_start, stamp)
    return kept.plan


@njit(cache=True)
def _same_leaves(get_leaf: Any, handle: int, leaf_start: Integers, leaf_value: Floats) -> bool:
    found = np.empty(1)
    for tree in range(len(leaf_start) - 1):
        for leaf, value in enumerate(leaf_value[leaf_start[tree] : leaf_start[tree + 1]]):
            if get_leaf(handle, tree, leaf, found.ctypes) or found[0] != value:
                return False
    return True
