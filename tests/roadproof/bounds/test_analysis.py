import datetime as dt
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from benchmarks import bench_bounds
from benchmarks.bench_bounds_coverage import REGIMES, coverage
from roadproof.bounds.analysis import analyse
from roadproof.bounds.plots import plots
from roadproof.plots import png
from roadproof.simulate.population import Population

RNG = np.random.default_rng(0)
X, Y = RNG.integers(3, size=(2, 300))
BLOCKS = {"first": ["x", "x0"]}
AWKWARD = {
    "no records": ({"x": pa.array([], pa.string())}, [], "best_accuracy_low"),
    "one record": ({"x": ["a"]}, [0], "in_sample_ceiling"),
    "five records": ({"x": X[:5]}, [0, 1, 2, 0, 1], "entropy_upper"),
    "one class": ({"x": X}, 0 * Y, "fano_floor"),
    "no feature": ({}, Y, "look_up_accuracy"),
    "constant features": (
        {"x": ["a"] * 300, "z": pa.nulls(300, pa.float64())},
        Y,
        "look_up_accuracy",
    ),
    "every record alone": ({"x": np.arange(300).astype(str)}, Y, "pair_floor"),
    "absent focus class": ({"x": X}, Y % 2, "look_up_accuracy"),
    "class of three": ({"x": X}, np.r_[2, 2, 2, X[3:] % 2], "look_up_balanced_accuracy"),
}


def run(examples, **options):
    defaults = {"bins": {}, "blocks": BLOCKS, "codebook": {}, "seed": 0, "permutations": 20}
    return analyse(examples, **defaults | options)


def codes(analysis):
    return {finding.code for finding in analysis.findings}


@pytest.fixture(scope="module")
def dense():
    examples = Population.invent(4, 3, 3, seed=1, signal=2).sample(5000, seed=0)
    return examples, run(examples)


def test_dense_cells_give_valid_figures_in_order_and_no_finding(dense):
    _, analysis = dense
    assert all(estimate.valid for estimate in analysis.bounds)
    for order in (
        ["best_accuracy_low", "reference_accuracy", "in_sample_ceiling", "best_accuracy_high"],
        ["entropy_lower", "entropy_plug_in", "entropy_upper", "entropy_label"],
    ):
        assert (np.diff([analysis[quantity].value for quantity in order]) > 0).all()
    assert analysis.findings == []


@pytest.mark.parametrize("cores", [1, 8])
def test_tables_do_not_depend_on_the_number_of_cores(dense, monkeypatch, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    assert run(dense[0]).tables() == dense[1].tables()


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_records_give_reasons_in_place_of_figures(examples_of, dense, case):
    fields, y, withheld = AWKWARD[case]
    analysis = run(examples_of(fields, y))
    assert not analysis[withheld].valid
    for name, table in analysis.tables().items():
        assert table.schema == dense[1].tables()[name].schema
        for row in table.to_pylist():
            assert row.get("valid", True) == (row.get("reason") is None)
            if row.get("valid"):
                assert None not in [row[key] for key in row.keys() - {"reason", "feature"}], row
            else:
                assert row.get("value") is None
    assert analysis.findings
    assert not any("nan" in finding.message for finding in analysis.findings)


def test_a_class_of_three_has_no_frontier_or_lift(examples_of):
    analysis = run(examples_of(*AWKWARD["class of three"][:2]))
    assert not any(row.valid for row in analysis.frontier + analysis.locality_lifts)
    assert "rare_focus_class" in codes(analysis)
    assert analysis["best_accuracy_low"].valid


def test_a_few_clusters_give_no_interval(examples_of):
    analysis = run(examples_of({"x": X}, X, cluster=np.arange(300) % 3))
    assert "too few clusters" in analysis["best_accuracy_high"].reason
    assert codes(analysis) == {"bounds_unavailable"}


def test_noise_is_reported_as_no_signal(examples_of):
    assert "no_signal_found" in codes(run(examples_of({"x": X}, Y)))


def test_very_sparse_cells_withhold_all_that_is_looked_up():
    analysis = run(Population.invent(8, 4, 2, seed=0).sample(1000, seed=0))
    assert "too sparse" in analysis["look_up_accuracy"].reason
    assert not any(p.valid for p in analysis.frontier if p.curve == "held_out_cells")
    assert {"sparse_cells", "look_up_invalid"} <= codes(analysis)
    assert analysis["best_accuracy_low"].valid


def test_bounds_on_binned_columns_say_so(examples_of):
    when = [dt.datetime(2020, 1, 1) + dt.timedelta(hours=hour) for hour in range(300)]
    fields = {"x": when, "speed": 10 * X, "lanes": X}
    analysis = run(examples_of(fields, Y), bins={"speed": [15]})
    assert all(one.population.endswith("with x, speed binned") for one in analysis.bounds)
    assert "binned_features" in codes(analysis)
    assert analysis.block_agreement[0].features == 3


def test_disagreeing_cells_are_listed_in_the_codebooks_words(examples_of):
    examples = examples_of({"x": [None] * 2 + ["11"] * 3 + ["12"] * 4}, [0, 2, 0, 0, 1, 0, 0, 0, 0])
    listed = run(examples, codebook={"x": {"11": "dry"}}).disagreeing_cells
    assert [(cell.description, cell.outcomes) for cell in listed] == [
        ("x: dry", "none: 2; minor: 1"),
        ("x: blank", "none: 1; serious: 1"),
    ]


@pytest.mark.parametrize(("features", "values", "rows"), [(60, 6, 2000), (1, 50_000, 60_000)])
def test_many_features_or_values_still_find_the_signal(examples_of, features, values, rows):
    rng = np.random.default_rng(0)
    fields = {f"n{f}": (rng.permutation(rows) % values).astype(str) for f in range(features)}
    y = rng.integers(2, size=rows)
    analysis = run(examples_of(fields | {"x": y ^ (rng.random(rows) < 0.1)}, y, classes=2))
    assert analysis.feature_ranking[0].feature == "x"
    assert 0.86 < analysis["best_accuracy_low"].value < 0.9 < analysis["best_accuracy_high"].value


def test_every_figure_matches_pandas():
    examples = bench_bounds.simulated(20_000)
    analysis = bench_bounds.measured(examples, permutations=5)[2]
    assert np.min(bench_bounds.with_pandas(examples, analysis, permutations=5)) > 0
    altered = replace(analysis, locality_lifts=analysis.locality_lifts[::-1])
    with pytest.raises(AssertionError, match="lifts"):
        bench_bounds.with_pandas(examples, altered, permutations=5)


@pytest.mark.parametrize("regime", REGIMES, ids=lambda regime: regime.name)
def test_intervals_hold_the_truth(regime):
    found = coverage(regime, 25)
    assert min(found.accuracy, found.entropy) >= 22
    assert found.unwidened < found.bracket_width


def test_every_table_has_a_titled_plot(dense):
    drawn = plots(dense[1])
    assert drawn.keys() == dense[1].tables().keys()
    for figure in drawn.values():
        assert figure.get_suptitle()
        assert all(axis.has_data() for axis in figure.axes)
        assert png(figure).startswith(b"\x89PNG")


@pytest.mark.parametrize("case", ["no records", "every record alone", "class of three"])
def test_invalid_figures_are_not_drawn(examples_of, case):
    drawn = plots(run(examples_of(*AWKWARD[case][:2])))
    (axis,) = drawn["locality_by_feature" if case == "class of three" else "look_up_rules"].axes
    assert not axis.has_data()
    assert axis.texts[0].get_text().startswith("Nothing to show")


def test_real_saaq_cells_are_too_sparse_for_the_ceiling_alone(examples_of, real_data):
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    table = pyarrow.csv.read_csv(real_data / "saaq" / "rapports_2018.csv", convert_options=options)
    severity = table["GRAVITE"].to_numpy()
    left_out = [0, 1, 5, 6, 8, 18, 24]
    fields = table.drop_columns([table.column_names[position] for position in left_out])
    analysis = run(examples_of(fields, (severity == "Léger") + 2 * (severity == "Mortel ou grave")))
    assert analysis["majority_accuracy"].value == 0.7936
    assert analysis["best_accuracy_low"].value > 0.83
    assert analysis["entropy_upper"].value < analysis["entropy_label"].value - 0.1
    assert analysis.feature_ranking[0].feature == "CD_GENRE_ACCDN"
    assert codes(analysis) == {"sparse_cells", "look_up_invalid"}
