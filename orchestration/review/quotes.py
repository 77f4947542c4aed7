"""Finding words in a narrative: the reader's evidence, and a reviewer's quote."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

_WORD = re.compile(r"\w")


@dataclass(frozen=True)
class Passage:
    """A stretch of the narrative, and the calls that it is evidence for."""

    text: str
    calls: list[str]


def find(text: str, words: str | None) -> re.Match[str] | None:
    """Where the words first occur, whatever their case and spacing, as whole words if they do."""
    if not words or not _WORD.search(words):
        return None
    pattern = r"\s*".join(map(re.escape, "".join(words.split())))
    whole = re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE)
    return whole or re.search(pattern, text, re.IGNORECASE)


def passages(text: str, evidence: Mapping[str, str | None]) -> list[Passage]:
    """The whole text, cut wherever a call's evidence starts or ends."""
    spans = {call: found.span() for call, words in evidence.items() if (found := find(text, words))}
    cuts = sorted({0, len(text), *(end for span in spans.values() for end in span)})
    return [
        Passage(text[start:end], [call for call, (a, b) in spans.items() if a <= start < b])
        for start, end in pairwise(cuts)
    ]


def quotable(text: str, evidence: Iterable[str | None]) -> list[str]:
    """What a key can pick as the quote: each piece of evidence, then each sentence."""
    marked = [found[0] for words in evidence if (found := find(text, words))]
    sentences = re.split(r"(?<=[.!?;])\s+|\n", text)
    tidied = (" ".join(words.split()) for words in (*marked, *sentences))
    return list(dict.fromkeys(filter(_WORD.search, tidied)))
