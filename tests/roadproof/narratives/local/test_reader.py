import csv
import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from roadproof.errors import RoadproofError
from roadproof.narratives.check_rules import confidence
from roadproof.narratives.checks import check
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS, Configuration
from roadproof.narratives.local.reader import LocalReader
from roadproof.narratives.local.terms import lexicon
from roadproof.narratives.suspects import rank_suspects
from roadproof.simulate.claims import write_claims

RULELESS = {"a": Configuration(), "b": Configuration()}


def fit(texts=(), labels=(), configurations=DEFAULT_CONFIGURATIONS, **options):
    return LocalReader.fit(texts, labels, configurations, seed=0, **options)


def answers(readings):
    return np.array([one.configuration.value for one in readings])


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    truth = write_claims(tmp_path_factory.mktemp("claims"), 500, seed=3)
    rows = rows_of(truth.claims)
    texts, sheet = [row["narrative"] for row in rows], [row["configuration"] for row in rows]
    return texts, sheet, answers(truth.readings.values())


@pytest.fixture(scope="module")
def fitted(claims):
    return fit(*claims[:2])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IV NB ON MAIN STOPPED AT LIGHT, OV R/E IV", "rear_end"),
        ("IVD turning L, CLMT SB hit P/S", "side_impact"),
        ("OV changed lanes and hit IV D/S", "sideswipe_same"),
        ("IV EB, OV WB sideswiped IV", "sideswipe_opposite"),
        ("V1 was northbound and V2 southbound. They collided head on.", "head_on"),
        ("IV slid on ice and hit a pole", "single_vehicle"),
    ],
)
def test_with_no_labels_it_reads_by_the_configurations_rules(text, expected):
    (reading,) = fit([text], [None]).readings
    assert (reading.configuration.value, reading.trained) == (expected, False)


def test_declared_classes_are_read_by_their_rules_or_else_their_names():
    declared = DEFAULT_CONFIGURATIONS | {
        "turn across": Configuration(vehicles="several", movements=["left_turn"]),
        "reversing": Configuration(movements=["backing"]),
        "on foot": Configuration(involves="pedestrian"),
        "deer": Configuration(vehicles="one"),
    }
    texts = [
        "IV L/T, OV SB hit IV",
        "OV backed into IV",
        "IV hit ped",
        "IV hit a deer",
        "OV R/E IV",
    ]
    readings = fit(configurations=declared).reader.read(texts)
    assert list(answers(readings)) == ["turn across", "reversing", "on foot", "deer", "rear_end"]


def test_simulated_claims_are_read_better_than_their_sheet_was_filled(claims, fitted):
    _, sheet, true = claims
    assert (answers(fitted.readings) == true).mean() > 0.96 > (np.array(sheet) == true).mean()


def test_planted_label_errors_head_the_suspects(claims, fitted):
    _, sheet, true = claims
    wrong = set(np.flatnonzero(np.array(sheet) != true))
    top = {one.index for one in rank_suspects(fitted.readings, sheet)[: len(wrong)]}
    assert len(top & wrong) >= 0.85 * len(wrong)


@pytest.mark.parametrize("count", [1, 5, 20])
def test_a_handful_of_labels_does_no_harm(claims, count):
    texts, _, true = claims
    labels = [*true[:count], *[None] * (len(texts) - count)]
    assert (answers(fit(texts, labels).readings) == true).mean() > 0.93


def test_a_class_with_no_labels_is_still_read(claims):
    texts, _, true = claims
    readings = fit(texts, [None if one == "rear_end" else one for one in true]).readings
    unlabelled = [one for one, name in zip(readings, true, strict=True) if name == "rear_end"]
    assert (answers(unlabelled) == "rear_end").mean() > 0.9


def test_labels_teach_what_no_rule_knows():
    texts = [f"IV hit OV in {weather} at {n}" for n in range(30) for weather in ("fog", "rain")]
    reader = fit(texts, ["a", "b"] * 30, RULELESS).reader
    assert list(answers(reader.read(["IV hit OV in rain", "IV hit OV in fog"]))) == ["b", "a"]


@pytest.mark.parametrize("linked_by", ["text", "group"])
def test_labels_that_could_only_be_memorised_are_not_read_back(linked_by):
    rng = np.random.default_rng(0)
    streets = ["".join(rng.choice(list("qxzj"), 9)) for _ in range(40)]
    labels = list(np.repeat(rng.permutation(["a", "b"] * 20), 15))
    groups = list(np.repeat(streets, 15))
    ends = [" " * n if linked_by == "text" else f" {n}" for n in range(len(groups))]
    texts = [f"IV hit OV on {street}{end}" for street, end in zip(groups, ends, strict=True)]
    result = fit(texts, labels, RULELESS, groups=groups if linked_by == "group" else None)
    assert (answers(result.reader.read(texts)) == labels).mean() > 0.9
    assert (answers(result.readings) == labels).mean() < 0.65


def test_a_stored_reader_is_the_same_every_time_and_reads_the_same(claims, fitted):
    texts, sheet, _ = claims
    files = fitted.reader.to_files()
    assert fit(texts, sheet).reader.to_files() == files
    assert LocalReader.from_files(files).read(texts) == fitted.reader.read(texts)


def test_a_stored_reader_keeps_the_glossary_of_its_study():
    files = fit(glossary={"shunted": "rear ended"}).reader.to_files()
    assert answers(LocalReader.from_files(files).read(["OV shunted IV"])) == ["rear_end"]


def test_a_damaged_or_newer_stored_reader_is_refused(fitted):
    files = fitted.reader.to_files()
    newer = json.dumps(json.loads(files["reader.json"]) | {"format": 2}).encode()
    for change, cause in (
        ({"reader.json": newer}, "format 2"),
        ({"trees.txt": b""}, "has changed"),
    ):
        with pytest.raises(RoadproofError, match=cause):
            LocalReader.from_files(files | change)


def test_a_blank_text_states_nothing_and_goes_to_review(fitted):
    for text, reading in zip(["", " - "], fitted.reader.read(["", " - "]), strict=True):
        assert reading.configuration.value is None
        assert check(text, reading, DEFAULT_CONFIGURATIONS, below=0).needs_review


@pytest.mark.parametrize("filler", ["a car and ", "V1 hit V2 ", "x", "left front damage "])
def test_a_very_long_text_is_read_by_its_first_impact(fitted, filler):
    assert answers(fitted.reader.read(["OV R/E IV. " + filler * 100_000])) == ["rear_end"]


WORDS = st.sampled_from([*sorted(lexicon().words), *["V1", "V2", "IV", "hit", "of", ".", ","] * 30])


@settings(max_examples=300)
@given(st.text() | st.lists(WORDS, max_size=25).map(" ".join) | st.lists(WORDS).map("".join))
@example("hit")
@example("V1/ /İİV2 w/")
def test_any_text_gets_probabilities_and_evidence_in_its_own_words(fitted, text):
    (reading,) = fitted.reader.read([text])
    stated = [reading.configuration, reading.pedestrian, reading.cyclist]
    stated += [
        getattr(v, name) for v in reading.vehicles for name in ("direction", "movement", "impact")
    ]
    assert all(one.evidence and one.evidence in text for one in stated if one.value)
    assert list(reading.probabilities) == list(DEFAULT_CONFIGURATIONS)
    assert sum(reading.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["angle"], {}, "Narrative 1 has the label 'angle'"),
        ([], {}, "1 narratives and 0 labels"),
        ([None], {"groups": [1, 2]}, "1 narratives and 2 groups"),
        ([None], {"configurations": {}}, "no configurations"),
    ],
)
def test_bad_input_is_named(labels, options, message):
    with pytest.raises(RoadproofError, match=message):
        fit(["OV R/E IV"], labels, **options)


def test_real_narratives_are_read_accurately_and_with_honest_confidence(real_data):
    codes = dict(zip("145620", DEFAULT_CONFIGURATIONS, strict=True))

    def year(number):
        rows = [r for r in rows_of(real_data / f"ciss/crash_{number}.csv") if r["MANCOLL"] in codes]
        return [row["SUMMARY"] for row in rows], [codes[row["MANCOLL"]] for row in rows]

    (texts, labels), (later, true) = year(2019), year(2020)
    readings = fit(texts[:1041], labels[:1041]).reader.read(later)
    accuracy = (answers(readings) == true).mean()
    assert accuracy > 0.95
    assert np.mean([confidence(one) for one in readings]) == pytest.approx(accuracy, abs=0.02)
