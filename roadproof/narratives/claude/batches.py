"""Message Batches that survive a kill at any moment, and are never submitted twice.

The API has no way to name a batch or to make its creation idempotent. So a submission is entered
before it is sent, and one that was left without an id is looked for among the account's batches.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile

import anthropic
from anthropic.types.messages import MessageBatch, MessageBatchResult
from anthropic.types.messages.batch_create_params import Request

from roadproof.narratives.claude.connection import BROKEN, Connection, UnansweredError, answer_of
from roadproof.narratives.claude.journal import Append, Journal, Settled, Submission
from roadproof.narratives.claude.spending import Tariff, over_cap

# The API takes 256 MB. Escapes can triple a text. The prompt's size keeps the count under its limit.
_MOST_BYTES = 80_000_000


@dataclass
class Batches:
    """One batch is open at a time, and the most that it can cost fits the cap."""

    api: Connection
    journal: Journal
    record: Append
    tariff: Tariff
    cap: float
    progress: Callable[[str], None]
    causes: dict[str, str] = field(default_factory=dict)
    """Why each key that came back without an answer did so."""

    def send(self, texts: Mapping[str, str]) -> None:
        """Submit and collect as many batches as the cap and the size limit make necessary."""
        left = dict(texts)
        while left:
            wave, dollars = self._wave(left)
            newest = self.api.call(lambda: self.api.messages.batches.list(limit=1).data)
            after = newest[0].id if newest else None
            self._submit(Submission(keys=tuple(wave), at_most=dollars, after=after), wave)
            if not self.settle():
                raise UnansweredError("the batch did not reach the API")
            left = {key: text for key, text in left.items() if key not in wave}

    def settle(self) -> bool:
        """Wait for the open submission and enter its answers. False if the API never had it."""
        if (submission := self.journal.open) is None:
            return False
        if submission.batch_id is None:
            results = self._search(submission)
        elif (results := self._results(submission.batch_id)) is None:
            gone = f"batch {submission.batch_id} was deleted, is too old, or is another account's"
            self.causes |= dict.fromkeys(submission.keys, gone)
            self.record([Settled(dollars=submission.at_most)])
            return True
        answers = []
        for key, result in sorted((results or {}).items()):
            if result.type == "errored":
                self.causes[key] = f"its request in the batch failed ({result.error.error.message})"
            elif result.type != "succeeded":
                self.causes[key] = f"its request in the batch ended as {result.type}"
            elif key not in self.journal.answers:
                dollars = self.tariff.charged(result.message.usage)
                answers.append(answer_of(key, result.message, dollars))
        self.record([*answers, Settled()])
        return bool(results)

    def _wave(self, texts: Mapping[str, str]) -> tuple[dict[str, str], float]:
        wave: dict[str, str] = {}
        dollars, size = 0.0, 0
        for key, text in texts.items():
            most = self.tariff.at_most(text)
            size += self.tariff.prompt.size + len(text.encode())
            if self.journal.spent + dollars + most > self.cap or size > _MOST_BYTES:
                break
            wave[key] = text
            dollars += most
        if not wave:
            needed = self.tariff.likely(texts.values()) + most
            raise over_cap(self.cap, self.journal.spent, len(texts), needed)
        return wave, dollars

    def _submit(self, submission: Submission, texts: Mapping[str, str]) -> None:
        request = self.tariff.prompt.request
        requests = [Request(custom_id=key, params=request(text)) for key, text in texts.items()]

        def attempt() -> None:
            self.record([submission])
            try:
                batch = self.api.messages.batches.create(requests=requests)
            except BROKEN:
                return  # it may have arrived, so it stays open and is looked for
            except anthropic.APIStatusError as error:
                if error.status_code >= 500 and error.status_code != 529:
                    return  # a gateway can fail after passing it on
                self.record([Settled()])
                raise
            self.record([submission.model_copy(update={"batch_id": batch.id})])

        self.api.call(attempt)

    def _search(self, submission: Submission) -> dict[str, MessageBatchResult] | None:
        """A batch shows its requests' names only in its results, so each likely one is awaited."""

        def likely() -> list[str]:
            listed = self.api.messages.batches.list(limit=100)
            newer = takewhile(lambda batch: batch.id != submission.after, listed)
            return [batch.id for batch in newer if _size(batch) == len(submission.keys)]

        self.progress("Looking for a batch that may have been submitted.")
        # An upload that was cut off at its very end can take a moment to be listed.
        for wait in (0, self.api.longest_wait):
            self.api.stopped.wait(wait)
            for batch_id in reversed(self.api.call(likely)):
                results = self._results(batch_id)
                if results and results.keys() == set(submission.keys):
                    return results
        return None

    def _results(self, batch_id: str) -> dict[str, MessageBatchResult] | None:
        """By key, once the batch has ended. None if they are no longer to be had."""
        batches = self.api.messages.batches

        def look() -> MessageBatch | None:
            with suppress(anthropic.NotFoundError):
                return batches.retrieve(batch_id)
            return None

        looks = count()
        while (batch := self.api.call(look)) and batch.processing_status != "ended":
            self.progress(f"Waiting for batch {batch_id}, of {_size(batch):,} narratives.")
            self.api.pause(next(looks))
        if batch is None or batch.archived_at:
            return None
        results = self.api.call(lambda: {r.custom_id: r.result for r in batches.results(batch_id)})
        if len(results) < _size(batch):
            raise UnansweredError(f"the results of batch {batch_id} came incomplete")
        return results


def _size(batch: MessageBatch) -> int:
    counts = batch.request_counts
    return counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired
