"""What requests cost in US dollars: beforehand as a guess and a ceiling, afterwards as used."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roadproof.errors import RoadproofError
from roadproof.narratives.claude.prompt import MAX_TOKENS, Prompt
from roadproof.narratives.claude.settings import Prices

if TYPE_CHECKING:
    from anthropic.types import Usage

_CACHE_WRITE, _CACHE_READ, _BATCH = 1.25, 0.1, 0.5  # as shares of the plain price
_FRAMING_TOKENS = 1000  # an allowance for what the API adds to explain the schema

# Assumptions of the estimate alone. The cap does not rest on them.
_BYTES_A_TOKEN = 3
_ANSWER_TOKENS = 600


@dataclass(frozen=True)
class Estimate:
    """What reading some narratives would take. The counts are of distinct masked texts."""

    stored: int
    submitted: int
    """In a batch that has not been collected."""
    to_send: int
    batched: bool
    dollars: float
    """The likely cost of those to send."""
    at_most: float
    """Their cost if nothing were cached and every answer ran to its limit."""
    spent: float
    """So far, with this prompt and model."""
    cap: float

    def __str__(self) -> str:
        return (
            f"{self.to_send:,} narratives to send to Claude{' in batches' * self.batched}, for about "
            f"${self.dollars:,.2f}; {self.stored:,} already answered. "
            f"${self.spent:,.2f} of the ${self.cap:,.2f} cap is spent."
        )


@dataclass(frozen=True)
class Tariff:
    """The cost of one prompt's requests, sent one by one or in batches."""

    prompt: Prompt
    prices: Prices
    batched: bool

    def likely(self, texts: Collection[str]) -> float:
        """A batch is not promised the cache, so it is costed without."""
        if not texts:
            return 0.0
        prompts = len(texts) if self.batched else _CACHE_WRITE + _CACHE_READ * (len(texts) - 1)
        sent = prompts * self.prompt.size + sum(len(text.encode()) for text in texts)
        return self._dollars(sent / _BYTES_A_TOKEN, _ANSWER_TOKENS * len(texts))

    def at_most(self, text: str) -> float:
        """No token is shorter than a byte."""
        sent = self.prompt.size + _FRAMING_TOKENS + len(text.encode())
        return self._dollars(sent * _CACHE_WRITE, MAX_TOKENS)

    def charged(self, usage: "Usage") -> float:
        """From the tokens that the API counted."""
        written, read = usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0
        sent = usage.input_tokens + written * _CACHE_WRITE + read * _CACHE_READ
        return self._dollars(sent, usage.output_tokens)

    def _dollars(self, sent: float, answered: float) -> float:
        plain = (sent * self.prices.input + answered * self.prices.output) / 1e6
        return plain * _BATCH if self.batched else plain


def over_cap(cap: float, spent: float, unread: int, needed: float) -> RoadproofError:
    """The error for work that the cap does not leave room for."""
    return RoadproofError(
        f"The Claude reader stopped at its spending cap of ${cap:,.2f}: ${spent:,.2f} is spent with "
        f"this prompt, and {unread:,} unread narratives need about ${needed:,.2f} more. Raise "
        "`spending_cap` under `claude` and build again. Stored answers are not paid for twice."
    )
