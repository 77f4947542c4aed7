import numpy as np
import pytest

from roadproof.errors import RoadproofError
from roadproof.evaluation.judging import Judged
from roadproof.evaluation.predictions_file import read_predictions
from roadproof.spreadsheet import write_table


def written(folder, classes):
    rng, path = np.random.default_rng(0), folder / "predictions.csv"
    y, predicted = rng.integers(len(classes), size=(2, 200))
    proba = rng.dirichlet(np.ones(len(classes)), 200)
    judged = Judged(y, proba, predicted, np.arange(200) % 25, classes, 0)
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_table(stream, judged.table())
    return path, judged


def test_odd_class_names_are_read_back_as_written(tmp_path):
    classes = ("-1", "1", "1.0", "=x", "a b", "NA", "null", "-", "côte", "cote", "'y", "a,b")
    path, judged = written(tmp_path, classes)
    read = read_predictions(path, focus="-1").judged
    assert read.classes == classes
    for name, value in vars(judged).items():
        np.testing.assert_array_equal(getattr(read, name), value, name)


def test_classes_that_differ_only_in_case_are_refused(tmp_path):
    with pytest.raises(RoadproofError, match="are both p_Hurt"):
        read_predictions(written(tmp_path, ("Hurt", "hurt"))[0])


def test_a_label_may_be_spelt_loosely_and_a_blank_prediction_column_is_ignored(tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text("label,prediction,p_1,p_fatal\n1.0,,0.9,0.1\n FATAL ,,0.2,0.8\n")
    read = read_predictions(path).judged
    assert read.y.tolist() == read.predicted.tolist() == [0, 1]


@pytest.mark.parametrize(("column", "named"), [("Weight", None), ("CASEWGT", "CASEWGT")])
def test_weights_come_from_the_column_weight_unless_another_is_named(tmp_path, column, named):
    path = tmp_path / "theirs.csv"
    path.write_text(f"label,p_a,p_b,{column}\na,0.9,0.1,2.5\nb,0.4,0.6,0\n")
    assert read_predictions(path, weight=named).judged.weight.tolist() == [2.5, 0]


@pytest.mark.parametrize("bad", ["", "-1", "inf"])
def test_a_weight_that_cannot_be_used_is_refused_by_line(tmp_path, bad):
    path = tmp_path / "theirs.csv"
    path.write_text(f"label,p_a,p_b,weight\na,0.9,0.1,2\nb,0.4,0.6,{bad}\n")
    with pytest.raises(RoadproofError, match="line 3: weight is blank, negative"):
        read_predictions(path)
