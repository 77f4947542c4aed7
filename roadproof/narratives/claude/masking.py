"""Hiding phone numbers, plates and e-mail addresses, and tracing quotes back to the original.

They are found by pattern. Names, street addresses and policy numbers are not looked for.
"""

import re
from dataclasses import dataclass

# Short words that stand beside numbers in narratives, and so are not the letters of a plate.
_WORD = (
    r"(?!(?:and|the|for|was|hit|off|per|are|ave|hwy|rte|rds|str|crt|pkwy|blvd|mph|kph|kmh|kms|hrs|"
    r"lbs|yds|deg|blk|bus|suv|gmc|bmw|ram|kia|ford|onto|into|from|near|with|road|exit|east|west|"
    r"feet|call|clmt|insd|dmg|poi|[nsew][ew]?b|at|on|to|of|in|is|by|st|rd|iv|ov|cv|tp|v\d)\b)"
)
_STREET = r"(?!\s+(?:st|street|ave?|avenue|rd|road|block|blk)\b)"
_GAP = r"[\s.-]"
_DASH = re.compile("[‐-―−]")
_SPACE = re.compile(r"[^\S\r\n]")

# Each is a mask, and a pattern whose group 1 it replaces. Lines wrap and words fuse in claims
# notes, so few of them insist on a word boundary.
_PATTERNS = [
    (mask, re.compile(pattern, re.IGNORECASE))
    for mask, pattern in (
        ("[EMAIL]", r"([\w.+%'-]{1,64}@[\w-]+(?:\.[\w-]+)+)"),
        ("[PHONE]", rf"(\+\d(?:(?:{_GAP}|[()]){{0,2}}\d){{7,14}})"),
        ("[PHONE]", rf"(?<!\d)((?:1{_GAP}?)?\(?\d{{3}}[)/]?{_GAP}*\d{{3}}{_GAP}*\d{{4}})(?!\d)"),
        ("[PHONE]", rf"(?<![\d/:.-])(\(?0\d(?:\)?{_GAP}?\d){{8,9}})(?![\d:])"),
        ("[PHONE]", r"(?<!\d)(\d{3}[.-]\s?\d{4})(?!\d)"),
        ("[PHONE]", r"(?:ph|phone|tel|cell|mobile|call|fax)[\s.:#]{0,4}(\d{3}\s?\d{4})(?!\d)"),
        (
            "[PLATE]",
            r"(?:plate|plt|\blic(?:en[cs]e)?|\btag|\breg(?:o|istration)?|\blpn?)s?(?![a-z])"
            r"(?:[\s.:#=(]|\b(?:no|num|number|is|was|of|reads?)\b){0,8}"
            rf"(['\"][a-z\d -]{{2,9}}['\"]|(?-i:(?<=[#:])|(?<=[#:] ))(?-i:[A-Z]{{5,8}})\b|"
            rf"(?:{_WORD}[a-z]{{1,4}}[ -]){{0,2}}{_WORD}[a-z]{{0,4}}\d[a-z\d]{{0,7}}"
            rf"(?:[ -]{_WORD}(?:[a-z]{{0,3}}\d[a-z\d]{{0,3}}|[a-z]{{2,3}})\b){{0,2}})",
        ),
        (
            "[PLATE]",
            rf"\b(\d?(?![nsew]b\d|hwy|rte)[a-z]{{2,4}}-?\d{{3,4}}[a-z]?|\d{{3,4}}-?{_WORD}[a-z]{{3}}|"
            r"[a-z]{2}\d[ -]?\d\d[a-z]|[a-z]\d\d[ -]?\d[a-z]{2}|"
            rf"[a-z]{{2}}\d\d ?{_WORD}[a-z]{{3}}|[a-z]{{3}}\d[a-z]\d\d)\b",
        ),
        (
            "[PLATE]",
            rf"\b({_WORD}(?:(?-i:[A-Z]{{3,4}})|[b-df-hj-np-tv-z]{{3,4}}) (?!(?:19|20)\d\d)\d{{3,4}}|"
            rf"\d{{3}} {_WORD}(?:(?-i:[A-Z]{{3}})|[b-df-hj-np-tv-z]{{3}}))\b{_STREET}",
        ),
    )
]


@dataclass(frozen=True)
class Masked:
    """A text, and what may be sent of it."""

    original: str
    text: str
    hidden: tuple[tuple[int, int, str], ...]
    """The start and end in `original` of each hidden stretch, in order, with its mask."""

    def restore(self, quote: str) -> str:
        """The original's words for a quote from `text`, whatever the quote's case and spacing.

        A quote that is not in the text comes back as it is, for the checks to find.
        """
        loose = r"\s+".join(map(re.escape, quote.split()))
        found = re.search(re.escape(quote), self.text) or re.search(loose, self.text, re.IGNORECASE)
        if not found:
            return quote
        start, end = found.span()
        for first, last, mask in self.hidden:
            growth = last - first - len(mask)
            if start > first:
                start = start + growth if start >= first + len(mask) else first
            if end > first:
                end = max(end + growth, last)
        return self.original[start:end]


def mask(text: str) -> Masked:
    """Put `[PHONE]`, `[PLATE]` and `[EMAIL]` in the place of each."""
    # As a word processor's dashes and spaces would be typed. No character moves.
    typed = _SPACE.sub(" ", _DASH.sub("-", text))
    found = sorted(
        (*match.span(1), name) for name, pattern in _PATTERNS for match in pattern.finditer(typed)
    )
    hidden: list[tuple[int, int, str]] = []
    for start, end, name in found:
        if hidden and start < hidden[-1][1]:
            start, earlier_end, name = hidden.pop()
            end = max(end, earlier_end)
        hidden.append((start, end, name))
    sent = text
    for start, end, name in reversed(hidden):
        sent = sent[:start] + name + sent[end:]
    return Masked(text, sent, tuple(hidden))
