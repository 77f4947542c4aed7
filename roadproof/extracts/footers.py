"""The totals and notes that close a table. A row that could be a record is left as one."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from roadproof.extracts.headers import key
from roadproof.extracts.numerals import read_numbers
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
    r"|(generated|exported|printed|end of|page|copyright)\b.*)$"
)
_PROSE_BYTES = 40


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
    for line in sorted(tail, reverse=True):
        filled = {at: text for at, text in enumerate(map(key, tail[line])) if text not in BLANKS}
        if not filled:
            break
        (at, first), *rest = filled.items()
        above = [cells[: lines.searchsorted(line)] for cells in columns]
        own, sparse = above[min(at, width - 1)], len(filled) <= 2 and 2 * len(filled) < width
        labelled = _TOTAL.fullmatch(first) or (len(filled) < width and _SUMMARY.fullmatch(first))
        apart = line - 1 in gaps or len(tail[line]) < width
        if labelled and all(_FIGURE.fullmatch(text) for _, text in rest):
            # Records above may use the word too, as a column for the extent of damage might.
            if pc.any(pc.equal(pc.utf8_lower(own), first)).as_py():
                break
            start = line
        elif _are_sums(filled, above) or (
            (sparse or len(filled) == 1 < width) and _is_note([*filled.values()], own, apart)
        ):
            start = line
        elif not (sparse and re.search("[a-z]{2}", first)):
            break
    return start


def _are_sums(filled: Mapping[int, str], above: Sequence[pa.Array]) -> bool:
    """Whether a row has no label, and only numbers that are as large as their columns' sums."""
    if 0 in filled or max(filled) >= len(above):
        return False
    if not all(re.fullmatch(r"-?\d[\d., ]*", text) for text in filled.values()):
        return False

    def sums(numbers: pa.Array) -> bool:
        last, rest = numbers[-1].as_py(), np.asarray(numbers[:-1].drop_null())
        return bool(last and np.count_nonzero(rest) > 2 and abs(last) >= 0.999 * np.abs(rest).sum())

    return all(
        any(map(sums, read_numbers(pa.concat_arrays([above[at], pa.array([text])]))))
        for at, text in filled.items()
    )


def _is_note(texts: Sequence[str], above: pa.Array, apart: bool) -> bool:
    """Whether it is worded as a note, or is a lone phrase, and is unlike the column above it."""
    above = above.filter(pc.not_equal(above, ""))
    first, *rest = texts
    if re.match(_NOTE, ": ".join(texts)) and not (rest and " " in first):
        alike = pc.match_substring_regex(above, _NOTE, ignore_case=True)
        return bool(2 * alike.true_count <= len(above))
    if rest or " " not in first or not re.search("[a-z]{2}", first):
        return False
    if apart:  # from the records, which it may still be one of if the column holds narratives
        return bool(
            pc.sum(pc.binary_length(above), min_count=0).as_py() <= _PROSE_BYTES * len(above)
        )
    return not pc.any(pc.match_substring(above, " "), min_count=0).as_py()
