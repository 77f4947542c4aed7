"""The totals and notes that close a table. A row that could be a record is left as one."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.extracts.headers import key
from roadproof.extracts.numerals import read_numbers
from roadproof.extracts.spelling import shape
from roadproof.study.columns import BLANKS

FOOTER_ROWS = 20
_TOTALS = (
    r"((grand|sub|overall)[ -]?)?(totals?|totaux|totales?|totais|totaal|sum|summe|somme|soma|suma"
    r"|(gesamt)?ergebnis|gesamt(summe)?|insgesamt|合計|合计|итого)"
)
_TOTAL = re.compile(_TOTALS + r"( (g[eé]n[eé]ral|geral|rows|records|count|all|\(?\d.*))? ?:?")
# A record could begin with these too, so they count only in a row that has blanks.
_SUMMARY = re.compile(
    rf"({_TOTALS}( \S+){{0,3}}|all|count|average|mean|moyenne|m[eé]dia|promedio|mittelwert) ?:?"
)
_FIGURE = re.compile(r"([^a-z]|e[-+]?\d)*|[\d., ]+[a-z/]+|all|=.*")
_NOTE = (
    r"^([#*©`].*|\(?[\d,.]+ (rows?|records?|lignes?)\b.*|(sources?|notes?|fonte|quelle|total) ?:.*"
    r"|(generated|exported|printed|copyright|page \d+)\b.*|end of( the)? \w+\W*)$"
)
_PROSE_BYTES = 40
_COMPARED_ROWS = 1000


def footer_line(
    tail: Mapping[int, Sequence[str]],
    lines: npt.NDArray[np.int64],
    columns: Sequence[pa.Array],
    gaps: set[int],
) -> int | None:
    """Where the footer begins among the `tail`, which has the last rows by line, if there is one.

    `lines` and `columns` are those of the last block, and `gaps` are its empty lines.
    """
    start, width = None, len(columns)
    double_spaced = all(line - 1 in gaps for line in tail)
    for line in sorted(tail, reverse=True):
        filled = {at: text for at, text in enumerate(map(key, tail[line])) if text not in BLANKS}
        if not filled:
            break
        (at, first), *rest = filled.items()
        above = [cells[: lines.searchsorted(line)] for cells in columns]
        own = above[min(at, width - 1)]
        own = own.filter(pc.invert(pc.is_in(pc.utf8_lower(own), pa.array(BLANKS))))
        sparse = len(filled) == 1 < width or (len(filled) == 2 and width > 4)
        labelled = _TOTAL.fullmatch(first) or (len(filled) < width and _SUMMARY.fullmatch(first))
        apart = (line - 1 in gaps and not double_spaced) or len(tail[line]) < width
        if labelled and all(_FIGURE.fullmatch(text) for _, text in rest):
            # Records above may use the word too, as a column for the extent of damage might.
            if pc.any(pc.equal(pc.utf8_lower(own), first)).as_py():
                break
            # A record from the Somme, or of average grip, has its label under other words.
            if not (_holds(own, r"^\pL{2,}( |$)") and _fits_records(filled, above)):
                start = line
        elif _are_sums(filled, above) or (sparse and _is_note([*filled.values()], own, apart)):
            start = line
        elif not (sparse and re.search("[a-z]{2}", first)):
            break
    return start


def _fits_records(filled: Mapping[int, str], above: Sequence[pa.Array]) -> bool:
    """Whether a row is mostly filled, and each cell but its label is like one above and no sum."""
    if not max(filled) < len(above) < 2 * len(filled):
        return False
    return all(
        _form(filled.get(at, "")) in map(_form, map(key, cells[-_COMPARED_ROWS:].to_pylist()))
        and not _is_sum(filled.get(at, ""), cells)
        for at, cells in enumerate(above)
        if at != min(filled)
    )


def _form(text: str) -> str:
    return "" if text in BLANKS else re.sub("([.,]9)9+", r"\1", shape(text))


def _holds(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(cells, pattern, ignore_case=True).true_count)


def _are_sums(filled: Mapping[int, str], above: Sequence[pa.Array]) -> bool:
    """Whether a row has no label, and only its columns' sums."""
    if 0 in filled or max(filled) >= len(above):
        return False
    return all(_is_sum(text, above[at], fewest=3) for at, text in filled.items())


def _is_sum(text: str, above: pa.Array, fewest: int = 2) -> bool:
    """Whether it is as large as the sum of the numbers above, which may be a file's last few."""

    def sums(numbers: pa.Array) -> bool:
        last, rest = numbers[-1].as_py(), np.abs(numbers[:-1].drop_null())
        return bool(last and np.count_nonzero(rest) >= fewest and abs(last) >= 0.999 * rest.sum())

    if not re.fullmatch(r"-?\d[\d., ]*", text):
        return False
    return any(map(sums, read_numbers(pa.concat_arrays([above, pa.array([text])]))))


def _is_note(texts: Sequence[str], above: pa.Array, apart: bool) -> bool:
    """Whether it is worded as a note, or is a lone phrase, and is unlike the column above it."""
    first, *rest = texts
    prose = pc.sum(pc.binary_length(above), min_count=0).as_py() > _PROSE_BYTES * len(above)
    if re.match(_NOTE, ": ".join(texts)) and not (rest and " " in first):
        alike = pc.match_substring_regex(above, _NOTE, ignore_case=True)
        narrative = prose and not apart and len(first) > _PROSE_BYTES
        return 2 * alike.true_count <= len(above) and not narrative
    if rest or " " not in first or not re.search("[a-z]{2}", first):
        return False
    if apart:  # from the records, which it may still be one of, as Case 3 is after Case 2
        unnumbered = pc.replace_substring_regex(pc.utf8_lower(above), r"\d+", "9")
        return not (prose or pc.equal(unnumbered, re.sub(r"\d+", "9", first)).true_count)
    return not _holds(above, r"\pL")
