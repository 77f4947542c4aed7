import datetime as dt
import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from roadproof.models import lookups
from roadproof.models.features import Features, fit_features
from roadproof.models.lookups import Lookup, keys_of
from roadproof.models.settings import Cells, Rate


def test_keys_join_lower_case_categories_and_floored_numbers():
    fields = pa.table({"road": ["Bé", None, "BÉ"], "km": [-0.5, 25.0, float("inf")]})
    keys = keys_of(fields, ["road", "km"], [None, 10])
    assert [keys.distinct[at] for at in keys.index] == ["bé\x1f-1", "\x1f2", "bé\x1f"]
    assert keys_of(fields, ["km"], [1]).distinct == ["", "-1", "25"]


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.integers(0, 2), st.integers(0, 4)),
        min_size=1,
        max_size=30,
    )
)
def test_training_rates_come_from_earlier_turns_and_totals_from_all_others(records):
    key, y, turn = map(np.array, zip(*records, strict=True))
    table, values = Lookup.fit(pa.table({"key": key}), ["key"], [None], y, 3, turn)
    for row in range(len(y)):
        earlier = np.bincount(y[(key == key[row]) & (turn < turn[row])], minlength=3)
        shrunk = earlier + table.strength * np.bincount(y, minlength=3) / len(y)
        total = ((key == key[row]) & (turn != turn[row])).sum()
        np.testing.assert_allclose(values[row], [*shrunk / shrunk.sum(), total])


def test_a_full_table_keeps_its_commonest_keys_and_treats_others_as_unseen(monkeypatch):
    monkeypatch.setattr(lookups, "MOST_KEYS", 1)
    fields, y = pa.table({"key": list("aaaabb")}), np.array([1, 1, 1, 0, 0, 0])
    table, training = Lookup.fit(fields, ["key"], [None], y, 2, np.arange(6))
    assert table.keys == ["a"]
    assert table.values(fields)[4].tolist() == training[5].tolist() == [0.5, 0.5, 0]


def test_a_key_of_its_own_tells_nothing_about_a_training_record(crashes):
    examples = crashes()
    examples = replace(examples, fields=pa.table({"id": examples.record_id}))
    _, design = fit_features(examples, [], 0)
    assert np.ptp(design.x, axis=0).tolist() == [0, 0]


def test_new_records_get_the_documented_inputs(crashes):
    features, _ = fit_features(crashes(), [], 0)
    new = {
        "kind": ["REAR", "Rollover"],
        "speed": [1.5, None],
        "town": ["town 3", "Elsewhere"],
        "lit": [True, None],
        "when": [dt.datetime(2024, 3, 3, 18, 30), None],
    }
    x = features.matrix(pa.table(new))
    named = {one.name: x[:, at].tolist() for at, one in enumerate(features.inputs)}
    plain = ["kind", "speed", "lit", "hour of when", "weekday of when", "month of when"]
    np.testing.assert_equal(
        [named[name] for name in plain], [[one, np.nan] for one in (1, 1.5, 1, 18.5, 6, 3)]
    )
    assert named["records by town"] == [crashes().fields["town"].to_pylist().count("Town 3"), 0]
    np.testing.assert_allclose(named["rate of serious by town"][1], crashes().y.mean())


def test_cells_have_the_stated_side(crashes):
    north = np.repeat([0.1, 0.9, 1.1], 400) / 111.2
    examples = replace(crashes(), fields=pa.table({"lat": north, "lon": north * 0}))
    features, _ = fit_features(examples, [Cells(latitude="lat", longitude="lon", km=[1, 5])], 0)
    assert [table.counts.sum(axis=1).tolist() for table in features.lookups] == [[800, 400], [1200]]


def test_the_json_definition_gives_the_same_matrix_and_names_source_fields(crashes):
    examples = crashes(classes=3)
    features, _ = fit_features(examples, [Rate(rate=["kind", "speed"], widths={"speed": [0.5]})], 0)
    restored = Features.from_json(json.loads(json.dumps(features.to_json())))
    np.testing.assert_array_equal(
        restored.matrix(examples.fields), features.matrix(examples.fields)
    )
    assert [one.fields for one in restored.inputs[-4:]] == [["kind", "speed"]] * 4
