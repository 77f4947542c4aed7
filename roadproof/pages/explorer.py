"""The explorer's data: every record as a few small codes. `browser/src/facets.ts` reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadproof.bounds.binning import BLANK, Feature, bin_fields
from roadproof.examples import Examples
from roadproof.pages.codebook import MOST_VALUES, Field
from roadproof.pages.packing import packed

_RARER = ("\x1f", "any rarer value")
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_PART_WORDS = {
    "month": dict(enumerate(_MONTHS.split(), 1)),
    "weekday": dict(enumerate(_WEEKDAYS.split(), 1)),
    "hour": {hour: f"{hour:02}:00–{hour:02}:59" for hour in range(24)},
}


@dataclass(frozen=True)
class _Facet:
    name: str
    title: str
    block: str
    values: list[tuple[str, str]]
    """Each value's key in a link, and its words. Blank has the empty key."""
    codes: NDArray[Any]


def explorer_data(examples: Examples, fields: Sequence[Field]) -> dict[str, Any]:
    """The records are sorted by class and then by their values.

    That shrinks them severalfold, and leaves nothing of the order that they came in.
    """
    by_name = {field.name: field for field in fields}
    binned = bin_fields(examples.fields, {field.name: field.bins for field in fields})
    facets = [_facet(feature, by_name[feature.column]) for feature in binned]
    most_varied_first = sorted((facet.codes for facet in facets), key=_entropy, reverse=True)
    order = np.lexsort([*most_varied_first, examples.y])
    return {
        "classes": examples.classes,
        "focus": examples.focus,
        "sizes": np.bincount(examples.y, minlength=len(examples.classes)).tolist(),
        "facets": [vars(facet) | {"codes": packed(facet.codes[order])} for facet in facets],
    }


def _facet(feature: Feature, field: Field) -> _Facet:
    counts = np.bincount(feature.codes, minlength=len(feature.labels))
    commonest = np.argsort(-counts[1:], kind="stable")[:MOST_VALUES] + 1
    code_of = {feature.labels[code]: code for code in np.sort(commonest) if counts[code]}
    part = feature.name.removeprefix(field.name).strip(" ()")
    if part:
        values = [(key, _PART_WORDS[part][int(key)]) for key in code_of]
    elif field.type == "boolean":
        values = [(key, "yes" if key == "true" else "no") for key in reversed(code_of)]
    else:
        values = [(key, key) for key in code_of] if feature.ordered else field.in_words(code_of)
    position = np.full(len(counts), len(values))
    position[[code_of[key] for key, _ in values]] = np.arange(len(values))
    if np.count_nonzero(counts[1:]) > MOST_VALUES:
        values.append(_RARER)
    position[0] = len(values)
    if counts[0]:
        values.append(("", BLANK))
    codes = position.astype(np.uint8 if len(values) <= 256 else np.uint16)[feature.codes]
    title = f"{field.title} ({part})" if part and field.type != "time" else field.title
    return _Facet(feature.name, title, field.block, values, codes)


def _entropy(codes: NDArray[Any]) -> float:
    shares = np.bincount(codes) / len(codes)
    return float(-(shares * np.log2(shares, where=shares > 0, out=np.zeros_like(shares))).sum())
