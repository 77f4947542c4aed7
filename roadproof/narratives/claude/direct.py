"""Sending narratives one to a request, a few at a time, within the cap."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

import anthropic

from roadproof.narratives.claude.connection import Connection, UnansweredError, answer_of
from roadproof.narratives.claude.journal import Append, Journal
from roadproof.narratives.claude.spending import Tariff, over_cap

_OUTAGE = 8
"""After this many narratives in a row without an answer, the rest are not tried."""


class Direct:
    """Each request first sets aside the most that it can cost, so those under way fit the cap."""

    def __init__(
        self, api: Connection, journal: Journal, record: Append, tariff: Tariff, cap: float
    ) -> None:
        self._api, self._journal, self._record = api, journal, record
        self._tariff, self._cap = tariff, cap
        self._turn = threading.Condition()
        self._set_aside: list[float] = []
        self._timed_out = 0.0
        self._texts: Mapping[str, str] = {}

    def send(
        self, texts: Mapping[str, str], concurrency: int, progress: Callable[[str], None]
    ) -> dict[str, str]:
        """Enter each answer as it comes. Returns the cause for each key that got none."""
        self._texts = texts
        keys, causes, in_a_row = list(texts), {}, 0
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                # The first goes alone: it fills the cache for the rest, and finds out a bad key.
                for done, wave in ((0, keys[:1]), (1, keys[1:])):
                    futures = {pool.submit(self._ask, key): key for key in wave}
                    for number, future in enumerate(as_completed(futures), done + 1):
                        if cause := future.result():
                            causes[futures[future]] = cause
                        in_a_row = in_a_row + 1 if cause else 0
                        if cause and in_a_row == _OUTAGE:
                            self._api.stop(cause)
                        if number % 25 == 0 or number == len(keys):
                            answered = number - len(causes)
                            progress(f"Claude has read {answered:,} of {len(keys):,} narratives.")
            finally:
                self._api.stop("the run was stopped")
        return causes

    def _ask(self, key: str) -> str | None:
        def attempt() -> None:
            text = self._texts[key]
            with self._within_cap(self._tariff.at_most(text)):
                message = self._api.messages.create(**self._tariff.prompt.request(text))
                with self._turn:
                    self._record([answer_of(key, message, self._tariff.charged(message.usage))])

        try:
            self._api.call(attempt)
        except UnansweredError as error:
            return str(error)
        return None

    @contextmanager
    def _within_cap(self, dollars: float) -> Iterator[None]:
        with self._turn:
            while (spent := self._journal.spent + self._timed_out) + dollars > (
                self._cap - sum(self._set_aside)
            ):
                if not self._set_aside:
                    unread = [t for k, t in self._texts.items() if k not in self._journal.answers]
                    needed = self._tariff.likely(unread) + dollars
                    raise over_cap(self._cap, spent, len(unread), needed)
                self._turn.wait()
            self._set_aside.append(dollars)
        lost = 0.0
        try:
            yield
        except anthropic.APITimeoutError:
            lost = dollars  # it may have been answered, and charged, all the same
            raise
        finally:
            with self._turn:
                self._timed_out += lost
                self._set_aside.remove(dollars)
                self._turn.notify_all()
