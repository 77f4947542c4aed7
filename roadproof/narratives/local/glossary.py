"""A narrative as plain lower-case words, each of which remembers its place in the original."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from roadproof.errors import RoadproofError
from roadproof.narratives.local.phrases import Phrases, packaged
from roadproof.narratives.local.terms import lexicon

# Outside the group is what counts as no word: a possessive, a decimal point, a stop in a name.
_TOKEN = re.compile(
    r"['’][sdSD]\b|(?<=\d)s\b|\.(?=\d|(?:ai|com)\b)"
    r"|(?:(?<=\bSt)|(?<=\bAve)|(?<=\bBlvd)|(?<=\bRd))\.(?= [a-z])"
    r"|([^\W\d_]+(?:/[^\W\d_]+)*/?|\d+|[.,;:&@])"
)
_CASE_CHANGE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[a-z]{3})")
_UNLIKE_A_SYLLABLE = re.compile(r".*/.*|[ioc]vd?|tp|[nsew]{1,2}b|[^aeiouy]{3,}(?<!str)")
_LONGEST_FUSION, _MOST_FUSED = 40, 4
# A known word this long is split from anything. Shorter ones hide in too many ordinary words.
_DISTINCTIVE = 7

Piece = tuple[str, int, int]


@dataclass(frozen=True)
class Words:
    """`words` ends with a full stop, so the word before the first or after the last is one."""

    text: str
    words: list[str]
    spans: list[tuple[int, int]]

    def quote(self, start: int, end: int) -> str:
        """The narrative's own characters for the words from `start` up to `end`."""
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]


class Glossary:
    """The built-in shorthand, under a study's own. A meaning may itself use built-in shorthand."""

    def __init__(self, own: Mapping[str, str]) -> None:
        entries = dict(_built_in())
        built_in = Phrases(entries.items())
        for shorthand, meaning in own.items():
            if not (key := _plain(shorthand)):
                raise RoadproofError(
                    f"The glossary entry {shorthand!r} has no letter or digit: correct or remove it."
                )
            pieces = [(word, 0, 0) for word in _plain(meaning)]
            entries[key] = tuple(word for word, _, _ in _expand(pieces, built_in))
        self._phrases = Phrases(entries.items())
        self._known = self._phrases.words | lexicon().words
        self._unmistakable = {word for word in self._known if _UNLIKE_A_SYLLABLE.fullmatch(word)}
        self._split = lru_cache(maxsize=2**16)(self._pieces)

    def spell_out(self, text: str) -> Words:
        pieces = [
            (word, match.start() + start, match.start() + end)
            for match in _TOKEN.finditer(text)
            if match[1]
            for word, start, end in self._split(match[1])
        ]
        spelt = [*_expand(pieces, self._phrases), (".", len(text), len(text))]
        return Words(text, [one[0] for one in spelt], [one[1:] for one in spelt])

    def _pieces(self, token: str) -> tuple[Piece, ...]:
        cut = None if token.lower() in self._known else self._cut(token)
        if cut is None:
            return ((token.lower(), 0, len(token)),) if token != "/" else ()
        after = ((word, start + cut, end + cut) for word, start, end in self._split(token[cut:]))
        return (*self._split(token[:cut]), *after)

    def _cut(self, token: str) -> int | None:
        """Where an unknown token is several words, fused at a line's end or joined by a slash."""
        if len(token) > _LONGEST_FUSION:
            return None
        lower = token.lower()
        cover = self._cover(lower, _MOST_FUSED) if len(lower) == len(token) else None
        if cover and (
            not self._unmistakable.isdisjoint(cover)
            or (len(cover) == 2 and max(map(len, cover)) > 3)
        ):
            return len(cover[0])
        if change := _CASE_CHANGE.search(token):
            return change.start()
        for at in range(1, len(token)):
            if self._stands_out(lower[:at], lower[at:]) or self._stands_out(lower[at:], lower[:at]):
                return at
        return (token.find("/") or 1) if "/" in token and len(token) > 1 else None

    def _cover(self, letters: str, most: int) -> list[str] | None:
        """The letters as at most `most` known words, trying the longest first."""
        if len(letters) > 1 and letters in self._known:
            return [letters]
        for at in range(len(letters) - 2, 1, -1) if most > 1 else ():
            if letters[:at] in self._known and (rest := self._cover(letters[at:], most - 1)):
                return [letters[:at], *rest]
        return None

    def _stands_out(self, word: str, rest: str) -> bool:
        distinctive = len(word) >= _DISTINCTIVE or (len(word) > 2 and word in self._unmistakable)
        return distinctive and len(rest) > 3 and word in self._known


@cache
def _built_in() -> dict[tuple[str, ...], tuple[str, ...]]:
    return {_plain(key): _plain(value) for key, value in packaged("glossary.yaml").items()}


def _plain(text: str) -> tuple[str, ...]:
    return tuple(token.lower() for token in _TOKEN.findall(text) if token)


def _expand(pieces: list[Piece], phrases: Phrases[tuple[str, ...]]) -> Iterator[Piece]:
    done = 0
    for start, end, meaning in phrases.find([piece[0] for piece in pieces]):
        yield from pieces[done:start]
        yield from ((word, pieces[start][1], pieces[end - 1][2]) for word in meaning)
        done = end
    yield from pieces[done:]
