"""The whole set of bounds beside pandas group-bys, and how it grows with the data.

The pandas side codes each column once, reuses its cell ids, shuffles only what matters, and counts
distant pairs with NumPy. It is handed the folds, shuffles and control blocks free of charge.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import Comparison, timed
from roadproof.bounds.analysis import Analysis, analyse
from roadproof.bounds.binning import bin_fields
from roadproof.bounds.blocks import FEWEST_PAIRS, control_blocks
from roadproof.bounds.cells import Cells
from roadproof.bounds.permutation import p_value, shuffles
from roadproof.bounds.sampling import assign_folds
from roadproof.bounds.tally import LEAST_SIZES
from roadproof.examples import Examples
from roadproof.simulate.saaq import write_saaq

ROWS = 236_000
PERMUTATIONS = 200
REPEATS = 3
SEED = 0
BLOCKS = {
    "time": ["MONTH", "HOUR", "WKDY_WKND"],
    "participants": ["ACCDN_TYPE", "NUM_VEH", "LT_TRK", "HVY_VEH", "MTRCYC", "BICYC"],
    "environment": [
        *("SPD_LIM", "RD_COND", "LIGHT", "ZONE", "PUB_PRIV_RD"),
        *("ASPECT", "LONG_LOC", "RD_CONFG", "WEATHER"),
    ],
}
FEATURES = [name for block in BLOCKS.values() for name in block]

Figures = dict[str, object]


def simulated(rows: int) -> Examples:
    options = pyarrow.csv.ConvertOptions(
        include_columns=FEATURES,
        column_types=dict.fromkeys(FEATURES, pa.string()),
        strings_can_be_null=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        truth = write_saaq(Path(folder), rows, language="en")
        files = [pyarrow.csv.read_csv(path, convert_options=options) for path in truth.files]
    ids, fields = truth.record_id.combine_chunks(), pa.concat_tables(files).combine_chunks()
    return Examples(
        ids, fields, truth.labels, truth.classes, 2, np.arange(rows), np.zeros(rows, bool)
    )


def measured(examples: Examples, permutations: int = PERMUTATIONS) -> tuple[float, float, Analysis]:
    """Seconds without the reference model, seconds for that model, and the analysis."""
    starts = {}
    seconds, analysis = timed(
        lambda: analyse(
            examples,
            bins={},
            blocks=BLOCKS,
            codebook={},
            seed=SEED,
            permutations=permutations,
            progress=lambda step: starts.update({step: time.perf_counter()}),
        )
    )
    reference = starts["Comparing cells"] - starts["Fitting the reference model"]
    return seconds - reference, reference, analysis


def our_figures(analysis: Analysis) -> Figures:
    tables = {name: table.to_pandas() for name, table in analysis.tables().items()}
    curves = tables["frontier"].groupby("curve")
    quantities = "entropy_plug_in", "entropy_held_out", "pair_disagreement"
    return {
        "ceilings": tables["ceilings"][["mixed_share", "ceiling", "shuffled"]],
        "tests": tables["permutation_tests"][["observed", "null_mean", "p_value"]],
        "quantities": [analysis[quantity].value for quantity in quantities],
        "look_up": tables["look_up_rules"][["value", "records"]],
        "in_sample": curves.get_group("in_sample")[["flagged", "caught"]],
        "held_out_cells": curves.get_group("held_out_cells")[["flagged", "caught"]],
        "lifts": tables["locality_lifts"][["pairs", "focus_pairs"]],
        "by_feature": tables["locality_by_feature"][["pairs", "focus_pairs"]],
        "blocks": tables["block_agreement"][["agreement", "control_mean"]],
        "ranking": tables["feature_ranking"][["cells", "lone_share", "information"]],
        "resolution": tables["resolution"][["cells", "lone_share", "information"]],
        "disagreeing": tables["disagreeing_cells"]["records"],
    }


class GroupBys:
    """The same figures from pandas."""

    def __init__(self, examples: Examples, half: np.ndarray) -> None:
        self.focus, self.classes = examples.focus, list(range(len(examples.classes)))
        codes = examples.fields.to_pandas().apply(lambda column: pd.factorize(column)[0])
        cell = codes.groupby(FEATURES, sort=False).ngroup()
        self.records = codes.astype(np.int8).assign(y=examples.y, half=half, cell=cell)
        self.counts = self.count(self.records, "cell")
        self.cells = self.records.groupby("cell")[FEATURES].first().join(self.counts)

    def count(self, records: pd.DataFrame, *keys: str) -> pd.DataFrame:
        counts = records.groupby([*keys, "y"]).size().unstack(fill_value=0)
        return counts.reindex(columns=self.classes, fill_value=0)

    def in_sample(self, counts: np.ndarray, lone: int) -> list[float]:
        """The ceilings, entropy, pair agreement and focus pairs, from the repeated cells."""
        size, most, pairs = counts.sum(axis=1), counts.max(axis=1), counts * (counts - 1)
        ceilings = [(most.sum() + lone) / len(self.records)] + [
            most[size >= m].sum() / max(size[size >= m].sum(), 1) for m in LEAST_SIZES[1:]
        ]
        bits = (counts * np.log2(size[:, None] / counts.clip(1))).sum() / len(self.records)
        agreement = (pairs.sum(axis=1) / (size - 1)).sum() / size.sum()
        return [*ceilings, bits, agreement, pairs[:, self.focus].sum()]

    def other_half(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """For each record, the other half's class counts in its cell and in all."""
        other = 1 - self.records["half"]
        index = pd.MultiIndex.from_arrays([self.records[key], other])
        counts = self.count(self.records, key, "half").reindex(index, fill_value=0)
        return counts.to_numpy(), self.count(self.records, "half").to_numpy()[other]

    def held_out(self, features: list[str]) -> tuple[int, float, float]:
        key = self.records.groupby(features, sort=False).ngroup() if features else 0
        counts = self.count(self.records.assign(key=key), "key", "half").unstack(fill_value=0)
        halves = [counts.xs(half, axis=1, level="half").to_numpy() for half in (0, 1)]
        bits = 0.0
        for fitted, scored in halves, halves[::-1]:
            prior = (fitted.sum(axis=0) + 0.5) / (fitted.sum() + len(self.classes) / 2)
            bits -= (scored * np.log2((fitted + prior) / (fitted.sum(axis=1)[:, None] + 1))).sum()
        lone = (sum(halves).sum(axis=1) == 1).sum()
        return len(counts), lone / len(self.records), bits / len(self.records)

    def pairs(self, free: list[str]) -> np.ndarray:
        """By the classes of both members, the pairs that differ, and only in these features."""
        kept = [name for name in FEATURES if name not in free]
        merged = self.cells.groupby(kept, sort=False)[self.classes].sum().to_numpy()
        return merged.T @ merged - self.counts.to_numpy().T @ self.counts.to_numpy()

    def lifts(self) -> np.ndarray:
        codes = np.ascontiguousarray(self.cells[FEATURES].to_numpy().T)
        size, focus = self.counts.sum(axis=1).to_numpy(float), self.counts[self.focus].to_numpy()
        anchors, totals = np.flatnonzero(focus), np.zeros((2, len(FEATURES) + 1))
        for anchor in anchors:
            distance = (codes != codes[:, [anchor]]).sum(axis=0, dtype=np.uint8)
            totals[0] += focus[anchor] * np.bincount(distance, size, totals.shape[1])
            totals[1] += focus[anchor] * np.bincount(
                distance[anchors], focus[anchors], totals.shape[1]
            )
        totals[:, 0] -= focus.sum()
        return totals.T

    def curve(self, score: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        steps = pd.Series(y == self.focus).groupby(-score).agg(["size", "sum"]).cumsum()
        steps = steps.drop_duplicates("sum").query("sum > 0")
        level = steps["sum"] * 200 // self.counts[self.focus].sum()
        return steps[(level > level.shift(fill_value=0)) | (steps["sum"] == steps["sum"].max())]

    def figures(self, shuffled: list[np.ndarray], controls: dict[str, list[list[str]]]) -> Figures:
        y, size = self.records["y"].to_numpy(), self.counts.sum(axis=1)
        lone, mixed = (size == 1).sum(), self.counts.max(axis=1) < size
        dealt = pd.DataFrame({"cell": size.index.repeat(size.where(size > 1, 0))})
        observed = np.array(self.in_sample(self.counts[size > 1].to_numpy(), lone))
        shuffled_counts = (self.count(dealt.assign(y=s[: len(dealt)]), "cell") for s in shuffled)
        null = np.array([self.in_sample(counts.to_numpy(), lone) for counts in shuffled_counts])
        shares = self.records["y"].value_counts(normalize=True)
        label_bits = -(shares * np.log2(shares)).sum()
        real, unreal = (
            (s[..., 0], label_bits - s[..., -3], s[..., -2], s[..., -1]) for s in (observed, null)
        )

        counts, totals = self.other_half("cell")
        seen = counts.any(axis=1)
        counts, prior, truth = counts[seen], (totals / totals.sum(axis=1)[:, None])[seen], y[seen]
        right, balanced = (
            pd.Series(np.where(v == v.max(axis=1)[:, None], prior, -1).argmax(axis=1) == truth)
            for v in (counts, counts / prior)
        )

        def agreement(block: list[str]) -> float:
            pairs = self.pairs(block)
            return pairs.trace() / pairs.sum() if pairs.sum() >= 2 * FEWEST_PAIRS else np.nan

        saved = np.array([0, 0, self.held_out([])[2]]), np.array([1, 1, -1])
        alone = {name: saved[0] + saved[1] * self.held_out([name]) for name in FEATURES}
        order = sorted(FEATURES, key=lambda name: -alone[name][2])
        added = [self.held_out(order[: rank + 1]) for rank in range(len(order))]
        near = [self.pairs([name])[self.focus] for name in FEATURES]
        own_rate = (self.counts[self.focus] / size).to_numpy()[self.records["cell"]]
        return {
            "ceilings": [
                (size[mixed & (size >= m)].sum() / max(size[size >= m].sum(), 1), value, mean)
                for m, value, mean in zip(LEAST_SIZES, observed, null.mean(axis=0), strict=False)
            ],
            "tests": [(a, b.mean(), p_value(a, b)) for a, b in zip(real, unreal, strict=True)],
            "quantities": [observed[-3], added[-1][2], 1 - observed[-2]],
            "look_up": [
                (right.mean(), len(truth)),
                (balanced.groupby(truth).mean().mean(), len(truth)),
            ],
            "in_sample": self.curve(own_rate, y),
            "held_out_cells": self.curve(counts[:, self.focus] / counts.sum(axis=1), truth),
            "lifts": self.lifts(),
            "by_feature": [(pairs.sum(), pairs[self.focus]) for pairs in near],
            "blocks": [
                (agreement(block), np.nanmean([agreement(other) for other in controls[name]]))
                for name, block in BLOCKS.items()
            ],
            "ranking": [alone[name] for name in order],
            "resolution": saved[0] + saved[1] * added,
            "disagreeing": size[mixed].nlargest(20),
        }


def with_pandas(
    examples: Examples, analysis: Analysis, permutations: int, repeats: int = 1
) -> float:
    """Seconds for pandas, once its figures have matched every valid one of the analysis."""
    half = assign_folds(examples.cluster, SEED) % 2
    codes = [feature.codes for feature in bin_fields(examples.fields, {})]
    cells = Cells.of(codes, examples.y, len(examples.classes))
    shuffled = [labels.astype(np.int8) for labels in shuffles(cells, permutations, SEED)]
    controls = {
        name: [
            [FEATURES[position] for position in control]
            for control in control_blocks([*map(FEATURES.index, block)], len(FEATURES), SEED)
        ]
        for name, block in BLOCKS.items()
    }
    seconds, theirs = timed(lambda: GroupBys(examples, half).figures(shuffled, controls), repeats)
    for name, figures in our_figures(analysis).items():
        ours, other = np.asarray(figures, float), np.asarray(theirs[name], float)
        valid = ~np.isnan(ours)
        np.testing.assert_allclose(ours[valid], other[valid], rtol=0, atol=1e-9, err_msg=name)
    return seconds


def peak_megabytes(examples: Examples) -> float:
    """The most memory held in arrays at once. Arrow's and LightGBM's own buffers are not seen."""
    tracemalloc.start()
    measured(examples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run() -> Iterator[Comparison | str]:
    examples = simulated(ROWS)
    measured(examples.take(np.arange(2000)))
    seconds, reference, analysis = min(
        (measured(examples) for _ in range(REPEATS)), key=lambda m: m[0]
    )
    peer = "pandas", with_pandas(examples, analysis, PERMUTATIONS, REPEATS)
    task = f"{ROWS:,} simulated rows × {len(FEATURES)} features, {PERMUTATIONS} permutations"
    yield Comparison(task, seconds, *peer)
    yield Comparison("the reference model alone", reference)
    yield Comparison("with the reference model, which pandas omits", seconds + reference, *peer)

    width = analysis["entropy_upper"].value - analysis["entropy_lower"].value
    bracket = analysis["entropy_held_out"].value - analysis["entropy_plug_in"].value
    yield f"entropy interval: {width:.3f} bits wide; plug-in to held-out bracket: {bracket:.3f}"

    large = simulated(10 * ROWS)
    longer, longer_reference, _ = measured(large)
    small_peak, large_peak = peak_megabytes(examples), peak_megabytes(large)
    yield (
        f"ten times the rows: {longer:.3g} s (× {longer / seconds:.1f}), "
        f"{longer + longer_reference:.3g} s with the reference model "
        f"(× {(longer + longer_reference) / (seconds + reference):.1f}), "
        f"arrays peak at {large_peak:.0f} MB (× {large_peak / small_peak:.1f}); "
        f"n log n is × {10 * np.log(10 * ROWS) / np.log(ROWS):.1f}"
    )

    rng = np.random.default_rng(SEED)
    for task, sizes in ("60 features", [8] * 42), ("a feature of 50,000 values", [50_000]):
        fields = examples.fields
        for number, size in enumerate(sizes):
            values = pa.array(rng.integers(size, size=ROWS)).cast(pa.string())
            fields = fields.append_column(f"noise {number}", values)
        seconds, reference, _ = measured(replace(examples, fields=fields))
        yield f"{task}: {seconds:.3g} s, and {reference:.3g} s for the reference model"
