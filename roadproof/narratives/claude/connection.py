"""Calls to the API: which failures are tried again, which are given up, and which stop all."""

import json
import random
import threading
from collections.abc import Callable
from typing import TypeVar

import anthropic
import httpx2

from roadproof.errors import RoadproofError
from roadproof.narratives.claude.journal import Answer
from roadproof.narratives.claude.settings import ClaudeSettings

TRIES = 4
BROKEN = (anthropic.APIConnectionError, httpx2.TransportError, json.JSONDecodeError)
"""A response did not come whole. The SDK lets the last two through from a batch's results."""

_Result = TypeVar("_Result")
_SET_KEY = (
    "Set ANTHROPIC_API_KEY to a valid key where Roadproof runs, or choose `reader: local`, "
    "which needs none."
)
_REMEDIES = {
    401: f"The API key was not accepted. {_SET_KEY}",
    402: "See to the billing of the Anthropic account.",
    403: "Use an API key that is allowed this model.",
    404: "Check `model` under `claude`, and ANTHROPIC_BASE_URL if it is set.",
}


class UnansweredError(Exception):
    """A call brought no answer, though it may another time."""


class Connection:
    """The SDK's own retries are off: they obey any `retry-after`, and would submit a batch twice."""

    def __init__(
        self, client_factory: Callable[[], anthropic.Anthropic], settings: ClaudeSettings
    ) -> None:
        try:
            client = client_factory()
        except anthropic.AnthropicError as error:
            raise RoadproofError(f"The Claude reader cannot sign in: {error} {_SET_KEY}") from None
        if not (client.api_key or client.auth_token or client.credentials):
            raise RoadproofError(f"The Claude reader has no API key. {_SET_KEY}")
        self.messages = client.with_options(max_retries=0, timeout=settings.timeout).messages
        self.longest_wait = settings.longest_wait
        self.stopped = threading.Event()
        """Once set, no call is begun and no wait is sat out."""
        self._stop_cause = "the run was stopped"

    def stop(self, cause: str) -> None:
        """Give up every call from now on, for this cause."""
        if not self.stopped.is_set():
            self._stop_cause = cause
            self.stopped.set()

    def pause(self, number: int, at_least: float = 0) -> None:
        """Wait longer for each number. The jitter keeps threads from coming back together."""
        backoff = 2 ** min(number, 12) * random.uniform(1, 2)
        self.stopped.wait(max(at_least, min(backoff, self.longest_wait)))

    def call(self, attempt: Callable[[], _Result]) -> _Result:
        """Its result, or `UnansweredError`, or `RoadproofError` if no call can succeed."""
        for number in range(TRIES):
            if self.stopped.is_set():
                raise UnansweredError(self._stop_cause)
            asked = 0.0
            try:
                return attempt()
            except anthropic.APIStatusError as error:
                cause, asked = self._judge(error)
            except anthropic.APITimeoutError:
                cause = "the request timed out"
            except BROKEN:
                cause = "the connection to the API failed"
            except anthropic.CredentialsError as error:
                raise RoadproofError(f"Claude cannot sign in: {error} {_SET_KEY}") from None
            if number < TRIES - 1:
                self.pause(number, asked)
        raise UnansweredError(cause)

    def _judge(self, error: anthropic.APIStatusError) -> tuple[str, float]:
        """The cause and the wait asked for, if another try is worth while."""
        status = error.status_code
        details = error.body.get("error") if isinstance(error.body, dict) else None
        said = f" ({details.get('message')})" if isinstance(details, dict) else ""
        cause = f"the API answered {status}{said}"
        if status in _REMEDIES:
            raise RoadproofError(
                f"The Claude reader stopped: {cause}. {_REMEDIES[status]}"
            ) from None
        if status < 500 and status not in (408, 409, 429):
            raise UnansweredError(cause)
        header = error.response.headers.get("retry-after", "")
        asked = float(header) if header.replace(".", "", 1).isdecimal() else 0.0
        if asked > self.longest_wait:
            self.stop(f"{cause} and asked for a wait of {asked:,.0f} s")
            raise UnansweredError(self._stop_cause)
        return cause, asked


def answer_of(key: str, message: anthropic.types.Message, dollars: float) -> Answer:
    """What is kept of a message. Its thinking is not."""
    text = "".join(block.text for block in message.content if block.type == "text")
    return Answer(key=key, stop_reason=str(message.stop_reason), text=text, dollars=dollars)
