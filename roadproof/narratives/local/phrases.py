"""Finding the longest known phrase at each place in a list of words."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import Any, Generic, TypeVar

import yaml

Meaning = TypeVar("Meaning")


def packaged(name: str) -> Any:
    """A YAML file beside this module, with every scalar as text."""
    return yaml.load(files(__package__).joinpath(name).read_text("utf-8"), yaml.BaseLoader)


def any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


class Phrases(Generic[Meaning]):
    """Of two entries for one phrase, the later holds."""

    def __init__(self, entries: Iterable[tuple[tuple[str, ...], Meaning]]) -> None:
        self._meanings = dict(entries)
        self._openings = {one[:size] for one in self._meanings for size in range(1, len(one) + 1)}
        self.words = frozenset(word for phrase in self._meanings for word in phrase)

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, Meaning]]:
        """The start, end and meaning of each phrase, left to right and without overlap."""
        resume = 0
        for start, word in enumerate(words):
            if start < resume:
                continue
            phrase: tuple[str, ...] = (word,)
            longest = None
            while phrase in self._openings:
                if phrase in self._meanings:
                    longest = phrase
                if start + len(phrase) == len(words):
                    break
                phrase += (words[start + len(phrase)],)
            if longest:
                resume = start + len(longest)
                yield start, resume, self._meanings[longest]
