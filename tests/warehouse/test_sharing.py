"""Processes that share nothing but the home's files, as those on several hosts do."""

import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.homes import CHECKOUT
from warehouse import presence
from warehouse.decisions import Decisions
from warehouse.ledger import Ledger

_WRITER = """
import sys
from warehouse import presence
from warehouse.decisions import Conflict, Decisions
from warehouse.home import Home
from warehouse.ledger import Ledger

home, me = Home.at(sys.argv[1]), sys.argv[2]
print(presence.announce(home), flush=True)
input()
for number in range(15):
    Ledger(home, "city").append("noted", {"by": me, "number": number})
    for record in (f"{me}{number}", f"contested{number}"):
        try:
            Decisions(home, "city").decide(record, {"label": me}, {}, why="?", by=me, saw="", after=0)
        except Conflict:
            pass
"""


def writer(home, name):
    command = [sys.executable, "-c", _WRITER, home.root, name]
    return subprocess.Popen(
        command, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def test_writers_lose_no_entry_and_only_one_decides_a_contested_record(home):
    writers = [writer(home, name) for name in "abc"]
    assert {one.stdout.readline().strip() for one in writers} == set(presence.alive(home))
    for one in writers:
        print(file=one.stdin, flush=True)
    for one in writers:
        one.communicate()
    assert [one.returncode for one in writers] == [0, 0, 0]
    noted = [(e.facts["by"], e.facts["number"]) for e in Ledger(home, "city").entries()]
    assert sorted(noted) == [(name, number) for name in "abc" for number in range(15)]
    decisions = Decisions(home, "city")
    assert [entry.number for entry in decisions.log()] == list(range(1, 61))
    assert len(decisions.statuses()) == 60
    with closing(sqlite3.connect(decisions.path)) as con:
        # A write-ahead log needs shared memory, which hosts do not have.
        assert con.execute("PRAGMA journal_mode").fetchall() == [("delete",)]


def test_a_process_is_alive_until_it_is_killed(home):
    one = writer(home, "a")
    name = one.stdout.readline().strip()
    assert presence.is_alive(home, name)
    assert presence.is_alive(home, presence.announce(home))
    one.kill()
    one.communicate()
    assert not presence.is_alive(home, name)
    assert presence.alive(home) == [presence.announce(home)]
