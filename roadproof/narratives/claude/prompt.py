"""All that is sent with a narrative. Its hash names the answers that it has been given."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import chain, zip_longest
from string import Template
from typing import TYPE_CHECKING, Self

from roadproof import digests
from roadproof.narratives.claude.masking import mask
from roadproof.narratives.claude.schema import answer_schema
from roadproof.narratives.claude.settings import ClaudeSettings
from roadproof.narratives.configurations import Configuration

if TYPE_CHECKING:
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

MAX_TOKENS = 4096
"""Of an answer. Thinking counts towards it."""

_FILES = ("model.txt", "prompt.md", "schema.json")


@dataclass(frozen=True)
class Prompt:
    """The model's id, the system prompt and the JSON schema of an answer."""

    model: str
    system: str
    schema: str

    @classmethod
    def compose(
        cls,
        settings: ClaudeSettings,
        configurations: Mapping[str, Configuration],
        glossary: Mapping[str, str],
        examples: Sequence[tuple[str, str]],
    ) -> Self:
        """Fill in `prompt.md`. Whatever a user wrote is masked."""
        shown = (
            # An escaped "<" keeps a narrative from closing the tag around the examples.
            json.dumps(
                {"narrative": mask(text).text, "configuration": label}, ensure_ascii=False
            ).replace("<", "\\u003c")
            for text, label in choose_examples(examples, settings.examples)
        )
        system = Template(files(__package__).joinpath("prompt.md").read_text("utf-8")).substitute(
            configurations=_lines(
                f"{name}: {mask(one.description or name).text}"
                for name, one in configurations.items()
            ),
            glossary=_lines(mask(f"{short}: {glossary[short]}").text for short in sorted(glossary)),
            instructions=mask(settings.instructions or "none").text,
            examples=_lines(shown),
        )
        return cls(settings.model, system, json.dumps(answer_schema(list(configurations))))

    @classmethod
    def from_files(cls, content: Mapping[str, bytes]) -> Self:
        """The inverse of `to_files`."""
        return cls(*(content[name].decode() for name in _FILES))

    def to_files(self) -> dict[str, bytes]:
        """A file for each field."""
        parts = (self.model, self.system, self.schema)
        return {name: part.encode() for name, part in zip(_FILES, parts, strict=True)}

    @cached_property
    def digest(self) -> str:
        """The hash of all three fields."""
        return digests.of_data([self.model, self.system, self.schema])

    @cached_property
    def size(self) -> int:
        """The bytes that go with every narrative."""
        return len((self.system + self.schema).encode())

    def key(self, masked: str) -> str:
        """What names the answer to a masked text, in the store and in a batch."""
        return digests.of_data([self.digest, masked])

    def request(self, masked: str) -> "MessageCreateParamsNonStreaming":
        """The narrative is the user's whole turn, so it has no delimiter to break out of."""
        return {
            "model": self.model,
            "max_tokens": MAX_TOKENS,
            "system": [
                {"type": "text", "text": self.system, "cache_control": {"type": "ephemeral"}}
            ],
            "messages": [{"role": "user", "content": masked}],
            "output_config": {"format": {"type": "json_schema", "schema": json.loads(self.schema)}},
        }


def choose_examples(examples: Sequence[tuple[str, str]], count: int) -> list[tuple[str, str]]:
    """The (narrative, class) pairs that a prompt shows: the first of each class, in turn."""
    classes: dict[str, list[tuple[str, str]]] = {}
    for example in examples:
        classes.setdefault(example[1], []).append(example)
    turns = zip_longest(*(classes[name] for name in sorted(classes)))
    return list(filter(None, chain.from_iterable(turns)))[:count]


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(lines) or "none"
