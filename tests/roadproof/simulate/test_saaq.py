import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

from roadproof.errors import RoadproofError
from roadproof.simulate.saaq import write_saaq

NOT_FEATURES = ["YEAR", "ID", "SEVERITY", "REGION", "RDWX", "NUM_VICTIMS", "PED"]


def read(files):
    parts = [pd.read_csv(path, dtype=str, keep_default_na=False) for path in files]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    truth = write_saaq(tmp_path_factory.mktemp("saaq"), 30_003, language="en")
    return truth, read(truth.files)


def test_the_truth_describes_the_rows_written(english):
    truth, rows = english
    assert len(rows) == 30_003
    assert rows["ID"].tolist() == truth.record_id.to_pylist()
    assert rows["ID"].is_unique
    assert rows["ID"].str.startswith("SIM-").all()
    merged = rows["SEVERITY"].str.replace("below the reporting threshold", "only")
    assert merged.tolist() == [truth.classes[label] for label in truth.labels]


def test_labels_follow_chances_that_carry_a_realistic_signal(english):
    truth, _ = english
    shares = np.bincount(truth.labels) / len(truth.labels)
    assert shares == pytest.approx(truth.probabilities.mean(axis=0), abs=0.005)
    assert shares == pytest.approx([0.8, 0.19, 0.008], rel=0.2)
    assert 0.35 < matthews_corrcoef(truth.labels, truth.probabilities.argmax(axis=1)) < 0.47


def test_records_of_one_cell_have_the_same_chances(english):
    truth, rows = english
    features = rows.columns.drop(NOT_FEATURES).tolist()
    cells = rows.assign(chance=truth.probabilities[:, 0]).groupby(features)["chance"]
    assert cells.nunique().max() == 1
    assert cells.ngroups < 0.9 * len(rows)


def test_victim_columns_leak_the_label(english):
    truth, rows = english
    assert truth.leaks == ("NUM_VICTIMS", "PED")
    assert ((rows["NUM_VICTIMS"] != "0") == (truth.labels > 0)).all()
    assert truth.labels[rows["PED"] == "Y"].min() == 1
    assert truth.labels[rows["ACCDN_TYPE"] == "pedestrian"].min() == 0


def test_a_year_does_not_depend_on_the_others(tmp_path):
    both = write_saaq(tmp_path / "both", 200, years=[2019, 2020], drift=1)
    alone = write_saaq(tmp_path / "alone", 100, years=[2020], drift=1)
    reseeded = write_saaq(tmp_path / "reseeded", 100, years=[2020], drift=1, seed=1)
    assert both.files[1].read_bytes() == alone.files[0].read_bytes()
    assert reseeded.files[0].read_bytes() != alone.files[0].read_bytes()


def test_drift_lowers_speed_limits_over_the_years(tmp_path):
    rows = read(write_saaq(tmp_path, 8000, years=[2018, 2022], language="en", drift=1).files)
    slow = (rows["SPD_LIM"] == "<50").groupby(rows["YEAR"]).mean()
    assert slow["2022"] > slow["2018"] + 0.05


def test_chunks_join_into_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr("roadproof.simulate.truth.CHUNK_ROWS", 4)
    rows = read(write_saaq(tmp_path, 10, years=[2018]).files)
    assert rows["NO_SEQ_COLL"].tolist() == [f"SIM-2018 _ {number}" for number in range(1, 11)]


def test_french_files_have_the_real_headers_and_codes(tmp_path, real_data):
    real = read([real_data / "saaq" / "rapports_2018.csv"])
    simulated = read(write_saaq(tmp_path, 5000, years=[2018]).files)
    assert list(simulated) == list(real)
    for name in real.columns.drop("NO_SEQ_COLL"):
        assert set(simulated[name]) <= set(real[name]), name


@pytest.mark.parametrize("options", [{"rows": -1}, {"years": []}, {"language": "de"}])
def test_impossible_requests_are_refused(tmp_path, options):
    with pytest.raises(RoadproofError):
        write_saaq(tmp_path, **{"rows": 10} | options)
