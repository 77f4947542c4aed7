"""The largest cells whose records disagree: crashes recorded alike that ended differently."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roadproof.bounds.binning import BLANK, Feature
from roadproof.bounds.cells import Cells

LISTED = 20


@dataclass(frozen=True)
class DisagreeingCell:
    """`counts` follows the order of the classes, and `outcomes` says the same in words."""

    rank: int
    records: int
    counts: tuple[int, ...]
    outcomes: str
    description: str


def disagreeing_cells(
    cells: Cells,
    features: Sequence[Feature],
    classes: Sequence[str],
    codebook: Mapping[str, Mapping[str, str]],
) -> list[DisagreeingCell]:
    """Largest first, with ties in the order of the packed codes."""
    repeated = np.flatnonzero(cells.sizes > 1)
    mixed = repeated[np.count_nonzero(cells.counts[repeated], axis=1) > 1]
    largest = mixed[np.lexsort([*cells.words[:, mixed], -cells.sizes[mixed]])[:LISTED]]

    def words(feature: Feature, cell: int) -> str:
        code = feature.codes[cells.first[cell]]
        label = feature.labels[code]
        meaning = codebook.get(feature.name, {}).get(label, label) if code else BLANK
        return f"{feature.name}: {meaning}"

    return [
        DisagreeingCell(
            rank,
            int(cells.sizes[cell]),
            counts := tuple(cells.counts[cell].tolist()),
            "; ".join(f"{name}: {n:,}" for name, n in zip(classes, counts, strict=True) if n),
            "; ".join(words(feature, cell) for feature in features),
        )
        for rank, cell in enumerate(largest, start=1)
    ]
