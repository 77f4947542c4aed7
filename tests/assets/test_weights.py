import numpy as np
import pyarrow.csv
import pytest
from sklearn import metrics

from roadproof.errors import RoadproofError
from roadproof.evaluation.verification import verify
from tests.homes import QUICK, TestHome, crashes


def sampled():
    """Simulated crashes, of which those with an injury stand for a tenth as many."""
    rng = np.random.default_rng(0)
    return [
        row | {"stands_for": rng.uniform(1, 3) * (1 if row["victims"] else 10)}
        for row in crashes(2020, 900)
    ]


def city(root, rows, **keys):
    home = TestHome(root)
    home.write_rows("2020.csv", rows)
    models = QUICK | {"families": ["logistic"], "trials": 1}
    experiments = {"main": {"features": ["light", "speed"], "models": models}}
    home.write_study(weight="stands_for", experiments=experiments, **keys)
    return home


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return city(tmp_path_factory.mktemp("weighted"), sampled())


def test_the_bundles_scores_are_scikit_learns_with_sample_weight(home, tmp_path):
    for name, content in home.step("bundle")("FROM kept.files"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    made = pyarrow.csv.read_csv(tmp_path / "main/validation_predictions.csv").to_pydict()
    assert set(made["weight"]) <= {row["stands_for"] for row in sampled()}
    y, called = (np.equal(made[name], "injury") for name in ("label", "prediction"))
    oracles = {
        "average_precision": (metrics.average_precision_score, made["p_injury"]),
        "roc_auc": (metrics.roc_auc_score, made["p_injury"]),
        "log_loss": (metrics.log_loss, made["p_injury"]),
        "brier": (metrics.brier_score_loss, made["p_injury"]),
        "accuracy": (metrics.accuracy_score, called),
        "mcc": (metrics.matthews_corrcoef, called),
    }
    scores = {
        r["metric"]: r for r in pyarrow.csv.read_csv(tmp_path / "main/scores.csv").to_pylist()
    }
    for metric, (oracle, given) in oracles.items():
        expected = oracle(y, given, sample_weight=made["weight"])
        assert scores[metric]["value"] == pytest.approx(expected, abs=1e-9)
        assert scores[metric]["weighted"]
    assert "11 validation scores and intervals follow" in list(verify(tmp_path))[-1]
    assert "**The scores are weighted**" in (tmp_path / "main/model_card.md").read_text()


def test_rates_are_weighted_and_leave_out_sealed_records(home):
    read, sealed = home.step("rates"), home.sealed()
    rows = [row for row in sampled() if row["id"] not in sealed]
    hurt, weights, light = (
        np.array([r[k] for r in rows]) for k in ("victims", "stands_for", "light")
    )
    [shares] = read("SELECT sample_share, weighted_share FROM label_shares WHERE label = 'injury'")
    assert shares == pytest.approx((hurt.mean(), np.average(hurt, weights=weights)))
    rates = read(
        """SELECT value, rate FROM rate_by_value
        WHERE ("column", label, describes) = ('light', 'injury', 'population')"""
    )
    expected = {one: np.average(hurt, weights=weights * (light == one)) for one in set(light)}
    assert dict(rates) == pytest.approx(expected)


def test_an_audit_says_that_it_describes_the_sample(home):
    read = home.step("leaks")
    assert read("SELECT DISTINCT describes FROM column_scores") == [("sample",)]
    assert read("SELECT bool_and(message LIKE '%describe the sample.') FROM findings") == [(True,)]


@pytest.mark.parametrize("step", ["rates", "main/bounds"])
def test_a_weight_that_no_record_can_have_is_refused_by_file_and_line(tmp_path, step):
    rows = sampled()[:40]
    for row, bad in zip(rows[3:], ["", 0, -7, "inf", "nan"], strict=False):
        row["stands_for"] = bad
    with pytest.raises(RoadproofError, match=r"2020.csv, line 5: the weight stands_for .*\(5 such"):
        city(tmp_path, rows, split={"strategy": "none"}).step(step)


def test_serious_crashes_are_14_percent_of_ciss_and_3_percent_by_weight(tmp_path, real_data):
    home = TestHome(tmp_path)
    home.write_study(
        source={"files": [str(real_data / "ciss/crash_*.csv")]},
        columns={"EVENTS": "integer"},
        id="CASEID",
        date=None,
        weight="CASEWGT",
        cluster="PSU",
        target={"column": "CAIS", "classes": {"other": [0, 1, 2], "serious": [3, 4, 5, 6]}},
        split={"strategy": "none"},
        experiments={"main": {"features": ["EVENTS"]}},
    )
    query = "SELECT sample_share, weighted_share FROM label_shares WHERE label = 'serious'"
    assert home.step("rates")(query) == [pytest.approx((0.14, 0.03), abs=0.005)]
