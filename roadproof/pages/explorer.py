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
    keys = ["", *feature.labels[1:]]
    counts = np.bincount(feature.codes, minlength=len(keys))
    present = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
    filled = [code for code in present if keys[code]]
    listed = dict.fromkeys(keys[code] for code in sorted(filled[:MOST_VALUES]))
    part = feature.name.removeprefix(field.name).strip(" ()")
    if part:
        values = [(key, _PART_WORDS[part][int(key)]) for key in listed]
    elif field.type == "boolean":
        values = [(key, "yes" if key == "true" else "no") for key in reversed(listed)]
    else:
        values = [(key, key) for key in listed] if feature.ordered else field.in_words(listed)
    values += [_RARER] if len(filled) > MOST_VALUES else []
    values += [("", BLANK)] if len(present) > len(filled) else []
    position = {key: at for at, (key, _) in enumerate(values)}
    width = np.uint8 if len(values) <= 256 else np.uint16
    codes = np.array([position.get(key, len(listed)) for key in keys]).astype(width)[feature.codes]
    title = f"{field.title} ({part})" if part and field.type != "time" else field.title
    return _Facet(feature.name, title, field.block, values, codes)


def _entropy(codes: NDArray[Any]) -> float:
    shares = np.bincount(codes) / len(codes)
    return float(-(shares * np.log2(shares, where=shares > 0, out=np.zeros_like(shares))).sum())
