import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from roadproof.simulate.us_accidents import write_us_accidents


def simulate(folder, rows, **options):
    truth = write_us_accidents(folder, rows, **options)
    return truth, pd.read_csv(truth.files[0])


def in_window(rows):
    return rows[(rows["Source"] == "Source1") & (rows["Start_Time"] >= "2020-10")]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("us"), 30_000)


def test_the_truth_describes_the_rows_written(simulated):
    truth, rows = simulated
    assert rows.shape == (30_000, 46)
    assert rows["ID"].tolist() == truth.record_id.to_pylist()
    assert (rows["Severity"] == truth.labels + 1).all()
    assert truth.probabilities.sum(axis=1) == pytest.approx(1)
    assert np.bincount(truth.labels) / len(rows) == pytest.approx(
        truth.probabilities.mean(axis=0), abs=0.006
    )
    assert (rows["Start_Time"].min()[:7], rows["Start_Time"].max()[:7]) == ("2019-01", "2023-03")


def test_feeds_label_differently_and_the_first_changes_scale(simulated):
    _, rows = simulated
    first = rows["Source"] == "Source1"
    assert set(in_window(rows)["Severity"]) == {2, 4}
    assert (in_window(rows)["Severity"] == 4).mean() == pytest.approx(0.03, abs=0.005)
    assert set(rows.loc[first, "Severity"]) == {1, 2, 3, 4}
    assert (rows.loc[~first, "Severity"] >= 3).mean() == pytest.approx(0.34, abs=0.03)
    assert (rows["End_Lat"].notna() == first).all()


def test_the_description_nearly_states_the_label(simulated):
    rows = in_window(simulated[1])
    closed = rows["Description"].str.contains("closed")
    assert 0.4 < average_precision_score(rows["Severity"] == 4, closed) < 0.9


def test_only_drift_makes_a_random_split_flatter(simulated, tmp_path):
    def optimism(rows):
        rows = in_window(rows)
        place, y = rows[["Start_Lat", "Start_Lng"]].to_numpy(), (rows["Severity"] == 4).to_numpy()
        scores = []
        for key in (np.arange(len(rows)), rows["Start_Time"].rank().to_numpy()):
            train = key < np.quantile(key, 0.7)
            model = lightgbm.train(
                {"objective": "binary", "verbose": -1, "num_threads": 1},
                lightgbm.Dataset(place[train], y[train]),
                40,
            )
            scores.append(average_precision_score(y[~train], model.predict(place[~train])))
        return scores[0] - scores[1]

    assert optimism(simulated[1]) > 0.1
    assert abs(optimism(simulate(tmp_path, 30_000, drift=0)[1])) < 0.04


def test_a_seed_gives_the_same_file(tmp_path):
    first, again, other = (
        write_us_accidents(tmp_path / str(run), 50, seed=seed).files[0].read_bytes()
        for run, seed in enumerate([1, 1, 2])
    )
    assert first == again != other


def test_the_header_is_the_real_one(simulated, real_data):
    real = pd.read_csv(real_data / "us_accidents" / "sample_2023_edition.csv", nrows=0)
    assert list(simulated[1]) == list(real)
