import json
from dataclasses import replace

import numpy as np
import pytest

from roadproof import digests
from roadproof.errors import RoadproofError
from roadproof.evaluation.bundle import Shipment, bundle_files
from roadproof.evaluation.contract import Contract, FrozenModel
from roadproof.evaluation.judging import Entrant, Judged, judge
from roadproof.evaluation.verification import verify

ABOUT = {"model.json": b'{"fields": ["light"]}'}


@pytest.fixture(scope="module")
def shipment():
    y = np.arange(40) % 2
    judged = Judged(y, 0.2 + 0.6 * np.eye(2)[y], y, np.arange(40) // 10, ("a", "b"), 1)
    hashes = dict.fromkeys(("population", "selection_rule", "training_rows"), "")
    model = FrozenModel(
        family="any",
        primary_metric="mcc",
        validation_score=1,
        classes=["a", "b"],
        focus="b",
        files={},
        **hashes,
    )
    return Shipment(
        experiment="main",
        description=None,
        model=ABOUT | {"features.json": b'{"lookups": []}'},
        about={"selection": "", "training_rows": 12, "validated_by": "cross-validation"},
        scores=judge({Entrant("selected", "validation", True): judged}, 7)["scores"],
        predictions={"validation": judged.table()},
        contract=Contract(study="city", seed=7, split="", code="", models={"main": model}),
        opening=None,
        seen=False,
        findings=[],
    )


def card(shipment, **changes):
    return bundle_files([replace(shipment, **changes)], None, None)["main/model_card.md"].decode()


@pytest.mark.parametrize(
    ("files", "said", "unsaid"),
    [
        ({"features.json": b'{"lookups": [{}]}'}, "down to single records", "narrative"),
        ({"features.json": b'{"lookups": []}'}, "calibrated on others", "single records"),
        ({"reader.json": b""}, "fitted on 12 labelled narratives", "calibrat"),
        ({"prompt.md": b""}, "quotes the example narratives", "was fitted"),
    ],
)
def test_the_card_says_what_this_kind_of_model_holds(shipment, files, said, unsaid):
    text = card(shipment, model=ABOUT | files)
    assert said in text
    assert unsaid not in text


def test_a_model_can_bring_its_own_wording(shipment):
    own = {
        "model": ["It watches the road."],
        "validation": "On other routes.",
        "limits": ["By day."],
    }
    text = card(shipment, model={"card.json": json.dumps(own).encode()})
    assert "\n- It watches the road.\n" in text
    assert "\nOn other routes.\n" in text
    assert "## Limits\n\nBy day.\n" in text
    assert not any(word in text for word in ("narrative", "fitted", "optimistic"))


def test_the_card_gives_the_seed_that_reproduces_its_intervals(shipment):
    assert "roadproof evaluate FILE --seed 7" in card(shipment)


def unpacked(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_bundle_verifies_when_every_record_is_its_own_group(shipment, tmp_path):
    rng = np.random.default_rng(0)
    proba, y = rng.dirichlet([1, 1], 60), rng.integers(2, size=60)
    judged = Judged(y, proba, proba.argmax(axis=1), rng.permutation(60), ("a", "b"), 1)
    scores = judge({Entrant("selected", "validation"): judged}, 7)["scores"]
    lone = replace(shipment, scores=scores, predictions={"validation": judged.table()})
    *_, last = verify(unpacked(bundle_files([lone], None, None), tmp_path))
    assert "11 validation scores and intervals follow" in last


def test_an_invalid_score_cannot_be_passed_off_as_valid(shipment, tmp_path):
    files = bundle_files([shipment], None, None)
    assert files["main/scores.csv"].splitlines()[0].endswith(b"valid,optimistic")
    files["main/scores.csv"] = files["main/scores.csv"].replace(b"false,true", b"true,true")
    manifest = json.loads(files["manifest.json"])
    manifest["sha256"]["main/scores.csv"] = digests.of_bytes(files["main/scores.csv"])
    unpacked(files | {"manifest.json": json.dumps(manifest).encode()}, tmp_path)
    with pytest.raises(RoadproofError, match="whether mcc is valid"):
        list(verify(tmp_path))
