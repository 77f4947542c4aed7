import json

import pytest

from roadproof.errors import RoadproofError
from warehouse.ledger import Ledger


@pytest.fixture
def ledger(home):
    ledger = Ledger(home, "city")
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
    with pytest.raises(RoadproofError, match="ledger of city is damaged"):
        ledger.append("opened", {})


def test_a_changed_file_is_refused(ledger):
    entry = ledger.entries()[0]
    ledger.file(entry, "a").write_bytes(b"y")
    with pytest.raises(RoadproofError, match="missing or changed"):
        ledger.file(entry, "a")


def test_a_kill_before_the_head_is_written_loses_nothing(ledger):
    (ledger.home.state / "city" / "head").write_text("2")
    assert ledger.append("noted", {}).number == 4


def test_a_newer_format_asks_for_an_upgrade(ledger):
    path = entry_path(ledger, 3)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 2}))
    with pytest.raises(RoadproofError, match="newer Roadproof"):
        ledger.entries()
