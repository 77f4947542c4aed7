import subprocess
import sys

import pytest

from roadproof.errors import RoadproofError
from roadproof.narratives.claude.journal import Answer, Settled, Submission
from warehouse.answers import AnswerStore
from warehouse.home import Home

ENTRIES = [
    Submission(keys=("k",), at_most=1, after=None),
    Answer(key="k", stop_reason="end_turn", text="two\nlines, é", dollars=0.5),
    Settled(),
]
COUNT = """
import sys
from roadproof.narratives.claude.journal import Settled
from warehouse.answers import AnswerStore, Home

store = AnswerStore(Home.at(sys.argv[1]))
for _ in range(40):
    with store.appending("p") as append:
        append([Settled(dollars=len(store.entries("p")))])
"""


@pytest.fixture
def store(tmp_path):
    return AnswerStore(Home(tmp_path))


@pytest.fixture
def path(store):
    with store.appending("p") as append:
        append(ENTRIES)
    return store.home.state / ".answers" / "p.jsonl"


def test_entries_read_back_for_their_own_prompt_even_while_it_is_locked(store, path):
    with store.appending("p"):
        assert store.entries("p") == ENTRIES
    assert store.entries("another") == []


def test_a_write_cut_off_anywhere_loses_only_its_unfinished_line(store, path):
    whole = path.read_bytes()
    for end in range(whole.index(b"\n") + 1, len(whole), 9):
        path.write_bytes(whole[:end])
        kept = ENTRIES[: whole[:end].count(b"\n") - 1]
        assert store.entries("p") == kept
        with store.appending("p") as append:
            append([Settled(dollars=2)])
        assert store.entries("p") == [*kept, Settled(dollars=2)]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [(b'"format":1', b'"format":2', "upgrade"), (b'"answer"', b"#", "Line 3 .* damaged")],
)
def test_a_newer_or_damaged_file_is_refused(store, path, old, new, words):
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(RoadproofError, match=words):
        store.entries("p")


def test_two_processes_take_turns(store, request):
    command = [sys.executable, "-c", COUNT, store.home.root]
    writers = [subprocess.Popen(command, cwd=request.config.rootpath) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert [entry.dollars for entry in store.entries("p")] == list(range(80))
