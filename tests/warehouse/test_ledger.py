import json
import shutil

import pytest

from roadproof.errors import RoadproofError
from warehouse.ledger import Ledger


@pytest.fixture
def ledger(home):
    ledger = Ledger(home, "city")
    home.derived("city").mkdir(parents=True)
    for number in range(3):
        ledger.append("noted", {"n": number, "share": 0.1, "text": "é"}, {"a": b"x" * (number + 1)})
    return ledger


def entry_path(ledger, number):
    return ledger.home.state / "city" / "ledger" / f"{number:08}.json"


def test_entries_and_their_files_read_back(ledger):
    entries = ledger.entries()
    assert [entry.facts["n"] for entry in entries] == [0, 1, 2]
    assert ledger.file(entries[1], "a").read_bytes() == b"xx"


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize("damage", ["edit", "cut", "delete"])
def test_any_damage_keeps_the_ledger_shut(ledger, number, damage):
    path = entry_path(ledger, number)
    text = path.read_text(encoding="utf-8")
    path.write_text(text.replace("noted", "voted") if damage == "edit" else text[:40], "utf-8")
    if damage == "delete":
        path.unlink()
    with pytest.raises(RoadproofError, match=rf"damaged: \S*{number:08}.json"):
        ledger.append("opened", {})


def test_a_head_of_other_bytes_is_damage(ledger):
    (ledger.home.state / "city" / "head").write_bytes(b"\xff\xb2")
    with pytest.raises(RoadproofError, match="head is not a number"):
        ledger.entries()


def test_a_ledger_that_is_gone_or_older_is_refused_until_what_was_derived_goes(ledger, tmp_path):
    home = ledger.home
    backup = shutil.copytree(home.state, tmp_path / "backup")
    ledger.append("opened", {})
    shutil.rmtree(home.state)
    with pytest.raises(RoadproofError, match="has 0 of the 4 entries"):
        ledger.append("split", {})
    shutil.copytree(backup, home.state, dirs_exist_ok=True)
    with pytest.raises(RoadproofError, match=r"has 3 of the 4 entries.*delete derived/city"):
        ledger.entries()
    shutil.rmtree(home.derived("city"))
    assert len(ledger.entries()) == 3


def test_another_study_is_not_overlooked_because_its_entries_are_gone(ledger):
    shutil.rmtree(ledger.home.state / "city" / "ledger")
    assert Ledger(ledger.home, "town").others() == [ledger]


def test_a_changed_file_is_refused(ledger):
    entry = ledger.entries()[0]
    ledger.file(entry, "a").write_bytes(b"y")
    with pytest.raises(RoadproofError, match="missing or changed"):
        ledger.check_files()


def test_a_kill_before_the_head_is_written_loses_nothing(ledger):
    (ledger.home.state / "city" / "head").write_text("2")
    assert ledger.append("noted", {}).number == 4


def test_a_newer_format_asks_for_an_upgrade(ledger):
    path = entry_path(ledger, 3)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 2}))
    with pytest.raises(RoadproofError, match="newer Roadproof"):
        ledger.entries()
