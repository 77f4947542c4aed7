"""The `claude` section of an experiment."""

from typing import Self

from pydantic import Field, model_validator

from roadproof.study.section import Section


class Prices(Section):
    """US dollars for a million tokens. The prices of caching and batches follow from these."""

    input: float = Field(gt=0, allow_inf_nan=False)
    """Of what is sent."""
    output: float = Field(gt=0, allow_inf_nan=False)
    """Of the answer, thinking included."""


# From the pricing and model pages at platform.claude.com/docs.
LIST_PRICES = {
    "claude-sonnet-5-6": Prices(input=2, output=10),
    "claude-sonnet-5-5": Prices(input=2, output=10),
    "claude-sonnet-5": Prices(input=2, output=10),
    "claude-sonnet-4-6": Prices(input=3, output=15),
    "claude-opus-5-5": Prices(input=4, output=20),
    "claude-opus-5": Prices(input=5, output=25),
    "claude-fable-5-1": Prices(input=10, output=50),
    "claude-haiku-4-5": Prices(input=1, output=5),
}


class ClaudeSettings(Section):
    """How Claude is asked, and what it may cost."""

    model: str = Field(default="claude-sonnet-5-6", min_length=1)
    """The model's id in the Anthropic API."""
    spending_cap: float = Field(default=10, ge=0, allow_inf_nan=False)
    """The most US dollars to spend with one prompt and model, over all builds together."""
    prices: Prices | None = None
    """What the model costs. Default: its list price, where Roadproof knows it."""
    concurrency: int = Field(default=4, ge=1, le=64)
    """The most requests that are under way at once."""
    batch_from: int = Field(default=500, ge=1)
    """From this many new narratives on, use Message Batches: half the price, but up to a day."""
    instructions: str | None = None
    """Added to the prompt, such as local coding conventions."""
    examples: int = Field(default=12, ge=0)
    """How many labelled narratives the prompt shows."""
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    """Seconds to wait for one answer."""
    longest_wait: float = Field(default=60, gt=0, le=3600)
    """The most seconds between two tries of a request, or two looks at a batch."""

    @model_validator(mode="after")
    def _has_a_price(self) -> Self:
        if self.prices is None and self.model not in LIST_PRICES:
            raise ValueError(
                f"the price of {self.model} is not known, so the spending cap could not hold. Give "
                "`prices: {input: ..., output: ...}` in dollars for a million tokens, or choose one "
                f"of {', '.join(LIST_PRICES)}"
            )
        return self
