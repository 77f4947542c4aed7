import pytest

from roadproof.narratives.claude.reader import ClaudeReader
from roadproof.narratives.claude.settings import ClaudeSettings
from roadproof.narratives.configurations import DEFAULT_CONFIGURATIONS
from tests.fake_claude import FakeClaude
from warehouse.answers import AnswerStore
from warehouse.home import Home


@pytest.fixture
def claude():
    with FakeClaude() as server:
        yield server


@pytest.fixture
def store(tmp_path):
    return AnswerStore(Home(tmp_path))


@pytest.fixture
def reader(claude, store):
    def make(client=claude.client, glossary=None, shown=(), **settings):
        settings = ClaudeSettings(**{"longest_wait": 0.01} | settings)
        return ClaudeReader(client, store, settings, DEFAULT_CONFIGURATIONS, glossary or {}, shown)

    return make


@pytest.fixture
def texts():
    return [f"IV R/E OV in lane {number}" for number in range(12)]
