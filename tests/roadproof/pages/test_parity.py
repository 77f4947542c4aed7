"""The browser gives Python's figures, from raw fields."""

import json
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from assets.studies import plan
from roadproof.explain.forest import flatten
from roadproof.explain.reasons import contributions
from roadproof.pages.codebook import fields_of
from roadproof.pages.what_if import raw_values
from roadproof.records.labels import Class
from roadproof.records.population import to_examples
from roadproof.tables import rows_of
from warehouse.store import Store

RECORDS = 1000
# As text, which crosses to the browser far faster than Playwright's own encoding.
SCORE = "async rows => JSON.stringify(JSON.parse(rows).map(await roadproof.ready))"


def awkward_records(examples, model):
    """Records in which each field is sometimes blank, unseen, in capitals or on a threshold."""
    rng = np.random.default_rng(0)
    columns = examples.fields.take(rng.permutation(len(examples))[:RECORDS]).to_pydict()
    forest = flatten(model.estimator.booster.model_to_string())
    numbers = {one.name: at for at, one in enumerate(model.features.inputs) if one.kind == "number"}
    for name, values in columns.items():
        cuts = forest.threshold[forest.feature == numbers.get(name, -1)]
        for row, draw in enumerate(rng.random(RECORDS)):
            if draw < 0.05:
                values[row] = None
            elif draw < 0.15 and isinstance(values[row], str):
                values[row] = values[row].upper() if draw < 0.1 else "never seen"
            elif draw < 0.3 and len(cuts) and not pa.types.is_boolean(examples.fields[name].type):
                cut = rng.choice(cuts)
                values[row] = float(cut if draw < 0.2 else np.nextafter(cut, np.inf))
    records = pa.table(columns)
    x = model.features.matrix(records)
    numeric = np.isin(forest.feature, list(numbers.values()))
    assert (x[:, forest.feature[numeric]] == forest.threshold[numeric]).any(axis=1).sum() > 50
    return records


def assert_parity(page, examples, model):
    records = awkward_records(examples, model)
    scores = json.loads(page.evaluate(SCORE, json.dumps(raw_values(records, model.fields))))
    made, x = model.predict(records), model.features.matrix(records)
    expected = {
        "probabilities": made.proba,
        "predicted": made.predicted,
        "abstained": made.abstained,
        "shap": model.estimator.booster.predict(x, pred_contrib=True, num_threads=1),
        "effects": model.calibration.scale * contributions(model, records),
    }
    for name, values in expected.items():
        found = np.array([score[name] for score in scores], dtype=float)
        np.testing.assert_allclose(found, values, rtol=0, atol=1e-9, err_msg=name)


@pytest.mark.parametrize(
    ("classes", "focus", "decision"),
    [(2, 0, {"flag": 0.2}), (3, 1, {"costs": {"fatal": {"slight": 5}}})],
)
def test_every_type_of_field_and_input_is_scored_as_in_python(
    simulated, fields, what_if_files, visit, classes, focus, decision
):
    examples, model = simulated(classes, focus, decision=decision)
    assert model.estimator.booster.feature_importance().all(), "an unused input would go unchecked"
    assert_parity(visit(what_if_files(examples, model, fields)), examples, model)


def development_examples(home, preset, experiment, files):
    home.studies.mkdir(parents=True)
    study = {"preset": preset, "source": {"files": list(map(str, files))}}
    (home.studies / "real.yaml").write_text(json.dumps(study))
    home.step(f"{experiment}/examples", "real")
    planned = plan(home, "real")
    path = Store(home, "real").path(planned.step(f"{experiment}/examples"))
    with duckdb.connect(path, read_only=True) as con:
        rows, classes = (
            con.table(f"kept.{one}").to_arrow_table() for one in ("examples", "classes")
        )
    return to_examples(rows, rows_of(Class, classes)), fields_of(planned.study, experiment)


def test_a_binary_model_of_prf_is_scored_as_in_python(real_data, home, fit, what_if_files, visit):
    examples, fields = development_examples(
        home, "prf", "main", [real_data / "prf/datatran2020.zip"]
    )
    cells = {"latitude": "latitude", "longitude": "longitude"}
    model = fit(examples, derived=[cells, {"rate": ["uf", "br", "km"], "widths": {"km": [1, 10]}}])
    assert_parity(visit(what_if_files(examples, model, fields)), examples, model)


def test_a_multiclass_model_of_saaq_is_scored_as_in_python(
    real_data, home, fit, what_if_files, visit
):
    examples, fields = development_examples(home, "saaq", "headline", [real_data / "saaq"])
    # Every feature is a category, so the month becomes a number to give the trees thresholds.
    months = pc.cast(examples.fields[0], pa.float64())
    examples = replace(examples, fields=examples.fields.set_column(0, fields[0].name, months))
    fields[0] = replace(fields[0], type="number")
    model = fit(examples)
    assert len(model.classes) == 3
    assert_parity(visit(what_if_files(examples, model, fields)), examples, model)


def test_an_input_of_an_unknown_kind_stops_the_page_and_says_why(
    simulated, fields, what_if_files, visit
):
    examples, model = simulated()
    inputs = [
        replace(one, kind="tide") if one.name == "lat" else one for one in model.features.inputs
    ]
    model = replace(model, features=replace(model.features, inputs=tuple(inputs)))
    page = visit(what_if_files(examples, model, fields))
    assert "does not know: tide" in page.inner_text("#loading")
    assert page.is_hidden("#tool")
    page.close()
    visit.faults[:] = [fault for fault in visit.faults if "tide" not in fault]
