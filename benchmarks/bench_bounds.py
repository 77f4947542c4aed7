"""The whole set of bounds beside pandas group-bys, and how it grows with the data.

The pandas side codes each column once, reuses its cell ids, shuffles only what matters, and counts
distant pairs with NumPy. It is handed the folds and control blocks free of charge, and draws its
shuffles with Roadproof's generator. It fits the same reference model, one fold after another, with
LightGBM on every core. Both sides are timed with and without that fit.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import Comparison, Seconds, timed
from roadproof.bounds.analysis import Analysis, analyse
from roadproof.bounds.binning import Feature, bin_fields
from roadproof.bounds.blocks import FEWEST_PAIRS, control_blocks
from roadproof.bounds.cells import Cells
from roadproof.bounds.permutation import p_value, shuffles
from roadproof.bounds.reference import PARAMETERS, ROUNDS, links, model_codes
from roadproof.bounds.sampling import FOLDS, assign_folds, mean_interval, share_interval
from roadproof.bounds.tally import LEAST_SIZES
from roadproof.examples import Examples
from roadproof.seeds import derive_seed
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


def now() -> np.ndarray:
    """Wall-clock and processor seconds."""
    return np.array([time.perf_counter(), time.process_time()])


def measured(
    examples: Examples, permutations: int = PERMUTATIONS
) -> tuple[np.ndarray, np.ndarray, Analysis]:
    """Both clocks without the reference model, both for that model, and the analysis."""
    starts, start = {}, now()
    analysis = analyse(
        examples,
        bins={},
        blocks=BLOCKS,
        codebook={},
        seed=SEED,
        permutations=permutations,
        progress=lambda step: starts.update({step: now()}),
    )
    reference = starts["Comparing cells"] - starts["Fitting the reference model"]
    return now() - start - reference, reference, analysis


def our_figures(analysis: Analysis) -> Figures:
    tables = {name: table.to_pandas() for name, table in analysis.tables().items()}
    curves = tables["frontier"].groupby("curve")
    quantities = "entropy_plug_in", "entropy_held_out", "pair_disagreement"
    intervals = "best_accuracy_low", "best_accuracy_high", "entropy_lower", "entropy_upper"
    return {
        "ceilings": tables["ceilings"][["mixed_share", "ceiling", "shuffled"]],
        "tests": tables["permutation_tests"][["observed", "null_mean", "p_value"]],
        "quantities": [analysis[quantity].value for quantity in quantities],
        "intervals": [analysis[quantity].value for quantity in intervals],
        "reference": curves.get_group("reference")[["flagged", "caught"]],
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
        self.cluster = examples.cluster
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

    def intervals(
        self, reference: np.ndarray, other: np.ndarray, totals: np.ndarray
    ) -> list[float]:
        """The ends for accuracy and entropy. The sampling error is Roadproof's own arithmetic."""
        y, own = self.records["y"].to_numpy(), self.counts.to_numpy()[self.records["cell"]]
        classes, rows = own.shape[1], np.arange(len(y))
        overall = np.broadcast_to(self.counts.sum().to_numpy(), own.shape)
        held_out = other + (totals + 0.5) / (totals.sum(axis=1)[:, None] + classes / 2)
        plug_in, *above = (
            np.log2(one.sum(axis=1) / one[rows, y]) for one in (own, overall, held_out, reference)
        )
        ceiling, *achieved = (one.argmax(axis=1) == y for one in (own, reference, overall))
        return [
            share_interval(max(achieved, key=np.sum), self.cluster)[0],
            share_interval(ceiling, self.cluster)[1],
            max(mean_interval(plug_in, self.cluster)[0], 0),
            mean_interval(min(above, key=np.sum), self.cluster)[1],
        ]

    def figures(
        self,
        shuffled: Iterator[np.ndarray],
        controls: dict[str, list[list[str]]],
        reference: np.ndarray,
    ) -> Figures:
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
        intervals, seen = self.intervals(reference, counts, totals), counts.any(axis=1)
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
            "intervals": intervals,
            "reference": self.curve(reference[:, self.focus], y),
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


def plain_reference(examples: Examples, features: list[Feature], fold: np.ndarray) -> np.ndarray:
    """The reference model's chances, from LightGBM on a row for each record."""
    x, y = np.column_stack([*map(model_codes, features)]).astype(np.float32), examples.y
    chances = np.zeros((len(y), len(examples.classes)))
    parameters = PARAMETERS | {"num_threads": 0}
    for held_out in range(FOLDS):
        train, test = np.flatnonzero(fold != held_out), fold == held_out
        *chain, (last, _) = links(y, train, derive_seed(SEED, "reference", held_out))
        for one, rows in chain:
            data = lightgbm.Dataset(
                x[rows], y[rows] == one, categorical_feature=[*range(x.shape[1])]
            )
            chance = lightgbm.train(parameters, data, ROUNDS).predict(x[test])
            chances[test, one] = chance * (1 - chances[test].sum(axis=1))
        chances[test, last] = 1 - chances[test].sum(axis=1)
        chances[test] = (chances[test] * len(train) + 1 / chances.shape[1]) / (len(train) + 1)
    return chances


def with_pandas(
    examples: Examples, analysis: Analysis, permutations: int
) -> tuple[np.ndarray, np.ndarray]:
    """The peer's times, as `measured` gives them, once every valid figure has matched."""
    fold, features = assign_folds(examples.cluster, SEED), bin_fields(examples.fields, {})
    cells = Cells.of([feature.codes for feature in features], examples.y, len(examples.classes))
    controls = {
        name: [
            [FEATURES[position] for position in control]
            for control in control_blocks([*map(FEATURES.index, block)], len(FEATURES), SEED)
        ]
        for name, block in BLOCKS.items()
    }
    start = now()
    reference = plain_reference(examples, features, fold)
    fitted = now()
    shuffled = shuffles(cells, permutations, SEED)
    theirs = GroupBys(examples, fold % 2).figures(shuffled, controls, reference)
    times = now() - fitted, fitted - start
    for name, figures in our_figures(analysis).items():
        ours, other = np.asarray(figures, float), np.asarray(theirs[name], float)
        valid = ~np.isnan(ours)
        np.testing.assert_allclose(ours[valid], other[valid], rtol=0, atol=1e-9, err_msg=name)
    return times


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
    for some in (examples.take(np.arange(ROWS // 20)), examples):
        own, (_, _, analysis) = timed(partial(measured, some))
        other, times = timed(partial(with_pandas, some, analysis, PERMUTATIONS))
        peer = Seconds.of(times[0][0] + times[1][0], other.megabytes)
        yield Comparison(f"{len(some):,} simulated rows, one run", own, "pandas and LightGBM", peer)
    ours = [measured(examples) for _ in range(REPEATS)]
    analysis = ours[0][2]
    seconds, reference = np.min([one[:2] for one in ours], axis=0)
    peer, peer_reference = np.min(
        [with_pandas(examples, analysis, PERMUTATIONS) for _ in range(REPEATS)], axis=0
    )
    yield f"{ROWS:,} simulated rows × {len(FEATURES)} features, {PERMUTATIONS} permutations"
    for clock, own, model, other, other_model in zip(
        ("wall clock", "processor"), seconds, reference, peer, peer_reference, strict=True
    ):
        yield Comparison(f"all but the reference model, {clock}", own, "pandas", other)
        both = "pandas and LightGBM", other + other_model
        yield Comparison(f"with the reference model, {clock}", own + model, *both)
    seconds, reference = seconds[1], reference[1]

    width = analysis["entropy_upper"].value - analysis["entropy_lower"].value
    bracket = analysis["entropy_held_out"].value - analysis["entropy_plug_in"].value
    yield f"entropy interval: {width:.3f} bits wide; plug-in to held-out bracket: {bracket:.3f}"

    large = simulated(10 * ROWS)
    (_, longer), (_, longer_reference), _ = measured(large)
    small_peak, large_peak = peak_megabytes(examples), peak_megabytes(large)
    yield (
        f"ten times the rows, processor: {longer:.3g} s (× {longer / seconds:.1f}), "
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
        (seconds, _), (reference, _), _ = measured(replace(examples, fields=fields))
        yield f"{task}: {seconds:.3g} s, and {reference:.3g} s for the reference model"
