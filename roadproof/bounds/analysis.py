"""Every bound for one set of labelled records."""

import typing
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from roadproof.bounds import headline
from roadproof.bounds.binning import bin_fields
from roadproof.bounds.blocks import BlockAgreement, block_agreement
from roadproof.bounds.cells import Cells
from roadproof.bounds.diagnosis import diagnose
from roadproof.bounds.disagreement import DisagreeingCell, disagreeing_cells
from roadproof.bounds.estimate import Estimate, judged
from roadproof.bounds.frontier import FrontierPoint, frontier
from roadproof.bounds.locality import Lift, locality_lifts
from roadproof.bounds.look_up import LookUp, look_up_rules, precedents
from roadproof.bounds.permutation import (
    Ceiling,
    PermutationTest,
    ceilings,
    permutation_tests,
    shuffled_tally,
)
from roadproof.bounds.reference import reference_chances
from roadproof.bounds.resolution import Resolution, resolution
from roadproof.bounds.sampling import assign_folds
from roadproof.bounds.tally import Tally
from roadproof.examples import Examples
from roadproof.findings import Finding
from roadproof.models.threads import allowed
from roadproof.tables import table_of


@dataclass(frozen=True)
class Analysis:
    """The rows of each table, and the findings. An invalid row's figures are NaN."""

    classes: tuple[str, ...]
    focus: int
    base_rate: float
    findings: list[Finding]
    bounds: list[Estimate]
    ceilings: list[Ceiling]
    look_up_rules: list[LookUp]
    frontier: list[FrontierPoint]
    locality_lifts: list[Lift]
    locality_by_feature: list[Lift]
    block_agreement: list[BlockAgreement]
    feature_ranking: list[Resolution]
    resolution: list[Resolution]
    permutation_tests: list[PermutationTest]
    disagreeing_cells: list[DisagreeingCell]

    def __getitem__(self, quantity: str) -> Estimate:
        """The row of `bounds` for a quantity."""
        return {estimate.quantity: estimate for estimate in self.bounds}[quantity]

    def tables(self) -> dict[str, pa.Table]:
        """Every table but the findings, with the same columns whatever the data."""
        return {
            name: table_of(typing.get_args(hint)[0], getattr(self, name))
            for name, hint in typing.get_type_hints(Analysis).items()
            if typing.get_origin(hint) is list and name != "findings"
        }


def analyse(
    examples: Examples,
    *,
    bins: Mapping[str, Sequence[float]],
    blocks: Mapping[str, Sequence[str]],
    codebook: Mapping[str, Mapping[str, str]],
    seed: int,
    permutations: int = 200,
    progress: Callable[[str], object] = lambda step: None,
) -> Analysis:
    """Bounds what can be predicted from every column of `examples.fields`.

    `bins` gives edges by column, `blocks` columns by block and `codebook` words by column and code.
    They may name columns that are not fields. `progress` is told each step as it starts.
    """
    y, focus, classes, cluster = examples.y, examples.focus, examples.classes, examples.cluster
    progress("Finding cells")
    features = bin_fields(examples.fields, bins)
    codes, names = [f.codes for f in features], [f.name for f in features]
    cells = Cells.of(codes, y, len(classes), focus)
    fold = assign_folds(cluster, seed)
    half = fold % 2

    progress("Fitting the reference model")
    reference = reference_chances(cells, features, fold, seed)

    progress("Comparing cells")
    positions = {
        block: [position for position, f in enumerate(features) if f.column in columns]
        for block, columns in blocks.items()
    }
    # The kernels release the interpreter's lock, and each step draws from a seed of its own.
    with ThreadPoolExecutor(allowed()) as pool:
        agreement = pool.submit(block_agreement, cells, positions, seed)
        shuffled = pool.submit(shuffled_tally, cells, permutations, seed)
        lifts = pool.submit(locality_lifts, cells, names, seed)
        resolved = pool.submit(resolution, cells, codes, names, half)
        seen = precedents(cells, half)
        rules = look_up_rules(seen, y, cluster)
        curves = frontier(cells, seen, reference)
        accuracy = headline.accuracy_bounds(cells, reference, cluster)
        entropy = headline.entropy_bounds(cells, reference, half, cluster)
        observed = Tally.of(cells.counts, focus)
        disagreeing = disagreeing_cells(cells, features, classes, codebook)
    (alone, added), (by_distance, by_feature) = resolved.result(), lifts.result()
    null = shuffled.result()
    label_bits = float(Tally.of([cells.class_totals]).entropy())

    binned = list(dict.fromkeys(f.column for f in features if f.binned))
    proviso = f", with {', '.join(binned)} binned" if binned else ""
    floors = headline.cell_figures(observed, null, len(classes))
    estimates = [*accuracy, *entropy, *floors, *headline.look_up_figures(rules)]
    rows: dict[str, list[Any]] = {
        "bounds": [replace(one, population=one.population + proviso) for one in estimates],
        "ceilings": ceilings(observed, null),
        "look_up_rules": rules,
        "frontier": curves,
        "locality_lifts": by_distance,
        "locality_by_feature": by_feature,
        "block_agreement": agreement.result(),
        "feature_ranking": alone,
        "resolution": added,
        "permutation_tests": permutation_tests(observed, null, label_bits),
    }
    if np.count_nonzero(cells.class_totals) < 2:
        reason = "the records hold fewer than two classes"
        rows = {name: [judged(row, reason) for row in table] for name, table in rows.items()}
    bounds, in_focus = {e.quantity: e for e in rows["bounds"]}, int(cells.class_totals[focus])
    return Analysis(
        classes=classes,
        focus=focus,
        base_rate=in_focus / max(len(y), 1),
        findings=list(diagnose(bounds, binned, classes[focus], in_focus)),
        disagreeing_cells=disagreeing,
        **rows,
    )
