import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from roadproof.errors import RoadproofError
from warehouse.decisions import Conflict, Decisions, in_force, standing_calls
from warehouse.ledger import Ledger

SHEET = {"configuration": "rear_end", "IV.direction": None}


@pytest.fixture
def decisions(home):
    return Decisions(home, "claims")


def standing(decisions, record="c1"):
    return next(reversed(in_force(decisions.log(record))), None)


def decide(decisions, changes=None, record="c1", by="Ana", **given):
    history, last = decisions.log(record), standing(decisions, record)
    was = last.calls if last else SHEET
    given = {"after": history[-1].number if history else 0} | given
    return decisions.decide(record, was | (changes or {}), was, why="Read", by=by, saw="", **given)


def test_reading_creates_nothing(decisions):
    assert (decisions.latest(), decisions.log(), decisions.statuses()) == (None, [], {})
    assert not decisions.home.root.exists()


def test_an_undo_restores_the_decision_before(decisions):
    first, second = decide(decisions), decide(decisions, {"configuration": "head_on"})
    assert (first.action, second.action) == ("accept", "change")
    assert (standing(decisions), decisions.statuses()) == (second, {"c1": "changed"})
    decisions.undo("c1", why="Slip", by="Ben", after=2)
    assert (standing(decisions), decisions.statuses()) == (first, {"c1": "accepted"})
    decisions.undo("c1", why="Slip", by="Ben", after=3)
    assert (standing(decisions), decisions.statuses()) == (None, {"c1": "pending"})
    with pytest.raises(RoadproofError, match="no decision to undo"):
        decisions.undo("c1", why="Slip", by="Ben", after=4)
    assert decisions.latest().number == len(decisions.log()) == 4


def test_each_change_keeps_its_quote_and_original_through_later_decisions(decisions):
    decide(decisions, {"configuration": "side_impact"}, quote="one")
    decide(decisions, {"configuration": "head_on"}, quote="two")
    decide(decisions, {"IV.direction": "north"}, quote="three", by="Ben")
    decide(decisions, by="Chi")
    assert [(c.was, c.value, c.action, c.quote, c.by) for c in standing_calls(decisions.log())] == [
        ("rear_end", "head_on", "change", "two", "Ana"),
        (None, "north", "change", "three", "Ben"),
    ]
    decide(decisions, SHEET, quote="four")
    assert decisions.statuses() == {"c1": "accepted"}


def test_a_stale_view_is_refused_by_naming_the_other_reviewer(decisions):
    decide(decisions, by="Ben")
    with pytest.raises(Conflict, match="Ben accepted c1"):
        decide(decisions, after=0)
    decisions.undo("c1", why="Slip", by="Chi", after=1)
    with pytest.raises(Conflict, match="Chi undid"):
        decisions.undo("c1", why="Slip", by="Ana", after=1)
    assert decide(decisions, record="c2", after=0).number == 3


def test_writers_lose_nothing_and_do_not_wait_for_the_ledger(decisions):
    with Ledger(decisions.home, "claims").locked(), ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda n: decide(decisions, record=f"c{n}"), range(12), timeout=60))
    assert sorted(made, key=lambda one: one.number) == decisions.log()
    assert len(decisions.statuses()) == 12


def test_a_copy_of_the_file_is_a_backup(decisions):
    made, restored = decide(decisions), Decisions(decisions.home, "other")
    restored.path.parent.mkdir()
    shutil.copy(decisions.path, restored.path)
    assert restored.log() == [made]


@pytest.mark.parametrize("loss", ["deleted", "emptied", "older"])
def test_lost_decisions_are_refused_and_not_read_as_fewer(decisions, loss):
    decisions.home.derived("claims").mkdir(parents=True)
    decide(decisions)
    older = decisions.path.read_bytes()
    decide(decisions, record="c2")
    decisions.path.write_bytes(older if loss == "older" else b"")
    if loss == "deleted":
        decisions.path.unlink()
    for use in (
        decisions.log,
        lambda: decisions.decide("c3", SHEET, {}, why="?", by="Ana", saw="", after=0),
    ):
        with pytest.raises(RoadproofError, match="of the 2 entries that it had"):
            use()


@pytest.mark.parametrize("statement", ["DELETE FROM log", "UPDATE log SET entry = ''"])
def test_the_file_itself_refuses_edits(decisions, statement):
    decide(decisions)
    with closing(sqlite3.connect(decisions.path)) as con, pytest.raises(sqlite3.IntegrityError):
        con.execute(statement)


def test_a_newer_or_damaged_file_is_refused_and_not_read_as_empty(decisions):
    decide(decisions)
    with closing(sqlite3.connect(decisions.path)) as con:
        con.execute("PRAGMA user_version = 99")
    with pytest.raises(RoadproofError, match="newer Roadproof"):
        decisions.log()
    decisions.path.write_bytes(b"not a database" * 100)
    with pytest.raises(RoadproofError, match="restore it from a backup"):
        decisions.latest()
