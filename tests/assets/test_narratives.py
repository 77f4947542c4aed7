"""What an opening of a narratives study scores, and how corrections then bear on it."""

import csv
import io
from collections import Counter

import pytest
import yaml

from roadproof.simulate.claims import write_claims
from tests.acts import flagged
from tests.acts import unrendered_plots as unrendered_plots
from warehouse.decisions import Decisions
from warehouse.openings import Refused

STUDY = {
    "kind": "narratives",
    "source": {"files": ["data/claims.csv"]},
    "id": "claim_id",
    "text": "narrative",
    "target": "configuration",
    "sheet": {"IV.direction": "iv_direction", "pedestrian": "walker"},
    "split": {"strategy": "count", "holdout": 60},
}
SECRET = "zq-sealed-words"


@pytest.fixture
def rows(home):
    """Simulated claims, of which the sheet says that one in five had a pedestrian."""
    truth = write_claims(home.root / "data/simulated", 120, label_errors=0.2)
    with truth.claims.open(encoding="utf-8", newline="") as stream:
        rows = [r | {"walker": "YNNNN"[n % 5]} for n, r in enumerate(csv.DictReader(stream))]
    home.write_rows("claims.csv", rows)
    home.studies.mkdir()
    home.studies.joinpath("claims.yaml").write_text(yaml.safe_dump(STUDY))
    return rows


def test_an_opening_scores_the_sheets_other_calls_and_the_flag_in_one_look(home, rows):
    home.step("split", "claims")
    sealed = home.sealed("claims")
    held = [row for row in rows if row["claim_id"] in sealed]
    held[0]["iv_direction"] = SECRET
    sheet = home.write_rows("claims.csv", rows)
    assert ("call_scores",) not in home.step("final_scores", "claims")("SHOW TABLES")
    flagged(home, "claims")
    final = home.step("final_scores", "claims")
    assert home.exposed([SECRET]) == []

    home.amend("claims", sheet={"IV.direction": "iv_direction", "cyclist": "walker"})
    with pytest.raises(Refused, match="opened already"):
        flagged(home, "claims")
    home.amend("claims", sheet=STUDY["sheet"])
    held[0]["walker"] = "?"
    home.write_rows("claims.csv", rows)
    with pytest.raises(Refused, match="opened already"):
        flagged(home, "claims")
    flagged(home, "claims", release=True)

    scored = csv.DictReader(io.StringIO(home.run("score", "claims", sheet).stdout))
    both = [row | read for row, read in zip(rows, scored, strict=True) if row in held]
    assert {row["pedestrian"] for row in both} == {"yes", "no"}
    errors = [row["needs_review"] for row in both if row["prediction"] != row["configuration"]]
    marked, caught = [row["needs_review"] for row in both].count("true"), errors.count("true")
    assert final("SELECT rows, flagged, errors, caught FROM review_flag") == [
        (len(held), marked, len(errors), caught)
    ]
    headed = [row for row in both[1:] if row["iv_direction"]]
    right = sum(r["vehicle_1_direction"] == r["iv_direction"] for r in headed)
    assert final("SELECT call, rows, value FROM call_scores")[0] == (
        "IV.direction",
        len(headed),
        pytest.approx(right / len(headed)),
    )


def test_corrections_rescore_the_current_model_and_no_other(home, rows):
    flagged(home, "claims")
    home.amend("claims", experiments={"main": {"review_share": 0.5}})
    flagged(home, "claims", opening=2, reason="More review")
    flagged(home, "claims", release=True)
    home.amend("claims", experiments={"main": {}})
    given = home.step("main/model", "claims")
    wrong = given(
        "SELECT record_id, label, prediction FROM kept.predictions WHERE label <> prediction"
    )
    [(pair, count)] = Counter(row[1:] for row in wrong).most_common(1)
    assert count > 1
    for record, label, read in (row for row in wrong if row[1:] == pair):
        Decisions(home, "claims").decide(
            record,
            {"configuration": read},
            {"configuration": label},
            why="Read",
            by="Ana",
            saw="{}",
            after=0,
        )

    corrected = home.step("corrected_scores", "claims")
    flag = "SELECT opening, flagged, errors, caught FROM"
    assert corrected(f"{flag} corrected_review_flag WHERE part = 'holdout'") == home.step(
        "final_scores", "claims"
    )(f"{flag} review_flag WHERE opening = 1")
    tuning = "WHERE part = 'validation'"
    before = dict(given("SELECT label, support FROM class_scores WHERE model = 'selected'"))
    after = dict(corrected(f"SELECT label, support FROM corrected_class_scores {tuning}"))
    assert after == before | {pair[0]: before[pair[0]] - count, pair[1]: before[pair[1]] + count}
    recurring = "SELECT label, prediction FROM {}recurring_confusions {}"
    as_given = home.step("campaign", "claims")(recurring.format("", ""))
    assert pair in as_given
    assert {*corrected(recurring.format("corrected_", tuning))} == {*as_given} - {pair}
    assert corrected(f"SELECT errors FROM corrected_review_flag {tuning}") == [
        (len(wrong) - count,)
    ]

    home.amend("claims", experiments={"main": {"review_share": 0.3}})
    unopened = home.step("corrected_scores", "claims")
    assert unopened("SELECT DISTINCT part FROM corrected_scores") == [("validation",)]
