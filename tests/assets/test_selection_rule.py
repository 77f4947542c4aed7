import pytest

from tests.homes import QUICK
from warehouse.ledger import Ledger
from warehouse.steps import Blocked

STEP = "main/selection_rule"
ADVANCE = {
    "first": "2022-01-01",
    "last": "9999-12-31",
    "developed_until": "2021-12-31",
    "declared": None,
}


def prefer(home, family, features=("light", "speed")):
    models = QUICK | {"families": ["logistic", "lightgbm"], "prefer": family}
    home.write_city(experiments={"main": {"features": list(features), "models": models}})


def test_the_rule_is_in_the_ledger_before_a_search_can_run(home):
    home.write_city()
    home.step("main/clearance")
    home.step("main/clearance")
    [entry] = home.events("selection_rule")
    assert entry.facts == {"experiment": "main", "rule": {"metric": None, "prefer": "lightgbm"}}


def test_a_rule_is_set_in_advance_until_a_search_of_its_round_could_run(home):
    prefer(home, "lightgbm", ["light", "victims"])
    with pytest.raises(Blocked):
        home.step("main/clearance")
    prefer(home, "logistic")
    assert home.step(STEP)("SELECT set_in_advance FROM selection_rule") == [(True,)]
    Ledger(home, "city").append("round", {"advance": ADVANCE, "reason": None, "spent": {}})
    prefer(home, "lightgbm")
    assert home.step(STEP)("SELECT set_in_advance FROM selection_rule") == [(True,)]


def test_a_changed_rule_is_not_called_set_in_advance_until_it_is_put_back(home):
    told = []
    for family in ("lightgbm", "logistic", "lightgbm"):
        prefer(home, family)
        read = home.step(STEP)
        told.append(
            (
                *read("SELECT set_in_advance FROM selection_rule"),
                read("SELECT message FROM findings"),
            )
        )
    assert told[0] == told[2] == ((True,), [])
    in_advance, [(message,)] = told[1]
    assert in_advance == (False,)
    assert "`prefer` from lightgbm to logistic" in message
    assert len(home.events("selection_rule")) == 3
