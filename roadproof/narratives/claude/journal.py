"""What has been paid for or promised under one prompt, as entries that are only ever added."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, Field


class Answer(BaseModel, frozen=True):
    """A paid answer, as it came."""

    event: Literal["answer"] = "answer"
    key: str
    stop_reason: str
    text: str
    dollars: float


class Submission(BaseModel, frozen=True):
    """A batch. It is entered before it is sent, and again once its id is known."""

    event: Literal["submission"] = "submission"
    keys: tuple[str, ...]
    at_most: float
    """The dollars that it can cost."""
    after: str | None
    """The account's newest batch just before, which bounds the search for this one."""
    batch_id: str | None = None


class Settled(BaseModel, frozen=True):
    """The end of the open submission: collected, never received, or gone."""

    event: Literal["settled"] = "settled"
    dollars: float = 0
    """What it may have cost beyond the answers that were entered."""


Entry = Annotated[Answer | Submission | Settled, Field(discriminator="event")]
Append = Callable[[Sequence[Entry]], None]


class Store(Protocol):
    """Keeps entries for good, apart for each prompt's digest."""

    def entries(self, prompt: str) -> Sequence[Entry]:
        """All so far, in order. It never waits for a writer."""

    def appending(self, prompt: str) -> AbstractContextManager[Append]:
        """Wait to be the prompt's only writer. Entries are on disk when `Append` returns."""


class Journal:
    """The state to which the entries lead. At most one submission is open at a time."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.answers: dict[str, Answer] = {}
        self.open: Submission | None = None
        self.spent = 0.0
        self.take(entries)

    def take(self, entries: Iterable[Entry]) -> None:
        """Follow further entries."""
        for entry in entries:
            if isinstance(entry, Submission):
                self.open = entry
                continue
            self.spent += entry.dollars
            if isinstance(entry, Answer):
                self.answers.setdefault(entry.key, entry)
            else:
                self.open = None
