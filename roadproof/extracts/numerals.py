"""Numbers from text, under both conventions for the decimal mark."""

import pyarrow as pa
import pyarrow.compute as pc

# A first group of 0 is never thousands. Groups of two are the Indian lakh and crore.
_NUMBER = (
    r"^[-+]?((\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    r"({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$"
)
# As accounts write negatives. Without a fraction, (1) may be a footnote and 1,000- an open band.
_NEGATIVE = r"^\((.*[.,]\d+)\)$|^(.*[.,](?:\d\d?|\d{4,}))-$"
_NULL = pa.nulls(1, pa.string())[0]  # `pa.scalar` would import pandas


def read_numbers(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each text read with a decimal point, and with a decimal comma; null where it cannot be."""
    if pc.any(pc.or_(pc.ends_with(texts, ")"), pc.ends_with(texts, "-"))).as_py():
        texts = pc.replace_substring_regex(texts, _NEGATIVE, r"-\1\2")
    point, comma = (_standard(texts, *marks).cast(pa.float64()) for marks in (".,", ",."))
    return _finite(point), _finite(comma)


def read_integers(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """As `read_numbers`, for whole numbers only. Nothing is ever rounded."""
    return _whole(_standard(texts, ".", ",")), _whole(_standard(texts, ",", "."))


def _standard(texts: pa.Array, mark: str, group: str) -> pa.Array:
    pattern = _NUMBER.format(mark=f"[{mark}]", group=group.replace(".", r"\."))
    texts = pc.if_else(pc.match_substring_regex(texts, pattern), texts, _NULL)
    if texts.null_count == len(texts):
        return texts
    for old, new in ((group, ""), (" ", ""), ("'", ""), ("+", ""), (mark, ".")):
        texts = pc.replace_substring(texts, old, new)
    return texts


def _finite(values: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_finite(values), values, None)


def _whole(texts: pa.Array) -> pa.Array:
    digits = pc.struct_field(pc.extract_regex(texts, r"^(?P<n>-?\d{1,18})(?:\.0*)?$"), "n")
    scaled = pc.if_else(pc.match_substring(texts, "e", ignore_case=True), texts, _NULL)
    scaled = scaled.cast(pa.float64())
    exact = pc.and_(pc.equal(pc.floor(scaled), scaled), pc.less(pc.abs(scaled), 2.0**53))
    return pc.coalesce(digits.cast(pa.int64()), pc.if_else(exact, scaled, None).cast(pa.int64()))
