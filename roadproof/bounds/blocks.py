"""Whether a block of features matters more than as many features taken at random."""

import functools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from roadproof.bounds.cells import Cells
from roadproof.bounds.estimate import judged, too_few
from roadproof.seeds import derive_seed

CONTROLS = 20
FEWEST_PAIRS = 100


@dataclass(frozen=True)
class BlockAgreement:
    """The share of pairs that differ only inside a block and have one label.

    Below the controls, the block matters more than most. Pairs are unordered, identical records
    are left out, and a control with too few pairs is dropped.
    """

    block: str
    features: int
    pairs: int
    agreement: float
    controls: int
    control_mean: float
    control_sd: float
    control_low: float
    control_high: float
    valid: bool = True
    reason: str | None = None


def control_blocks(block: Collection[int], features: int, seed: int) -> list[frozenset[int]]:
    """Twenty other blocks of the same size, drawn independently; none if there is no other."""
    rng = np.random.default_rng(derive_seed(seed, "bounds", "controls", len(block)))
    controls: list[frozenset[int]] = []
    while 0 < len(block) < features and len(controls) < CONTROLS:
        drawn = frozenset(rng.choice(features, len(block), replace=False).tolist())
        if drawn != set(block):
            controls.append(drawn)
    return controls


def block_agreement(
    cells: Cells, blocks: Mapping[str, Collection[int]], seed: int
) -> list[BlockAgreement]:
    """One row for each block, which lists the positions of its features."""

    @functools.cache
    def agreement(block: frozenset[int]) -> tuple[int, float]:
        pairs = cells.pairs_differing_in(block)
        return pairs.total // 2, pairs.agreeing / (pairs.total or math.nan)

    rows = []
    for name, members in blocks.items():
        block = frozenset(members)
        pairs, share = agreement(block)
        drawn = map(agreement, control_blocks(block, len(cells.masks), seed))
        controls = [value for support, value in drawn if support >= FEWEST_PAIRS]
        spread = np.array(controls if len(controls) > 1 else [math.nan] * 2)
        summary = spread.mean(), spread.std(ddof=1), spread.min(), spread.max()
        reason = (
            (None if block else "none of its columns is a feature")
            or too_few(pairs, "pairs that differ only inside it", FEWEST_PAIRS)
            or too_few(len(controls), "other blocks of its size with enough pairs", CONTROLS // 2)
        )
        row = BlockAgreement(name, len(block), pairs, share, len(controls), *summary)
        rows.append(judged(row, reason))
    return rows
